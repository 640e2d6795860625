"""Every recognition method, by name."""

from srcli.classifiers.auto.method import Auto
from srcli.classifiers.base import Method
from srcli.classifiers.lda_on_k import LdaOnK
from srcli.classifiers.lrc import LinearRegression
from srcli.classifiers.nfl import NearestFeatureLine
from srcli.classifiers.nn import NearestNeighbour
from srcli.classifiers.ns import NearestSubspace
from srcli.classifiers.nsr import NonNegative
from srcli.classifiers.robust_src import RobustSparseRepresentation
from srcli.classifiers.src import SparseRepresentation
from srcli.classifiers.tsr import TwoStage
from srcli.errors import SrcliError, unknown
from srcli.specs import Spec, configure

_KINDS: tuple[type[Method], ...] = (
    Auto,
    SparseRepresentation,
    RobustSparseRepresentation,
    TwoStage,
    NearestNeighbour,
    NearestSubspace,
    LinearRegression,
    NearestFeatureLine,
    NonNegative,
    LdaOnK,
)
METHODS = {kind.name: kind for kind in _KINDS}
DEFAULT_METHOD = "auto"


def parse_method(text: str) -> Method:
    """Read `NAME[:key=value...]`."""
    spec = Spec.parse(text)
    if spec.name not in METHODS:
        raise unknown("method", spec.name, METHODS)
    if spec.value is not None:
        raise SrcliError(f"in '{text}', write '{spec.value}' as key=value")
    return configure(METHODS[spec.name], spec)
