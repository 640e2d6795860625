"""The recognition methods: fitted on a gallery, they match batches of probes."""

from srcli.classifiers.auto.crops import GradientVoting
from srcli.classifiers.base import Classifier
from srcli.classifiers.crc import CRC
from srcli.classifiers.fddl import FDDL
from srcli.classifiers.lc_ksvd import LCKSVD
from srcli.classifiers.lda_on_k import LDAonK
from srcli.classifiers.nearest import LRC, NFL, NN, NS
from srcli.classifiers.rrc import RRC
from srcli.classifiers.src import ESRC, SRC, RobustSRC
from srcli.classifiers.tsr import NSR, TSR
from srcli.errors import SrcliError, unknown
from srcli.specs import Spec, configure

DEFAULT_METHOD = "auto"
METHODS: dict[str, type[Classifier]] = {
    method.name: method
    for method in (
        *(GradientVoting, SRC, RobustSRC, TSR, CRC, ESRC, RRC),
        *(NN, NS, LRC, NFL, NSR, LDAonK, LCKSVD, FDDL),
    )
}


def parse_method(text: str, auto: type[Classifier] = GradientVoting) -> Classifier:
    """Read `NAME[:key=value...]`. `auto` is the class that this name stands for."""
    spec = Spec.parse(text)
    if spec.name not in METHODS:
        raise unknown("method", spec.name, METHODS)
    if spec.value is not None:
        raise SrcliError(f"in '{text}', write '{spec.value}' as key=value")
    return configure(auto if spec.name == DEFAULT_METHOD else METHODS[spec.name], spec)
