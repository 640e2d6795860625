"""The answer for one probe, and how answers are printed in each format."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, NotRequired, TypedDict

from srcli.cli.arguments.options import Format
from srcli.cli.output.records import Csv, Record, write_json
from srcli.cli.output.tables import Cell, Column, Table

DEFAULT_TOP = 5
# A table of more probes than this has one line for each, unless --top asks for more.
_FEW_PROBES = 8

_CSV_FIELDS = (
    *("probe", "claim", "label", "accepted", "score", "threshold", "sci", "converged"),
    *("match", "residual", "gap", "nonzeros", "error"),
)
_COLUMNS = (
    Column("Probe", "path"),
    Column("Decision"),
    Column("Score", "number"),
    Column("SCI", "number"),
    Column("Closest"),
    Column("Residual", "number"),
)


class Ranked(TypedDict):
    label: str
    residual: float


class Answer(TypedDict):
    """One line of JSON. An unreadable probe has `error` in place of the figures."""

    probe: str
    claim: NotRequired[str]
    label: str | None
    accepted: bool
    score: NotRequired[float]
    threshold: NotRequired[float | None]
    sci: NotRequired[float | None]
    converged: NotRequired[bool]
    gap: NotRequired[float]
    nonzeros: NotRequired[int]
    ranking: NotRequired[list[Ranked]]
    error: NotRequired[str]


class Layout(NamedTuple):
    """The values of --format and --top."""

    output: Format
    top: int | None


class AnswerPrinter:
    """Prints answers batch by batch."""

    def __init__(self, layout: Layout, has_claim: bool) -> None:
        self._output = layout.output
        self._lines = layout.top
        self._csv = Csv([field for field in _CSV_FIELDS if has_claim or field != "claim"])
        self._table = Table(_COLUMNS)
        self._printed = 0

    def write(self, answers: Sequence[Answer]) -> None:
        self._printed += len(answers)
        if self._output is Format.JSON:
            write_json(answers)
        elif self._output is Format.CSV:
            self._csv.write(map(_flat, answers))
        else:
            lines = self._lines or (DEFAULT_TOP if self._printed <= _FEW_PROBES else 1)
            self._table.write(row for answer in answers for row in _rows(answer, lines))


def _flat(answer: Answer) -> Record:
    if "error" in answer:
        return answer
    best = answer["ranking"][0]
    return {**answer, "match": best["label"], "residual": best["residual"]}


def _rows(answer: Answer, lines: int) -> Iterator[list[str | Cell]]:
    if "error" in answer:
        yield [answer["probe"], Cell("error", "red"), "", "", "", ""]
        return
    best, *others = answer["ranking"][:lines]
    yield [
        answer["probe"],
        _decision(answer),
        _figure(answer["score"]),
        _figure(answer["sci"]),
        Cell(best["label"], "bold" if answer["accepted"] else "dim"),
        _figure(best["residual"]),
    ]
    for other in others:
        yield ["", "", "", "", Cell(other["label"], "dim"), Cell(_figure(other["residual"]), "dim")]


def _decision(answer: Answer) -> Cell:
    if answer["accepted"]:
        return Cell("accepted", "green")
    return Cell("rejected" if answer["converged"] else "unsolved", "yellow")


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
