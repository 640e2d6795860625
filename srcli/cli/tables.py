"""Results for people: tables that fit a terminal, and are plain and whole anywhere else."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rich.cells import cell_len

from srcli.cli import console
from srcli.cli.text import plain

_GAP = "  "


@dataclass(frozen=True)
class Column:
    """On a terminal that is too narrow, text wraps and a path loses its start."""

    title: str
    kind: Literal["text", "number", "path"] = "text"


class Cell(NamedTuple):
    """Text with a rich style, such as `green`, for a terminal."""

    text: str
    style: str = ""


class Table:
    """Prints rows batch by batch, under one header. Columns widen when they must."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self._widths = [cell_len(plain(column.title)) for column in columns]
        self._needs_header = True

    def write(self, rows: Iterable[Sequence[str | Cell]]) -> None:
        cells = [[_plain_cell(cell) for cell in row] for row in rows]
        for row in cells:
            lengths = (cell_len(cell.text) for cell in row)
            self._widths = [max(pair) for pair in zip(self._widths, lengths, strict=True)]
        console.write(self._for_terminal(cells) if sys.stdout.isatty() else self._for_file(cells))
        self._needs_header = False

    def _for_file(self, rows: list[list[Cell]]) -> str:
        header = [[_plain_cell(column.title) for column in self._columns]]
        lines = (
            _GAP.join(map(_padded, row, self._columns, self._widths)).rstrip()
            for row in (header + rows if self._needs_header else rows)
        )
        return "".join(line + "\n" for line in lines)

    def _for_terminal(self, rows: list[list[Cell]]) -> str:
        from rich import box, table
        from rich.console import Console
        from rich.text import Text

        terminal = Console()
        widths = self._narrowed(terminal.width - len(_GAP) * (len(self._columns) - 1))
        grid = table.Table(
            box=box.SIMPLE_HEAD,
            show_header=self._needs_header,
            show_edge=False,
            pad_edge=False,
            padding=(0, 1, 0, 0),  # The box adds the gap's other space.
        )
        for column, width in zip(self._columns, widths, strict=True):
            grid.add_column(
                Text(plain(column.title)),
                width=width,
                justify="right" if column.kind == "number" else "left",
                overflow="fold",
            )
        for row in rows:
            grid.add_row(*(Text(*cell) for cell in map(_shortened, row, self._columns, widths)))
        with terminal.capture() as captured:
            terminal.print(grid)
        return captured.get()

    def _narrowed(self, room: int) -> list[int]:
        """The widths, with the widest columns of text cut down until all fit in `room`."""
        widths = list(self._widths)
        elastic = [index for index, column in enumerate(self._columns) if column.kind != "number"]
        for _ in range(sum(widths) - room if elastic else 0):
            widest = max(elastic, key=widths.__getitem__)
            widths[widest] = max(widths[widest] - 1, 2)
        return widths


def _plain_cell(cell: str | Cell) -> Cell:
    return Cell(plain(cell)) if isinstance(cell, str) else Cell(plain(cell.text), cell.style)


def _padded(cell: Cell, column: Column, width: int) -> str:
    padding = " " * (width - cell_len(cell.text))
    return padding + cell.text if column.kind == "number" else cell.text + padding


def _shortened(cell: Cell, column: Column, width: int) -> Cell:
    if column.kind != "path" or cell_len(cell.text) <= width:
        return cell
    return Cell("…" + cell.text[1 - width :], cell.style)
