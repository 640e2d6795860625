"""Find the number that a grid varies, so that its cells can be drawn as curves along it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

from srcli.classifiers.registry import parse_method

_NUMBER = re.compile(r"(?<=[:=])\d[\d.]*(?=[:+]|$)")
_AXES = ("method", "features", "corruption")

# A cell's record, of which only the specs on the three axes matter here.
Setting: TypeAlias = Mapping[str, Any]


class Point(NamedTuple):
    """A cell's specs with x for the swept number, and that number if it has one."""

    rest: dict[str, str]
    value: float | None


@dataclass(frozen=True)
class NumberSweep:
    """Along a dimension or an amount: the number at `position` in the spec on one axis."""

    axis: str
    position: int

    def point(self, cell: Setting) -> Point:
        specs, text = _specs(cell), cell[self.axis]
        numbers = list(_NUMBER.finditer(text))
        if self.position >= len(numbers):
            return Point(specs, None)
        number = numbers[self.position]
        blanked = f"{text[: number.start()]}x{text[number.end() :]}"
        return Point(specs | {self.axis: blanked}, float(number[0]))


@dataclass(frozen=True)
class OptionSweep:
    """Along an option of a method, which its spec leaves out where it has the default value."""

    option: str
    axis = "method"

    def point(self, cell: Setting) -> Point:
        method = parse_method(cell["method"])
        if (value := getattr(method, self.option, None)) is None:
            return Point(_specs(cell), None)
        rest = replace(method, **{self.option: getattr(type(method), self.option)})
        return Point(_specs(cell) | {"method": str(rest)}, float(value))


Sweep: TypeAlias = NumberSweep | OptionSweep


def find_sweep(cells: Sequence[Setting]) -> Sweep | None:
    """The sweep that joins the cells into the fewest curves, if any joins two."""

    def curves(sweep: Sweep) -> int:
        return len({tuple(sweep.point(cell).rest.values()) for cell in cells})

    best = min(dict.fromkeys(_candidates(cells)), key=curves, default=None)
    settings = {tuple(_specs(cell).values()) for cell in cells}
    return best if best and curves(best) < len(settings) else None


def _candidates(cells: Sequence[Setting]) -> Iterator[Sweep]:
    """Where two would do equally well, the earlier is swept."""
    for axis in ("corruption", "features"):
        most = max(len(_NUMBER.findall(cell[axis])) for cell in cells)
        yield from (NumberSweep(axis, position) for position in range(most))
    for cell in cells:
        options = vars(parse_method(cell["method"]))
        yield from (OptionSweep(name) for name in options if type(options[name]) in (int, float))


def _specs(cell: Setting) -> dict[str, str]:
    return {axis: cell[axis] for axis in _AXES}
