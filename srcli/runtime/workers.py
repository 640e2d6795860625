"""Where tasks run. The same function does the work, here or on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Self, TypeAlias

from srcli.runtime.parallel import Item, Result

Mapper: TypeAlias = Callable[[Iterable[Item]], Iterator[Result]]


class Workers:
    """This process alone. Use it in a `with` block."""

    count = 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def mapper(self, work: Callable[[Item], Result]) -> Mapper[Item, Result]:
        """A lazy `map` of `work`, which may keep state between items. It replaces the last one."""
        return partial(map, work)
