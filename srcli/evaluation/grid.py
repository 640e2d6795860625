"""The settings to compare: every method on every feature space under every corruption."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import product
from typing import NamedTuple

from srcli.classifiers.base import Method
from srcli.classifiers.registry import DEFAULT_METHOD, METHODS, parse_method
from srcli.corruption.levels import Pixels
from srcli.corruption.pictures import Occluder
from srcli.corruption.spec import KINDS, NONE, Corruption
from srcli.errors import SrcliError
from srcli.features.base import Features
from srcli.features.registry import FEATURES, parse_features
from srcli.recognition.recipe import Recipe

MOST_CELLS = 2000


class Cell(NamedTuple):
    """One setting. It holds no `Recipe`, since a pairing that makes no sense is a cell too."""

    method: Method
    features: Features
    corruption: Corruption

    def __str__(self) -> str:
        return f"{self.method} on {self.features} under {self.corruption}"

    def recipe(self, seed: int) -> Recipe:
        return Recipe(self.method, parse_features(str(self.features), seed))


class Selection(NamedTuple):
    """The specs that are wanted on each axis of a grid. A bare name stands for all of its kind."""

    methods: set[str]
    features: set[str]
    corruptions: set[str]

    @classmethod
    def parse(
        cls, methods: Sequence[str], features: Sequence[str], corruptions: Sequence[str]
    ) -> "Selection":
        return cls(
            _wanted(methods, METHODS, parse_method),
            _wanted(features, FEATURES, lambda text: parse_features(text, 0)),
            _wanted(corruptions, [NONE, *KINDS], Corruption.parse),
        )

    def admits(self, cell: Cell) -> bool:
        return all(
            not wanted or spec in wanted or f"{spec.partition(':')[0]}:*" in wanted
            for wanted, spec in zip(self, map(str, cell), strict=True)
        )


def parse_grid(
    methods: Sequence[str], features: Sequence[str], corruptions: Sequence[str]
) -> list[Cell]:
    """Read the values of --method, --features and --corrupt; an empty list is the default."""
    axes = (
        _listed(methods or [DEFAULT_METHOD], METHODS),
        _listed(features, FEATURES) or [""],
        _listed(corruptions or [NONE], [NONE, *KINDS]),
    )
    _check_size(len(axes[0]) * len(axes[1]) * len(axes[2]))
    cells = (
        Cell(method, parse_features(space or method.default_features, 0), corruption)
        for method, space, corruption in product(
            map(parse_method, axes[0]), axes[1], map(Corruption.parse, axes[2])
        )
    )
    return list(dict.fromkeys(cells))


def with_occluder(cells: Iterable[Cell], picture: Pixels) -> list[Cell]:
    """The cells with `picture` in place of their blocks' texture."""
    occluder = Occluder(picture)
    return [cell._replace(corruption=Corruption(cell.corruption.steps, occluder)) for cell in cells]


def _wanted(
    texts: Sequence[str], names: Collection[str], parse: Callable[[str], object]
) -> set[str]:
    return {f"{text}:*" if text in names else str(parse(text)) for text in _listed(texts, names)}


def _listed(texts: Iterable[str], names: Iterable[str]) -> list[str]:
    """Every spec in `texts`. After a comma comes one of `names`, or else a further value."""
    next_spec = re.compile(rf",\s*(?=(?:{'|'.join(names)})\s*(?:[:,+]|$))", re.IGNORECASE)
    specs: dict[str, None] = {}
    for text in texts:
        for part in next_spec.split(text):
            if not all(value.strip() for value in part.split(",")):
                raise SrcliError(f"'{text}' lists an empty value; take it out")
            pieces = [piece.split(",") for piece in re.split(r"([+:=])", part)]
            _check_size(len(specs) + math.prod(map(len, pieces)))
            specs |= dict.fromkeys(map("".join, product(*pieces)))
    return list(specs)


def _check_size(cells: int) -> None:
    if cells > MOST_CELLS:
        raise SrcliError(
            f"the grid is past the limit of {MOST_CELLS:,} cells; "
            "list fewer methods, features or corruptions"
        )
