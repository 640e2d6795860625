"""Let commands share a group of options, which reaches each of them as one value."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Group:
    """`Annotated[T, Group(build)]` has `build`'s parameters as options, and gets its result."""

    build: Callable[..., Any]


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer must see it, with each group replaced by its options."""
    builders: dict[str, Callable[..., Any]] = {}
    flat: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        match getattr(parameter.annotation, "__metadata__", None):
            case [Group(build)]:
                builders[parameter.name] = build
                flat += inspect.signature(build).parameters.values()
            case _:
                flat.append(parameter)

    @functools.wraps(command)
    def expanded(**values: Any) -> None:
        groups = {
            name: build(**{key: values.pop(key) for key in inspect.signature(build).parameters})
            for name, build in builders.items()
        }
        command(**values, **groups)

    by_keyword = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat]
    expanded.__signature__ = inspect.Signature(by_keyword)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return expanded
