"""What `reproduce` prints: the list of protocols, or one protocol's cells."""

import textwrap
from collections.abc import Sequence

from srcli.cli.arguments.options import Format
from srcli.cli.output import console, results
from srcli.cli.output.results import Field, Printer, text
from srcli.evaluation.comparison import MEASURES, published_field
from srcli.evaluation.data_sets import ANY, DATA_SETS
from srcli.evaluation.grid import Cell
from srcli.evaluation.protocol import Protocol, Test, load_protocol, protocol_names

_FIELD_BY_UNIT = {"share": results.percent, "seconds": results.milliseconds, "count": results.whole}
_DIFFERENCE = Field("Diff", "difference", lambda share: f"{100 * share:+.2f}", width=6)


def list_protocols(output: Format) -> None:
    fields = [text("Protocol", "protocol"), text("Data", "data_sets"), text("Shows", "title")]
    Printer(output, fields, ["protocol", "data_sets", "title", "origins"]).write(
        [
            {
                "protocol": protocol.name,
                "data_sets": ", ".join(protocol.data_sets),
                "title": protocol.title,
                "origins": ". ".join(_origin(name) for name in protocol.data_sets),
            }
            for protocol in map(load_protocol, protocol_names())
        ]
    )
    if output is Format.TABLE:
        for name in (*DATA_SETS, ANY):
            lines = textwrap.fill(f"{name:<6}{_origin(name)}.", 79, subsequent_indent=" " * 6)
            console.write(f"\n{lines}")
        console.write("\n")


def _origin(name: str) -> str:
    if name == ANY:
        return "Any labelled images"
    return f"{DATA_SETS[name].title}: {DATA_SETS[name].origin}"


def comparison_printer(
    protocol: Protocol, tests: Sequence[Test], cells: Sequence[Cell], repeats: int, output: Format
) -> Printer:
    names = [test.name for test in tests if test.name]
    setting = results.setting_fields(cells)
    if len({(cell.method, cell.features) for cell in cells}) == 1 and (names or setting[2:]):
        setting = setting[2:]
    fields = [
        *([text("Test", "test", names)] if names else []),
        *setting,
        *_figure_fields(protocol, tests, repeats),
    ]
    published = [published_field(protocol, name) for name in protocol.measures]
    columns = [
        *("protocol", "test", *results.SETTING, "measure", *protocol.measures, *published),
        *("difference", "target", "note", *results.RECOGNITION),
        *(results.REJECTION if any(test.strangers for test in tests) else ()),
        "not_applicable",
    ]
    return Printer(output, fields, list(dict.fromkeys(columns)))


def _figure_fields(protocol: Protocol, tests: Sequence[Test], repeats: int) -> list[Field]:
    rows = [row for test in tests for row in test.rows]
    fields = []
    for name in protocol.measures:
        measure, main = MEASURES[name], name == protocol.measures[0]
        field = _FIELD_BY_UNIT[measure.unit]
        fields.append(field("Ours" if main and name == "accuracy" else measure.title, name))
        if name == "accuracy" and repeats > 1:
            fields.append(results.SPREAD)
        if any(name in row.published for row in rows):
            fields.append(field(protocol.against, published_field(protocol, name)))
            if main and measure.unit == "share" and not any(row.target for row in rows):
                fields.append(_DIFFERENCE)
    if notes := [row.note for row in rows if row.note]:
        fields.append(text("By", "note", notes))
    if any(row.target for row in rows):
        fields.append(results.percent("Target", "target"))
    return fields
