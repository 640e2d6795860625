"""Answer a stream of probes: all that `identify` and `verify` have in common."""

import math
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from srcli import reporting
from srcli.classifiers.matches import Matches
from srcli.cli import console
from srcli.cli.answers import DEFAULT_TOP, Answer, AnswerPrinter, Layout
from srcli.cli.enrolled import enrolled_label, refuse_empty
from srcli.cli.options import Format
from srcli.cli.paths import waiting_paths
from srcli.cli.reading import gallery_at, holds_images, reading_for
from srcli.cli.status import Status
from srcli.cli.text import counted
from srcli.datasets.options import ReadOptions
from srcli.datasets.probes import Probe, read_probes
from srcli.decision.rule import accepted
from srcli.errors import SrcliError
from srcli.images.geometry import Size
from srcli.recognition.recipe import Recipe
from srcli.recognition.recognizer import Recognizer
from srcli.recognition.rejection import Rejection

_PROBES_A_BATCH = 1024
_PIXELS_A_BATCH = 2**23


def answer_probes(
    path: Path,
    probes: Sequence[Path],
    claim: str | None,
    reading: ReadOptions,
    recipe: Recipe,
    rejection: Rejection,
    layout: Layout,
) -> Status:
    """Print an answer for each probe, and return the status of the worst."""
    with gallery_at(path, reading) as gallery:
        refuse_empty(gallery.images, path)
        judge = Judge(
            Recognizer(gallery, recipe),
            rejection,
            claim=None if claim is None else enrolled_label(gallery.images, claim),
            top=layout.top or DEFAULT_TOP,
            file=None if holds_images(path) else path,
        )
        printer = AnswerPrinter(layout, has_claim=claim is not None)
        tally: Counter[Status] = Counter()
        reading = reading_for(gallery, reading)
        for waiting in waiting_paths(probes):
            with reporting.progress("Probes", None) as advance:
                for batch in _batches(read_probes(waiting, reading), gallery.size):
                    answers = judge.answer(batch)
                    printer.write(answers)
                    tally.update(map(_status, answers))
                    advance(len(batch))
        if not tally:
            raise SrcliError("found no probes; check the paths, and any --exclude")
        if layout.output is Format.TABLE and tally.total() > tally[Status.ERROR]:
            reporting.notice(_summary(tally, recipe, judge.threshold))
        return max(tally)


def _batches(probes: Iterator[Probe], size: Size) -> Iterator[list[Probe]]:
    """Runs that are long enough to be fast, and short enough to keep memory level."""
    most = min(_PROBES_A_BATCH, _PIXELS_A_BATCH // size.pixels + 1)
    while batch := list(islice(probes, most)):
        yield batch


@dataclass
class Judge:
    recognizer: Recognizer
    rejection: Rejection
    claim: str | None
    top: int
    # The gallery's file, until the user has been told what it could store.
    file: Path | None

    @cached_property
    def threshold(self) -> float | None:
        return self.rejection.threshold_for(self.recognizer)

    def answer(self, probes: Sequence[Probe]) -> list[Answer]:
        readable = [probe for probe in probes if probe.pixels is not None]
        decided = iter(self.decide(readable)[0] if readable else [])
        return [self._failure(probe) if probe.pixels is None else next(decided) for probe in probes]

    def decide(self, probes: Sequence[Probe]) -> tuple[list[Answer], Matches]:
        """The answers for readable probes, and what they rest on."""
        threshold = self.threshold  # First: it may be refused, and matching may take long.
        matches = self.recognizer.match(np.array([probe.pixels for probe in probes]))
        self._suggest_storing()
        passed, rankings = accepted(matches, threshold).tolist(), matches.ranking(self.top).tolist()
        answers = [
            self._answer(probe, matches, row, passed[row], rankings[row])
            for row, probe in enumerate(probes)
        ]
        return answers, matches

    def _answer(
        self, probe: Probe, matches: Matches, row: int, passed: bool, ranking: list[int]
    ) -> Answer:
        names, sci = self.recognizer.labels, float(matches.sci[row])
        best = names[ranking[0]]
        return {
            **self._verdict(probe, best if passed and self.claim in (None, best) else None),
            "score": float(matches.score[row]),
            "threshold": self.threshold,
            "sci": None if math.isnan(sci) else sci,
            "converged": bool(matches.converged[row]),
            "gap": float(matches.gap[row]),
            "nonzeros": int(matches.nonzeros[row]),
            "ranking": [
                {"label": names[index], "residual": float(matches.residuals[row, index])}
                for index in ranking
            ],
        }

    def _failure(self, probe: Probe) -> Answer:
        console.error(f"{probe.name}: {probe.error}")
        return {**self._verdict(probe, None), "error": str(probe.error)}

    def _verdict(self, probe: Probe, label: str | None) -> Answer:
        verdict: Answer = {"probe": probe.name, "label": label, "accepted": label is not None}
        if self.claim is not None:
            verdict["claim"] = self.claim
        return verdict

    def _suggest_storing(self) -> None:
        if self.file is None or not self.recognizer.computed_in_memory:
            return
        recipe = self.recognizer.recipe
        command = ["srcli", "features", str(self.file), recipe.features_spec]
        if self.rejection.far is not None:
            command += ["--method", recipe.method_spec]
        if recipe.seed:
            command += ["--seed", str(recipe.seed)]
        reporting.notice(f"fitted in memory; to do that only once, run: {shlex.join(command)}")
        self.file = None


def _status(answer: Answer) -> Status:
    if "error" in answer:
        return Status.ERROR
    return Status.DONE if answer["accepted"] else Status.REJECTED


def _summary(tally: Counter[Status], recipe: Recipe, threshold: float | None) -> str:
    rule = "no threshold" if threshold is None else f"threshold {threshold:.3f}"
    share = f"{tally[Status.DONE]:,} of {counted(tally.total(), 'probe')}"
    return f"accepted {share} ({recipe.stored_name}, {rule})"
