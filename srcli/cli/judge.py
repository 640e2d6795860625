"""From probes to answers: the one path of `identify`, `verify` and `explain`."""

import math
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from srcli import reporting
from srcli.arrays import Images
from srcli.classifiers.matches import Matches
from srcli.cli.arguments.enrolled import enrolled_label, refuse_empty
from srcli.cli.arguments.reading import gallery_at, holds_images
from srcli.cli.output import console
from srcli.cli.output.answers import DEFAULT_TOP, Answer
from srcli.datasets.options import ReadOptions
from srcli.datasets.probes import Probe
from srcli.decision.rule import accepted
from srcli.recognition.recipe import Recipe
from srcli.recognition.recognizer import Recognizer
from srcli.recognition.rejection import Rejection
from srcli.runtime.workers import Mapper, Workers


@contextmanager
def judge_at(
    path: Path,
    reading: ReadOptions,
    recipe: Recipe,
    rejection: Rejection,
    top: int | None,
    workers: Workers,
    claim: str | None = None,
) -> Iterator["Judge"]:
    """A judge for the gallery in a file, or for the one that a folder would make."""
    with gallery_at(path, reading) as gallery:
        refuse_empty(gallery.images, path)
        recognizer, file = Recognizer(gallery, recipe), None if holds_images(path) else path
        claim = None if claim is None else enrolled_label(gallery.images, claim)
        with workers:
            yield Judge(recognizer, rejection, top or DEFAULT_TOP, file, claim, workers)


@dataclass
class Judge:
    recognizer: Recognizer
    rejection: Rejection
    top: int
    # The gallery's file, until the user has been told what it could store.
    file: Path | None
    claim: str | None
    workers: Workers

    @cached_property
    def threshold(self) -> float | None:
        return self.rejection.threshold_for(self.recognizer)

    @cached_property
    def _match_each(self) -> Mapper[Images, Matches]:
        return self.workers.mapper(self.recognizer.match)

    def answer(self, probes: Sequence[Probe]) -> list[Answer]:
        readable = [probe for probe in probes if probe.pixels is not None]
        decided = iter(self.decide(readable)[0] if readable else [])
        return [self._failure(probe) if probe.pixels is None else next(decided) for probe in probes]

    def decide(self, probes: Sequence[Probe]) -> tuple[list[Answer], Matches]:
        """The answers for readable probes, and what they rest on."""
        threshold = self.threshold  # First: it may be refused, and matching may take long.
        pixels = np.array([probe.pixels for probe in probes])
        shares = np.array_split(pixels, min(self.workers.count, len(pixels)))
        matches = Matches.concatenate(list(self._match_each(shares)))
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
        command = ["srcli", "features", str(self.file), str(recipe.features)]
        if self.rejection.far is not None:
            command += ["--method", str(recipe.method)]
        if recipe.features.seed:
            command += ["--seed", str(recipe.features.seed)]
        reporting.notice(f"fitted in memory; to do that only once, run: {shlex.join(command)}")
        self.file = None
