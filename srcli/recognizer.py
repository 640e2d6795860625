"""Features, a classifier and a calibration put together: what every command runs."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from srcli.arrays import Flags, Floats, Ints, NamedArrays, evenly, unit_rows
from srcli.calibration import MOST_IMPOSTORS, Calibration, Impostors, Priors
from srcli.classifiers import DEFAULT_METHOD, parse_method
from srcli.classifiers.base import Classifier, Ensemble
from srcli.errors import NotApplicableError, SrcliError
from srcli.features import features_from, parse_features
from srcli.features.base import Features, Space
from srcli.features.embeddings import is_poor
from srcli.matches import Matches, Workings
from srcli.memory import check_memory
from srcli.rejection import NO_THRESHOLD, Rejection
from srcli.reporting import in_batches
from srcli.samples import Kind, Samples
from srcli.specs import written_options


@dataclass(frozen=True)
class Recipe:
    """A method, not yet fitted, and the features that it runs on."""

    method: Classifier
    features: Features

    @classmethod
    def parse(
        cls, method: str | None, features: str | None, seed: int = 0, kind: Kind = "images"
    ) -> "Recipe":
        """Read both as users write them; None is the default for samples of this kind."""
        chosen = parse_method(DEFAULT_METHOD if method is None else method, kind)
        text = chosen.default_features(kind) if features is None else features
        return cls(chosen, parse_features(text, seed))

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], kind: Kind) -> "Recipe":
        """The recipe whose `settings` these are. They are checked as a user's text would be."""
        options = dict(settings["method"])
        text = str(options.pop("name")) + written_options(options)
        return cls(parse_method(text, kind), features_from(settings["features"]))

    def __post_init__(self) -> None:
        self.method.check_features(self.features)

    def __str__(self) -> str:
        return self.name if "features" in self.method.reads else str(self.method)

    @property
    def name(self) -> str:
        """What a gallery calls this recipe's calibration."""
        return f"{self.method} on {self.features.stored_name}"

    @property
    def settings(self) -> dict[str, Any]:
        method = {"name": self.method.name, **asdict(self.method)}
        return {"method": method, "features": self.features.settings}


