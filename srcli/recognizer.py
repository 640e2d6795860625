"""Features, a classifier and a calibration put together: what every command runs."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from srcli.arrays import Flags, Floats, Ints, NamedArrays, evenly, unit_rows
from srcli.calibration import MOST_IMPOSTORS, Calibration, Impostors, Priors
from srcli.classifiers.base import Classifier, ViewAverage
from srcli.errors import NotApplicableError, SrcliError
from srcli.features.base import Features, Space
from srcli.features.embeddings import is_poor
from srcli.matches import Matches, Workings
from srcli.memory import check_memory
from srcli.parallel import in_batches
from srcli.rejection import Rejection
from srcli.samples import Samples


@dataclass(frozen=True)
class Recipe:
    """A method, not yet fitted, and the features that it runs on. `Kind.recipe` reads one."""

    method: Classifier
    features: Features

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
    """Runs a recipe on a gallery: `fit`, then `match`; `calibrate`, then `thresholds`.

    A gallery file may have stored the fitted features, the calibration and a learnt dictionary.
    """

    # Set by `fit`.
    space: Space
    classifier: Classifier

    def __init__(
        self,
        gallery: Samples,
        recipe: Recipe,
        fitted_features: NamedArrays | None = None,
        calibration: Calibration | None = None,
        learnt: NamedArrays | None = None,
    ) -> None:
        self.gallery = gallery
        self.recipe = recipe
        self._features = recipe.features.sized(gallery)
        if self._features.dimension == 1:
            raise NotApplicableError(
                f"{self._features} leaves one dimension, and a vector of unit length in it is only "
                "a sign",
                "use more dimensions, or `features` pixels",
            )
        check_memory(recipe.method, recipe.features, gallery, stored=fitted_features is not None)
        self._fitted_features = fitted_features
        self._calibration, self._learnt = calibration, learnt
        # Whether work was done that the gallery could have stored.
        self.fitted_in_memory = False

    def __reduce__(self) -> tuple[Any, ...]:
        """Another machine fits its own classifier, which is often far larger than the gallery."""
        return Recognizer, (self.gallery, self.recipe, self._fitted_features, None, self._learnt)

    def fit_features(self) -> Space:
        """The feature space, fitted on the gallery unless that was done before."""
        if self._fitted_features is None:
            self._fitted_features = self._features.fit(self.gallery)
            self.fitted_in_memory |= bool(self._fitted_features)
        return Space(self._features, self._fitted_features)

    def fit(self) -> Self:
        """Fit the features and the classifier, unless that was done before."""
        if not hasattr(self, "classifier"):
            self.space = self.fit_features()
            method, views = replace(self.recipe.method), self._features.views
            if self._learnt:
                method.learnt_ = self._learnt
            self.fitted_in_memory |= method.learns and views == 1 and not self._learnt
            unfitted = method if views == 1 else ViewAverage(method, views)
            self.classifier = unfitted.fit(self._described(self.gallery))
        return self

    def calibrate(self) -> Calibration:
        """The calibration, fitted on the gallery's own impostors unless that was done before."""
        if self._calibration is None:
            self._calibration = Calibration.fit(self.gallery, *self.fit().impostors())
            self.fitted_in_memory = True
        return self._calibration

    def impostors(self) -> tuple[Impostors, Priors]:
        """The gallery's identities scored as strangers, and what was expected of such scores."""
        impostors = self.classifier.impostors(self.gallery, self._refit)
        dimension = self._features.dimension
        if self.gallery.has("vector"):
            # Sparse rows agree by chance far more than their length suggests, so count their
            # non-zeros instead. Three times those is a rule of thumb, which spares dense rows.
            rows = self.gallery.vector[evenly(len(self.gallery), MOST_IMPOSTORS)]
            dimension = min(dimension, 3 * max(int(np.count_nonzero(rows) / len(rows)), 1))
        return impostors, self.classifier.priors(dimension, impostors)

    def match(self, probes: Samples, top: int = 1) -> Matches:
        """The `top` closest identities of each probe."""
        self.fit()  # Before the threads start. A copy on another machine comes unfitted.

        def match(run: slice) -> Matches:
            return self._match(probes.select(run), top).without_codes()

        method = self.recipe.method
        parts = in_batches(match, len(probes), method.batch, "Matching")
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
        if rejection.min_cosine is None:
            return matches
        if not self.gallery.has_cosines:
            raise SrcliError("`min_cosine` is for vectors and embeddings", "on crops, give `far`")
        _, cosines = self._nearest_samples(probes, matches.best, ~is_poor(self.gallery))
        # Rounding lets a copy reach a `min_cosine` of 1.
        return replace(matches, score=cosines.round(12).clip(0, 1))

    def thresholds(self, matches: Matches, rejection: Rejection) -> Floats:
        """The score that each match must reach."""
        if rejection.rate is None:
            return np.full(len(matches), rejection.fixed_threshold)
        return self.calibrate().thresholds(matches.condition, rejection.rate)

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
        if self.gallery.has("poorness") and "poorness" not in self.recipe.method.reads:
            # A method that does not weigh faces by their quality must not rest on a poor one.
            nearest, _ = self._nearest_samples(
                probes, matches.best, np.ones(len(self.gallery), bool)
            )
            matches.score[is_poor(self.gallery)[nearest]] = 0
        return matches

    def _refit(self, members: Samples, probes: Samples) -> Matches:
        recipe = replace(self.recipe, features=self._features.within(members))
        try:
            return Recognizer(members, recipe).fit().match(probes)
        except NotApplicableError as error:
            cause = f"with identities left out to calibrate, {error.cause}"
            raise NotApplicableError(cause, error.remedy) from error
