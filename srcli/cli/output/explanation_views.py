"""What `explain` says: a sentence, a record for scripts, and a page for the terminal."""

import textwrap

from rich.console import Console

from srcli.cli.output import console
from srcli.cli.output.answers import Answer
from srcli.cli.output.pictures import print_sheet, tiles_across
from srcli.cli.output.records import Record
from srcli.cli.output.tables import Cell, Column, Table
from srcli.cli.output.text import plain
from srcli.inspection.explanation import Explanation, Witness
from srcli.inspection.sheets import Row, probe_tiles, witness_tiles
from srcli.recognition.recipe import Recipe

_BAR = 30


def sentence(answer: Answer) -> str:
    """The decision and its reason."""
    best, score, threshold = answer["ranking"][0]["label"], answer["score"], answer["threshold"]
    if not answer["converged"]:
        return f"Rejected: {best} is closest, but the solver did not converge."
    if threshold is None:
        return f"Taken for {best}, who is closest; rejection is switched off."
    # Two figures that differ must not be printed alike.
    digits = next((n for n in range(2, 9) if f"{score:.{n}f}" != f"{threshold:.{n}f}"), 2)
    ours, needed = f"{score:.{digits}f}", f"{threshold:.{digits}f}"
    if answer["accepted"]:
        return f"Accepted as {best}: the score of {ours} reaches the threshold of {needed}."
    return (
        f"Rejected: {best} is closest, but the score of {ours} is under the threshold of {needed}."
    )


def record_of(answer: Answer, explanation: Explanation) -> Record:
    """The line that `identify` prints, and what lies behind it."""
    images = [
        {key: value for key, value in witness._asdict().items() if key != "picture"}
        for witness in explanation.witnesses
    ]
    damaged = explanation.damaged_share
    return {**answer, "reason": sentence(answer), "damaged": damaged, "images": images}


def print_explanation(answer: Answer, explanation: Explanation, recipe: Recipe) -> None:
    """Pictures are for a terminal; a file gets the figures and their bars."""
    terminal = Console()
    console.write(f"{plain(answer['probe'])} by {recipe}\n\n")
    if terminal.is_terminal:
        print_sheet([Row("", probe_tiles(explanation))], across=3)
        if witnesses := witness_tiles(explanation)[: tiles_across()]:
            print_sheet([Row("", witnesses)], across=max(len(witnesses), min(tiles_across(), 5)))
    elif explanation.damaged_share is not None:
        console.write(f"{explanation.damaged_share:.0%} of the pixels are judged to be damage.\n\n")
    _print_witnesses(explanation.witnesses)
    bar = "━" if terminal.is_terminal and not terminal.options.ascii_only else "#"
    _print_residuals(answer, bar)
    _print_score(answer, bar)
    decision = plain(sentence(answer))
    console.write(
        (textwrap.fill(decision, terminal.width) if terminal.is_terminal else decision) + "\n"
    )


def _print_witnesses(witnesses: list[Witness]) -> None:
    if not witnesses:
        return
    measure = "Distance" if witnesses[0].weight is None else "Weight"
    columns = Column("Gallery image", "path"), Column("Label"), Column(measure, "number")
    Table(columns).write([one.source, one.label, f"{one.figure:.3f}"] for one in witnesses)
    console.write("\n")


def _print_residuals(answer: Answer, bar: str) -> None:
    ranking = answer["ranking"]
    longest = max(ranking[-1]["residual"], 1e-9)
    Table([Column("Identity"), Column("Residual", "number"), Column("Shorter is closer")]).write(
        [
            each["label"],
            f"{each['residual']:.3f}",
            Cell(bar * round(_BAR * each["residual"] / longest), "dim" if place else "blue"),
        ]
        for place, each in enumerate(ranking)
    )
    console.write("\n")


def _print_score(answer: Answer, bar: str) -> None:
    rows = [("Score", answer["score"], "green" if answer["accepted"] else "yellow")]
    if answer["threshold"] is not None:
        rows.append(("Threshold", answer["threshold"], "dim"))
    Table([Column("Decision"), Column("Value", "number"), Column("From 0 to 1".ljust(_BAR))]).write(
        [name, f"{value:.3f}", Cell(bar * round(_BAR * min(value, 1)), style)]
        for name, value, style in rows
    )
    console.write("\n")
