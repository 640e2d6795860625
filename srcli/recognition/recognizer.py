"""Run a recipe on a gallery, with what the gallery stores and the rest computed in memory."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from srcli import reporting
from srcli.arrays import Floats, Images, Ints
from srcli.classifiers.base import Classifier
from srcli.classifiers.matches import Matches
from srcli.datasets.labelled import LabelledImages
from srcli.decision.calibration import (
    FEWEST_IDENTITIES,
    Strangers,
    score_by_refitting,
    score_strangers,
)
from srcli.decision.threshold import threshold_for
from srcli.errors import NotApplicableError
from srcli.features.base import Space
from srcli.gallery.contents import Fitted, Gallery
from srcli.recognition.budget import check_recipe
from srcli.recognition.recipe import Recipe, stored_name
from srcli.recognition.stored import unpacked
from srcli.runtime.parallel import chunks, thread_map


class Recognizer:
    def __init__(self, gallery: Gallery, recipe: Recipe) -> None:
        self.gallery = gallery
        self.recipe = recipe
        self.labels = gallery.images.names
        # Whether work was done that `srcli features` could have stored.
        self.computed_in_memory = False
        self._sized = replace(recipe, features=recipe.features.sized(gallery.images))
        if self._sized.features.dimension == 1:
            raise NotApplicableError(
                f"{self._sized.features} leaves one dimension, and a vector of unit length in it "
                "is only a sign; use more dimensions, or --features pixels"
            )
        names = stored_name(recipe.features), stored_name(self._sized.features)
        self._stored_space = _first(gallery.features, names)
        check_recipe(recipe, gallery.images, stored=self._stored_space is not None)

    def __reduce__(self) -> tuple[type["Recognizer"], tuple[Gallery, Recipe]]:
        """Another machine gets the images and the fitted features, and no open file."""
        fitted = Fitted(dict(self.space.fitted), len(self.gallery.images))
        features = {stored_name(self.recipe.features): fitted}
        return Recognizer, (Gallery(self.gallery.images, features), self.recipe)

    @cached_property
    def space(self) -> Space:
        if self._stored_space:
            return Space(self._sized.features, self._stored_space.arrays)
        space = Space.fit(self._sized.features, self.gallery.images)
        self.computed_in_memory |= bool(space.fitted)
        return space

    @cached_property
    def classifier(self) -> Classifier:
        return self.recipe.method.fit(self.gallery.images, self.space)

    @cached_property
    def strangers(self) -> Strangers:
        names = self.recipe.stored_name, self._sized.stored_name
        if stored := unpacked(_first(self.gallery.calibrations, names), self.recipe.method):
            return stored
        if len(self.labels) < FEWEST_IDENTITIES:
            raise NotApplicableError(
                f"calibrating a threshold takes {FEWEST_IDENTITIES} identities and the gallery has "
                f"{len(self.labels)}; enroll more, or give --threshold or --no-reject"
            )
        self.computed_in_memory = True
        count = self.recipe.method.calibration_size
        return score_strangers(self.gallery.images, count, self._score_as_strangers)

    def match(self, probes: Images) -> Matches:
        """Compare a batch of probes, at the working size, with every identity."""
        classify, parts = self.classifier, []
        batches = (probes[run] for run in chunks(len(probes), self.recipe.method.batch))
        with reporting.progress("Matching", len(probes)) as advance:
            for part in thread_map(classify, batches):
                parts.append(part)
                advance(len(part.score))
        matches = Matches.concatenate(
            parts or [Matches.without_code(np.ones((0, len(self.labels))))]
        )
        # A frame of one value shows nobody, however well some class can imitate it.
        matches.score[np.ptp(probes, axis=(1, 2)) == 0] = 0
        return matches

    def threshold(self, far: float) -> float:
        """The score that a share `far` of strangers may reach."""
        return threshold_for(self.strangers, far)

    def _score_as_strangers(self, tried: Ints) -> Floats:
        images = self.gallery.images
        scores = self.recipe.method.score_as_strangers(images, tried)
        return score_by_refitting(images, tried, self._score_against) if scores is None else scores

    def _score_against(self, members: LabelledImages, probes: Images) -> Floats:
        recipe = replace(self.recipe, features=self._sized.features.within(members))
        try:
            return Recognizer(Gallery(members), recipe).match(probes).score
        except NotApplicableError as error:
            raise NotApplicableError(f"with identities left out to calibrate, {error}") from error


def _first(stored: Mapping[str, Fitted], names: tuple[str, ...]) -> Fitted | None:
    return next((stored[name] for name in names if name in stored), None)
