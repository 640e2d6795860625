"""Set a cell's figures beside the published ones."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from srcli.evaluation import curves, reports
from srcli.evaluation.outcomes import Outcomes
from srcli.evaluation.protocol import Protocol, Reference
from srcli.evaluation.reports import Row
from srcli.evaluation.running import Result


class _PaperCurve(NamedTuple):
    """A curve by a paper's own definitions, and the rate at which it is read off."""

    trace: Callable[[Outcomes], curves.Curve]
    far_name: str
    far: float


class Measure(NamedTuple):
    title: str
    unit: Literal["share", "seconds", "count"]
    # Without one, the measure is a field of `reports.summary`.
    curve: _PaperCurve | None = None


MEASURES = {
    "accuracy": Measure("Accuracy", "share"),
    "nonzeros": Measure("Atoms", "count"),
    "seconds_per_probe": Measure("ms a probe", "seconds"),
    "members_at_far_0.1": Measure(
        "Members@10%", "share", _PaperCurve(curves.paper_validation, "far", 0.1)
    ),
    "vr_at_appendix_far_0.01": Measure(
        "VR@1% appendix FAR", "share", _PaperCurve(curves.appendix_validation, "appendix_far", 0.01)
    ),
}


def published_field(protocol: Protocol, measure: str) -> str:
    return "published" if measure == protocol.measures[0] else f"published_{measure}"


def compared(protocol: Protocol, result: Result, reference: Reference, top: int) -> Row:
    """The cell's summary with the published figures, rates among them from 0 to 1."""
    record = reports.summary(result, top)
    main = protocol.measures[0]
    if (curve := MEASURES[main].curve) and result.outcomes:
        traced = curve.trace(result.outcomes)
        record |= {main: traced.vr_at(curve.far), "curve": reports.points(traced, curve.far_name)}
    for name in protocol.measures:
        record[published_field(protocol, name)] = _scaled(reference.published.get(name), name)
    ours, theirs = record.get(main), record["published"]
    return record | {
        "measure": main,
        "difference": None if ours is None or theirs is None else ours - theirs,
        "target": _scaled(reference.target, main),
        "note": reference.note,
    }


def _scaled(figure: float | None, measure: str) -> float | None:
    if figure is None or MEASURES[measure].unit != "share":
        return figure
    return round(figure / 100, 6)
