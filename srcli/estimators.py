"""The methods as scikit-learn classifiers, for any feature vectors, one a row.

Each scales its rows to unit length, as the papers do, and its parameters are the method's
options, which docs/methods.md explains. They name the closest class, and reject nothing.
"""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from srcli.arrays import Floats, unit_rows
from srcli.classifiers import parse_method
from srcli.classifiers.base import RowClassifier
from srcli.classifiers.dictionary import Dictionary
from srcli.errors import NotApplicableError, missing_extra
from srcli.matches import Matches
from srcli.parallel import chunks, thread_map

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(str(missing_extra("srcli.estimators", "sklearn"))) from error

__all__ = [
    "CRC",
    "ESRC",
    "LRC",
    "NFL",
    "NN",
    "NS",
    "NSR",
    "RRC",
    "SRC",
    "TSR",
    "Auto",
    "LDAonK",
    "RobustSRC",
]


class _Estimator(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """After `fit`, `classes_` has the labels and `classifier_` the fitted method."""

    _method: ClassVar[str]

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        # Read as the command line reads them, so that they are checked in one place.
        given = {key.rstrip("_"): value for key, value in self.get_params().items()}
        options = "".join(f":{key}={value}" for key, value in given.items() if value is not None)
        method = cast(RowClassifier, parse_method(self._method + options, "vectors"))
        rows, labels = validate_data(
            self, X, y, dtype=[np.float64, np.float32], ensure_min_features=2
        )
        check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        self.classifier_ = self._fitted(method, Dictionary.of(np.ascontiguousarray(rows), classes))
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self._match(X, 1).best
        labels: NDArray[Any] = self.classes_[best]
        return labels

    def residuals(self, X: ArrayLike) -> Floats:
        """How far each row is from each of `classes_`."""
        return self._match(X, None).by_class()

    def decision_function(self, X: ArrayLike) -> Floats:
        """The negated residuals; for two classes, how much closer the second is."""
        scores = -self.residuals(X).astype(np.float64)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def _fitted(self, method: RowClassifier, dictionary: Dictionary) -> RowClassifier:
        return method.fit_rows(dictionary)

    def _match(self, X: ArrayLike, top: int | None) -> Matches:
        check_is_fitted(self)
        dtype = self.classifier_.dictionary_.atoms.dtype
        rows = unit_rows(validate_data(self, X, dtype=dtype, order="C", reset=False))

        def match(run: slice) -> Matches:
            found = self.classifier_.match_rows(rows[run], top or len(self.classes_))
            return found.without_codes()

        return Matches.concatenate(
            list(thread_map(match, chunks(len(rows), self.classifier_.batch)))
        )

    def __sklearn_is_fitted__(self) -> bool:
        # Its usual sign, an attribute that ends in an underscore, would take `lambda_` for one.
        return hasattr(self, "classifier_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn's yardstick is blobs in a plane, where a unit vector keeps only its angle.
        tags.classifier_tags.poor_score = True
        return tags


@dataclass(repr=False, eq=False)
class Auto(_Estimator):
    """The default method on vectors: a non-negative code on each close class's nearest rows."""

    shortlist: int = 32

    _method = "auto"


@dataclass(repr=False, eq=False)
class SRC(_Estimator):
    """The code of least l1 norm within `epsilon` of the row, or the lasso's with `lambda_`."""

    epsilon: float = 0.05
    lambda_: float = 0.0

    _method = "src"


@dataclass(repr=False, eq=False)
class RobustSRC(_Estimator):
    """SRC that lets a few values of a row be wrong by any amount."""

    lambda_: float = 0.0

    _method = "robust-src"


@dataclass(repr=False, eq=False)
class TSR(_Estimator):
    """Weighs damaged values down, then codes on the classes of the nearest `neighbors`."""

    neighbors: int = 300
    components: int = 10
    filter: bool = True

    _method = "tsr"


@dataclass(repr=False, eq=False)
class CRC(_Estimator):
    """A dense code by ridge regression, with the penalty `lambda_`."""

    lambda_: float = 0.001

    _method = "crc"


class ESRC(SRC):
    """SRC in which every class may use the variation that any class shows."""

    _method = "esrc"


@dataclass(repr=False, eq=False)
class RRC(_Estimator):
    """A lasso that trusts the share `tau` of a row's values which it fits best."""

    tau: float = 0.6
    lambda_: float = 0.0005

    _method = "rrc"


class NSR(_Estimator):
    """The least-squares code that has no negative weight."""

    _method = "nsr"


@dataclass(repr=False, eq=False)
class NN(_Estimator):
    """The mean distance to a class's `k` nearest rows."""

    k: int = 1
    distance: Literal["l2", "l1"] = "l2"

    _method = "nn"


@dataclass(repr=False, eq=False)
class NFL(_Estimator):
    """The distance to the nearest line through two rows of a class."""

    neighbors: int = 100

    _method = "nfl"


@dataclass(repr=False, eq=False)
class NS(_Estimator):
    """The distance to a class's leading `rank` directions."""

    rank: int | None = None

    _method = "ns"


class LRC(_Estimator):
    """The distance to the span of a class."""

    _method = "lrc"

    def _fitted(self, method: RowClassifier, dictionary: Dictionary) -> RowClassifier:
        try:
            return method.fit_rows(dictionary)
        except NotApplicableError:
            # scikit-learn expects a classifier to fit any number of rows.
            warnings.warn("a class spans every dimension, so LRC acts as NS", stacklevel=3)
            return cast(RowClassifier, parse_method("ns")).fit_rows(dictionary)


@dataclass(repr=False, eq=False)
class LDAonK(_Estimator):
    """Discriminant analysis on coefficients that are fitted around damaged values."""

    components: int = 20
    hypotheses: int = 4

    _method = "lda-on-k"
