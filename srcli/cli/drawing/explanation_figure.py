"""What `explain` draws for a paper."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from srcli.cli.drawing.figures import COLOURS, figure_at
from srcli.cli.drawing.sheet_figure import draw_tile
from srcli.cli.output.answers import Answer
from srcli.cli.output.explanation_views import sentence
from srcli.cli.output.text import plain
from srcli.inspection.explanation import Explanation
from srcli.inspection.sheets import probe_tiles, witness_tiles

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure

_MOST_WITNESSES = 5
_MOST_IDENTITIES = 10
_CLOSEST, _REJECTED, _ACCEPTED = COLOURS[:3]
_OTHERS = "0.7"


def draw_explanation(path: Path, answer: Answer, explanation: Explanation) -> None:
    with figure_at(path, (9, 4.4)) as figure:
        figure.suptitle(textwrap.fill(plain(sentence(answer)), 110), fontweight="bold")
        rows = figure.add_gridspec(2, height_ratios=[1.15, 1])
        above, below = figure.add_subfigure(rows[0]), figure.add_subfigure(rows[1])
        _draw_pictures(above, explanation)
        if explanation.code is None:
            residuals, score = below.subplots(1, 2)
        else:
            code, residuals, score = below.subplots(1, 3, width_ratios=[2, 1.2, 1])
            _draw_code(code, explanation, answer["ranking"][0]["label"])
        _draw_residuals(residuals, answer)
        _draw_score(score, answer)


def _draw_pictures(panel: "SubFigure", explanation: Explanation) -> None:
    probes, witnesses = probe_tiles(explanation), witness_tiles(explanation)[:_MOST_WITNESSES]
    widths = [1.5] * len(probes) + [1.0] * len(witnesses)
    row = panel.subplots(1, len(widths), width_ratios=widths)
    for axes, tile in zip(row, probes + witnesses, strict=True):
        draw_tile(axes, tile)
    if witnesses:
        title = (
            "Nearest gallery images" if explanation.code is None else "Gallery images in the code"
        )
        row[len(probes) + (len(witnesses) - 1) // 2].set_title(title, fontsize=9).set_in_layout(
            False
        )


def _draw_code(axes: "Axes", explanation: Explanation, label: str) -> None:
    code = explanation.code
    assert code is not None
    for own, colour in (False, _OTHERS), (True, _CLOSEST):
        used = np.flatnonzero((code != 0) & (explanation.closest == own))
        axes.vlines(used + 1, 0, code[used], colour, linewidth=1.2)
    axes.axhline(0, color="black", linewidth=0.6)
    axes.set(
        xlim=(0, len(code) + 1), xlabel=f"Gallery image ({plain(label)} in blue)", ylabel="Weight"
    )


def _draw_residuals(axes: "Axes", answer: Answer) -> None:
    ranking = answer["ranking"][:_MOST_IDENTITIES]
    colours = [_CLOSEST] + [_OTHERS] * (len(ranking) - 1)
    axes.barh(range(len(ranking)), [each["residual"] for each in ranking], 0.7, color=colours)
    axes.set_yticks(range(len(ranking)), [plain(each["label"])[:24] for each in ranking])
    axes.set(ylim=(len(ranking) - 0.5, -0.5), xlabel="Residual")


def _draw_score(axes: "Axes", answer: Answer) -> None:
    axes.barh(0, answer["score"], 0.4, color=_ACCEPTED if answer["accepted"] else _REJECTED)
    if (threshold := answer["threshold"]) is not None:
        axes.vlines(threshold, -1, 0.6, "black", linestyles="--", linewidth=1)
        axes.annotate("threshold", (threshold, 0.65), ha="center", fontsize=8)
    axes.set(xlim=(0, 1), ylim=(-1, 1), yticks=[], xlabel="Score")
    axes.spines.left.set_visible(False)
