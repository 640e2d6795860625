"""What `evaluate` prints: a line for each cell, or one kind of detail."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from srcli import reporting
from srcli.cli.arguments.options import Format
from srcli.cli.output import console, results
from srcli.cli.output.records import Record
from srcli.cli.output.results import Field, Printer, decimal, percent, text, whole
from srcli.cli.output.text import counted
from srcli.datasets.labelled import LabelledImages
from srcli.evaluation import curves, metrics, reports
from srcli.evaluation.experiment import Experiment
from srcli.evaluation.outcomes import Outcomes
from srcli.evaluation.reports import Row
from srcli.evaluation.running import Result

Report: TypeAlias = Literal["cells", "classes", "confusions", "ranks", "curve", "probes"]

_GLIMPSE = 5


class _Detail(NamedTuple):
    rows: Callable[[Outcomes, LabelledImages], list[Row]]
    fields: Sequence[Field]
    # In CSV, after those of the table.
    further: Sequence[str] = ()


def _ranks(outcomes: Outcomes, images: LabelledImages) -> list[Row]:
    shares = metrics.cumulative_match(outcomes, int(outcomes.rank.max())).tolist()
    return [{"rank": rank, "accuracy": share} for rank, share in enumerate(shares, 1)]


_LABEL, _MATCH, _PROBES = (
    text("Label", "label"),
    text("Taken for", "match"),
    whole("Probes", "probes"),
)
_DETAILS = {
    "classes": _Detail(reports.classes, [_LABEL, _PROBES, percent("Accuracy", "accuracy")]),
    "confusions": _Detail(reports.confusions, [_LABEL, _MATCH, _PROBES]),
    "ranks": _Detail(_ranks, [whole("Rank", "rank"), percent("Accuracy", "accuracy")]),
    "curve": _Detail(
        lambda outcomes, _: reports.points(curves.far_vr(outcomes)),
        [decimal("Threshold", "threshold"), percent("FAR", "far"), percent("VR", "vr")],
    ),
    "probes": _Detail(
        reports.probes,
        [
            Field("Probe", "probe", kind="path"),
            *(_LABEL, _MATCH, whole("Rank", "rank"), decimal("Score", "score")),
        ],
        ("repeat", "stranger", "accepted", "threshold", "residual", "sci", "nonzeros", "converged"),
    ),
}
_REJECTION = (
    percent("EER", "eer"),
    percent("VR@1%", "vr_at_far_0.01"),
    percent("VR@0.1%", "vr_at_far_0.001"),
    decimal("Threshold", "threshold"),
    percent("FAR", "far"),
    percent("VR", "vr"),
)


class View:
    def __init__(self, experiment: Experiment, report: Report, output: Format, top: int) -> None:
        self._experiment = experiment
        self._detail = _DETAILS.get(report)
        self._for_people = output is Format.TABLE and not self._detail
        self._reasons_shown = output is not Format.TABLE and not self._detail
        self._setting = results.setting_fields(experiment.cells)
        if self._detail:
            fields = list(self._detail.fields)
            names = [*(field.name for field in fields), *self._detail.further]
        else:
            fields = self._cell_fields(top)
            rejection = results.REJECTION if experiment.has_strangers else ()
            names = [*results.RECOGNITION, *rejection, "not_applicable"]
        self._printer = Printer(output, [*self._setting, *fields], [*results.SETTING, *names])

    def write(self, result: Result, summary: Record) -> None:
        if not self._detail:
            interval = summary.get("ci_low"), summary.get("ci_high")
            shown = {"interval": interval} if self._for_people and result.outcomes else {}
            self._printer.write([{**summary, **shown}])
        elif result.outcomes:
            setting = reports.setting(result)
            rows = self._detail.rows(result.outcomes, result.images)
            self._printer.write(setting | row for row in rows)

    def finish(self, cells: Sequence[Record]) -> None:
        """Print what has to wait for the end of the first table."""
        measured = [cell for cell in cells if cell["accuracy"] is not None]
        if self._for_people and measured:
            if self._experiment.has_strangers:
                _further_table([*self._setting, *_REJECTION], measured)
            if len(measured) == 1 and measured[0]["confusions"]:
                _glimpse(measured[0])
            reporting.notice(_overview(measured[0]))
        results.explain_gaps(cells, reasons=not self._reasons_shown)

    def _cell_fields(self, top: int) -> list[Field]:
        return [
            percent("Accuracy", "accuracy"),
            *([results.SPREAD] if len(self._experiment.trials) > 1 else []),
            Field("95% CI", "interval", _interval, width=9),
            Field(f"Top {top}", "top_accuracy", lambda share: f"{100 * share:.1f}"),
            whole("Atoms", "nonzeros"),
            results.milliseconds("ms", "seconds_per_probe"),
        ]


def _interval(ends: tuple[float, float]) -> str:
    return "-".join(f"{100 * end:.1f}".replace("100.0", "100") for end in ends)


def _further_table(fields: Sequence[Field], records: Sequence[Record]) -> None:
    console.write("\n")
    Printer(Format.TABLE, fields).write(records)


def _glimpse(cell: Record) -> None:
    """The weakest identities and the commonest confusions."""
    weakest = sorted(cell["classes"], key=lambda row: row["accuracy"])[:_GLIMPSE]
    fields = [text("Weakest", "label"), *_DETAILS["classes"].fields[1:]]
    _further_table(fields, [row for row in weakest if row["accuracy"] < 1])
    _further_table(_DETAILS["confusions"].fields, cell["confusions"][:_GLIMPSE])


def _overview(cell: Record) -> str:
    probes = counted(cell["probes"], "probe")
    if "strangers" in cell:
        probes += f" of members and {cell['strangers']:,} of strangers"
    repeats = f" over {cell['repeats']} repeats" if cell["repeats"] > 1 else ""
    return f"{probes}{repeats}, against {counted(cell['enrolled'], 'image')}; rates are in percent"
