"""Results for scripts: JSON lines and CSV."""

import csv
import io
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from srcli.cli.output import console
from srcli.cli.output.text import spreadsheet_text

# Values are plain Python ones. A number that is not finite is written as a missing one.
Record: TypeAlias = Mapping[str, Any]


def write_json(records: Iterable[Record]) -> None:
    """Print one object a line."""
    console.write("".join(json.dumps(_finite(record)) + "\n" for record in records))


class Csv:
    """Prints `fields` of each record, batch by batch, under one header."""

    def __init__(self, fields: Sequence[str]) -> None:
        self._fields = fields
        self._header = [list(fields)]

    def write(self, records: Iterable[Record]) -> None:
        rows = [[record.get(field) for field in self._fields] for record in records]
        header, self._header = self._header, []
        console.write(csv_text([*header, *rows]))


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _finite(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return value


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return spreadsheet_text(value) if isinstance(value, str) else _finite(value)
