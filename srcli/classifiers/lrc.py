"""Linear regression classification (Naseem, Togneri and Bennamoun, 2010)."""

from dataclasses import dataclass

from srcli.classifiers.base import RowClassifier, RowMethod
from srcli.classifiers.dictionary import Dictionary
from srcli.classifiers.ns import spanning_rows, subspace_classifier
from srcli.datasets.labelled import LabelledImages
from srcli.errors import NotApplicableError


@dataclass(frozen=True)
class LinearRegression(RowMethod):
    """Least squares on each class's images: nearest subspace, with the whole span."""

    name = "lrc"
    default_features = "pixels"
    batch = 256

    def memory(self, gallery: LabelledImages, dimension: int) -> int:
        # The spans, in float64 and in float32.
        return 12 * len(gallery) * dimension

    def fit_rows(self, dictionary: Dictionary) -> RowClassifier:
        spans = spanning_rows(dictionary, dictionary.dimension)
        if max(map(len, spans)) == dictionary.dimension:
            raise NotApplicableError(
                f"one identity's images span all {dictionary.dimension} feature dimensions, so "
                "lrc would fit every probe to it; use more dimensions, or --method ns"
            )
        return subspace_classifier(dictionary, spans)