class Recognizer:
    """Runs a recipe on a gallery. What it is not given, it fits when that is first needed."""

    def __init__(
        self,
        gallery: Samples,
        recipe: Recipe,
        fitted_features: NamedArrays | None = None,
        calibration: Calibration | None = None,
    ) -> None:
        self.gallery = gallery
        self.recipe = recipe
        self._features = recipe.features.sized(gallery)
        if self._features.dimension == 1:
            raise NotApplicableError(
                f"{self._features} leaves one dimension, and a vector of unit length in it "
                "is only a sign; use more dimensions, or `features` pixels"
            )
        check_memory(recipe.method, recipe.features, gallery, stored=fitted_features is not None)
        # Whether work was done that the gallery could have stored.
        self.fitted_in_memory = False
        if fitted_features is not None:
            self.space = Space(self._features, fitted_features)
        if calibration is not None:
            self.calibration = calibration

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine fits its own classifier, which is often far larger than the gallery."""
        return Recognizer, (self.gallery, self.recipe, self.space.fitted)

    @cached_property
    def space(self) -> Space:
        space = Space.fit(self._features, self.gallery)
        self.fitted_in_memory |= bool(space.fitted)
        return space

    @cached_property
    def classifier(self) -> Classifier:
        method, views = replace(self.recipe.method), self._features.views
        return (method if views == 1 else Ensemble(method, views)).fit(
            self._described(self.gallery)
        )

    @cached_property
    def calibration(self) -> Calibration:
        self.fitted_in_memory = True
        return Calibration.fit(self.gallery, *self.impostors())

    def impostors(self) -> tuple[Impostors, Priors]:
        """The gallery's identities scored as strangers, and what was expected of such scores."""
        impostors = self.classifier.impostors(self.gallery, self._refit)
        dimension = self._features.dimension
        if self.gallery.kind == "vectors":
            # Rows with k non-zeros meet by chance as dense, normal ones of 3k values do.
            rows = self.gallery.arrays["vector"][evenly(len(self.gallery), MOST_IMPOSTORS)]
            dimension = min(dimension, 3 * max(int(np.count_nonzero(rows) / len(rows)), 1))
        return impostors, self.classifier.priors(dimension, impostors)

    def match(self, probes: Samples, top: int = 1) -> Matches:
        """The `top` closest identities of each probe."""
        self.classifier  # noqa: B018 (fitted once, before the threads start)

        def match(run: slice) -> Matches:
            return self._match(probes.select(run), top).without_codes()

        method = self.recipe.method
        parts = in_batches(match, len(probes), method.batch, "Matching", method.interpreted)
        return Matches.concatenate(parts or [Matches.ranked(np.ones((0, top)), top)])

    def explain(self, probes: Samples, top: int = 1) -> tuple[Matches, list[Workings]]:
        """The matches of a few probes, and how the classifier came to each."""
        matches, described = self._match(probes, top), self._described(probes)
        rows = (slice(at, at + 1) for at in range(len(probes)))
        return matches, [
            self.classifier.explain(described.select(row), matches.select(row)) for row in rows
        ]

    def scored(self, probes: Samples, matches: Matches, rejection: Rejection) -> Matches:
        """The matches with the score that `rejection` judges them by."""
        if not rejection.on_cosine:
            return matches
        if self.gallery.kind == "images":
            raise SrcliError("`min_cosine` is for vectors and faces; on crops, give `far`")
        _, cosines = self._nearest_samples(probes, matches.best, ~is_poor(self.gallery))
        # Rounding lets a copy reach a `min_cosine` of 1.
        return replace(matches, score=cosines.round(12).clip(0, 1))

    def thresholds(self, matches: Matches, rejection: Rejection) -> Floats:
        """The score that each match must reach."""
        if rejection.far is not None:
            return self.calibration.thresholds(matches.condition, rejection.far)
        threshold = NO_THRESHOLD if rejection.threshold is None else rejection.threshold
        return np.full(len(matches), threshold)

    def _nearest_samples(
        self, probes: Samples, classes: Ints, counted: Flags
    ) -> tuple[Ints, Floats]:
        """For each probe, the nearest sample of its class in the gallery, and their cosine.

        A sample that is not `counted` has a cosine of 0.
        """
        rows = unit_rows(probes.descriptions().astype(np.float64))
        nearest, cosines = np.empty(len(probes), np.intp), np.empty(len(probes))
        for label in np.unique(classes).tolist():
            members, which = self.gallery.members[label], classes == label
            own = unit_rows(self.gallery.select(members).descriptions().astype(np.float64))
            products = rows[which] @ own.T * counted[members]
            nearest[which], cosines[which] = members[products.argmax(axis=1)], products.max(axis=1)
        return nearest, cosines

    def _described(self, samples: Samples) -> Samples:
        if "features" not in self.recipe.method.reads:
            return samples
        return samples.with_arrays(features=self.space.transform(samples))

    def _match(self, probes: Samples, top: int) -> Matches:
        matches = self.classifier.match(self._described(probes), top)
        # A frame of one value shows nobody, however well some class can imitate it.
        matches.score[probes.blank()] = 0
        if self.gallery.kind == "faces" and "poorness" not in self.recipe.method.reads:
            # A method that does not weigh faces by their quality must not rest on a poor one.
            nearest, _ = self._nearest_samples(
                probes, matches.best, np.ones(len(self.gallery), bool)
            )
            matches.score[is_poor(self.gallery)[nearest]] = 0
        return matches

    def _refit(self, members: Samples, probes: Samples) -> Matches:
        recipe = replace(self.recipe, features=self._features.within(members))
        try:
            return Recognizer(members, recipe).match(probes)
        except NotApplicableError as error:
            raise NotApplicableError(f"with identities left out to calibrate, {error}") from error
