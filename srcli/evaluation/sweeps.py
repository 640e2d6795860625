"""Find the number that a grid varies, so that its cells can be drawn as curves along it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

# Where two would do equally well, the earlier is swept.
AXES = ("corruption", "features", "method")
_VALUE = re.compile(r"(?<=[:=])\d[\d.]*(?:e-?\d+)?(?=[:+]|$)")


class Sweep(NamedTuple):
    """The `position`-th number in the specs on one axis of the grid."""

    axis: str
    position: int

    def split(self, cell: Mapping[str, Any]) -> tuple[dict[str, str], float | None]:
        """The cell's specs with a star for this number, and the number if it has one."""
        specs = {axis: str(cell[axis]) for axis in reversed(AXES)}
        text = specs[self.axis]
        for found in list(_VALUE.finditer(text))[self.position :][:1]:
            specs[self.axis] = f"{text[: found.start()]}*{text[found.end() :]}"
            return specs, float(found[0])
        return specs, None


def find_sweep(cells: Sequence[Mapping[str, Any]]) -> Sweep | None:
    """The sweep that joins the cells into the fewest curves, if any joins two."""

    def curves(sweep: Sweep) -> int:
        return len({tuple(sweep.split(cell)[0].values()) for cell in cells})

    best = min(_candidates(cells), key=curves, default=None)
    settings = {tuple(cell[axis] for axis in AXES) for cell in cells}
    return best if best and curves(best) < len(settings) else None


def _candidates(cells: Sequence[Mapping[str, Any]]) -> Iterator[Sweep]:
    for axis in AXES:
        most = max((len(_VALUE.findall(cell[axis])) for cell in cells), default=0)
        yield from (Sweep(axis, position) for position in range(most))
