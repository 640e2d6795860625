"""Answer a stream of probes: all that `identify` and `verify` have in common."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from srcli import reporting
from srcli.cli.arguments.options import Format
from srcli.cli.arguments.paths import waiting_paths
from srcli.cli.arguments.reading import reading_for
from srcli.cli.judge import Judge
from srcli.cli.output.answers import Answer, AnswerPrinter, Layout
from srcli.cli.output.text import counted
from srcli.cli.status import Status
from srcli.datasets.options import ReadOptions
from srcli.datasets.probes import Probe, read_probes
from srcli.errors import SrcliError

# For each worker.
_PROBES_A_BATCH = 1024
_PIXELS_A_BATCH = 2**23
_MOST_BATCHES_AT_ONCE = 16


def answer_probes(
    judge: Judge, probes: Sequence[Path], reading: ReadOptions, layout: Layout
) -> Status:
    """Print an answer for each probe, and return the status of the worst."""
    printer = AnswerPrinter(layout, has_claim=judge.claim is not None)
    tally: Counter[Status] = Counter()
    reading = reading_for(judge.recognizer.gallery, reading)
    for waiting in waiting_paths(probes):
        with reporting.progress("Probes", None) as advance:
            for batch in _batches(read_probes(waiting, reading), judge):
                answers = judge.answer(batch)
                printer.write(answers)
                tally.update(map(_status, answers))
                advance(len(batch))
    if not tally:
        raise SrcliError("found no probes; check the paths, and any --exclude")
    if layout.output is Format.TABLE and tally.total() > tally[Status.ERROR]:
        reporting.notice(_summary(tally, judge))
    return max(tally)


def _batches(probes: Iterator[Probe], judge: Judge) -> Iterator[list[Probe]]:
    """Runs that are long enough to be fast, and short enough to keep memory level."""
    each = min(_PROBES_A_BATCH, _PIXELS_A_BATCH // judge.recognizer.gallery.size.pixels + 1)
    most = each * min(judge.workers.count, _MOST_BATCHES_AT_ONCE)
    while batch := list(islice(probes, most)):
        yield batch


def _status(answer: Answer) -> Status:
    if "error" in answer:
        return Status.ERROR
    return Status.DONE if answer["accepted"] else Status.REJECTED


def _summary(tally: Counter[Status], judge: Judge) -> str:
    rule = "no threshold" if judge.threshold is None else f"threshold {judge.threshold:.3f}"
    share = f"{tally[Status.DONE]:,} of {counted(tally.total(), 'probe')}"
    return f"accepted {share} ({judge.recognizer.recipe}, {rule})"
