"""The split as an axis, and tables and plots as papers print them."""

import re

import pytest

from srcli import evaluate

SMALL = "--size", "14x16"


@pytest.fixture
def grid(cli, sample_data):
    return lambda *options: cli("evaluate", sample_data / "gallery", *SMALL, *options)


def test_splits_are_an_axis_in_the_order_given(grid, sample_data):
    lines = grid(
        "--method", "nn", "--split", "per-class:3,1", "--split", "first:2", "--format=json"
    ).json
    assert [(line["split"], line["enrolled"]) for line in lines] == [
        ("per-class:3", 48),
        ("per-class:1", 16),
        ("first:2", 32),
    ]
    [alone] = evaluate(sample_data / "gallery", size="14x16", method="nn", split="per-class:1")
    assert alone.accuracy == lines[1]["accuracy"]


@pytest.mark.parametrize("command", ["evaluate", "reproduce"])
@pytest.mark.parametrize("option", ["--seed", "--versus", "--size", "--repeats"])
def test_no_option_replaces_its_own_first_value(cli, command, option):
    result = cli(command, "anything", option, 1, option, 2)
    assert (result.status, f"{option} takes one value" in result.stderr) == (2, True)


def test_a_table_has_methods_down_the_side_and_the_best_in_bold(grid):
    options = "--method", "nn,crc", "--features", "eigen:10", "--split", "per-class:1,4"
    cells = grid(*options, "--format=json").json
    head, _, *rows = (
        line.strip("| ").split(" | ")
        for line in grid(*options, "--format=markdown").stdout.splitlines()
    )
    assert (head[1:], [row[0] for row in rows]) == (["1", "4"], ["nn", "crc"])
    for column, own in (1, cells[:2]), (2, cells[2:]):
        best = max(cell["accuracy"] for cell in own)
        for row, cell in zip(rows, own, strict=True):
            assert row[column].strip("*") == f"{100 * cell['accuracy']:.2f}"
            assert row[column].startswith("**") == (cell["accuracy"] == best)
    assert grid(*options, "--format=latex").stdout.count(r"\textbf{") >= 2


@pytest.mark.parametrize(
    ("axis", "title", "logarithmic"),
    [
        ("--split per-class:1,2,5", "Enrolled images of each identity", False),
        ("--features eigen:4,8,70", "Dimensions", True),
        ("--method crc:lambda=0.001,0.1,10", "lambda", True),
    ],
)
def test_a_plot_has_plain_titles_and_a_fitting_scale(
    grid, tmp_path, monkeypatch, axis, title, logarithmic
):
    from matplotlib.figure import Figure

    drawn = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: drawn.append(figure.axes[0]))
    grid("--method", "nn", *axis.split(), "--plot", tmp_path / "plot.png")
    [axes] = drawn
    assert (axes.get_xlabel(), axes.get_xscale() == "log") == (title, logarithmic)
    assert not re.search(r"[:=]x", axes.get_title() + str(axes.get_legend_handles_labels()[1]))
