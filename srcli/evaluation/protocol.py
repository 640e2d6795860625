"""Named experiments. Each is a TOML file in `protocols/`, whose keys are these classes' fields."""

import math
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from srcli.datasets.labelled import LabelledImages
from srcli.errors import SrcliError, unknown
from srcli.evaluation.data_sets import ANY, DATA_SETS, Part
from srcli.evaluation.experiment import Experiment
from srcli.evaluation.grid import Cell, parse_grid, with_occluder
from srcli.evaluation.splits import ENROLLED, PROBE, UNUSED, Given, Split, parse_split
from srcli.evaluation.strangers import HeldOut
from srcli.recognition.rejection import DEFAULT_FAR, Rejection

_FOLDER = files(__package__) / "protocols"


class Reference(NamedTuple):
    """What a cell is compared with: figures by measure, rates among them in percent."""

    published: Mapping[str, float]
    target: float | None
    note: str | None


@dataclass(frozen=True)
class Row:
    """A small grid, written as for `evaluate`, and a figure for each cell of it (nan for none)."""

    method: str
    features: str | None = None
    corrupt: str = "none"
    published: Mapping[str, Sequence[float]] = field(default_factory=dict)
    target: Sequence[float] = ()
    note: str | None = None

    def cells(self) -> Iterator[tuple[Cell, Reference]]:
        features = [self.features] if self.features else []
        for position, cell in enumerate(parse_grid([self.method], features, [self.corrupt])):
            figures = {name: each[position] for name, each in self.published.items()}
            known = {name: figure for name, figure in figures.items() if not math.isnan(figure)}
            target = self.target[position] if self.target else None
            yield cell, Reference(known, target, self.note if known else None)


@dataclass(frozen=True)
class Test:
    """Rows that share a data set and its division."""

    data_set: str
    rows: Sequence[Row]
    name: str | None = None
    size: str | None = None
    # Either a split as in `evaluate`, or the parts of the data set to enroll and to probe with.
    split: str | None = None
    gallery: Sequence[Part] = ()
    probes: Sequence[Part] = ()
    strangers: str | None = None
    # Whether the last identity takes no part, but for lending its first image to the blocks.
    unenrolled_occluder: bool = False

    def references(self) -> dict[Cell, Reference]:
        return dict(pair for row in self.rows for pair in row.cells())

    def experiment(
        self, images: LabelledImages, cells: Sequence[Cell], repeats: int, seed: int
    ) -> Experiment:
        if self.unenrolled_occluder:
            lender = images.classes == images.classes.max()
            cells = with_occluder(cells, images.pixels[lender.argmax()])
            images = images.select(np.flatnonzero(~lender))
        held_out = HeldOut.parse(self.strangers) if self.strangers else None
        split = self._split(images)
        return Experiment(images, split, cells, repeats, seed, held_out, Rejection(DEFAULT_FAR))

    def _split(self, images: LabelledImages) -> Split:
        if self.split:
            return parse_split(self.split)
        data_set = DATA_SETS[self.data_set]
        parts = [data_set.parts(source) for source in images.sources]
        roles = np.full(len(images), UNUSED)
        for role, wanted in ((PROBE, self.probes), (ENROLLED, self.gallery)):
            roles[[not own.isdisjoint(wanted) for own in parts]] = role
        if not {PROBE, ENROLLED} <= set(roles.tolist()):
            raise SrcliError(
                f"this protocol enrolls parts {list(self.gallery)} of {data_set.title} and probes "
                f"with {list(self.probes)}, and one side has no images; give the whole data set"
            )
        return Given(roles)


@dataclass(frozen=True)
class Protocol:
    name: str
    title: str
    tests: Sequence[Test]
    # Where we had to assume something, or the paper has only a plot.
    note: str | None = None
    # Names from `comparison.MEASURES`; the first is the one that is compared and plotted.
    measures: Sequence[str] = ("accuracy",)
    # The heading of the published figures.
    against: str = "Paper"

    @property
    def data_sets(self) -> list[str]:
        return list(dict.fromkeys(test.data_set for test in self.tests))

    def tests_on(self, data_set: str) -> list[Test]:
        """The tests made for this data set or, failing those, for any."""
        wanted = data_set if data_set in self.data_sets else ANY
        return [test for test in self.tests if test.data_set == wanted]


def protocol_names() -> list[str]:
    found = (file.name for file in _FOLDER.iterdir())
    return sorted(name.removesuffix(".toml") for name in found if name.endswith(".toml"))


def load_protocol(name: str) -> Protocol:
    if name not in protocol_names():
        raise unknown("protocol", name, protocol_names())
    table = tomllib.loads((_FOLDER / f"{name}.toml").read_text("utf-8"))
    return Protocol(name, tests=[_test(**test) for test in table.pop("tests")], **table)


def _test(rows: list[dict[str, Any]], **keys: Any) -> Test:
    return Test(rows=[Row(**row) for row in rows], **keys)
