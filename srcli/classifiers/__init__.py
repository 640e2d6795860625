"""The recognition methods: fitted on a gallery, they match batches of probes."""

from dataclasses import fields

from srcli.classifiers.auto.crops import GradientVoting
from srcli.classifiers.auto.faces import WhitenedEmbeddings
from srcli.classifiers.auto.vectors import NearestCones
from srcli.classifiers.base import Classifier
from srcli.classifiers.crc import CRC
from srcli.classifiers.lda_on_k import LDAonK
from srcli.classifiers.nearest import LRC, NFL, NN, NS
from srcli.classifiers.rrc import RRC
from srcli.classifiers.src import ESRC, SRC, RobustSRC
from srcli.classifiers.tsr import NSR, TSR
from srcli.errors import SrcliError, unknown
from srcli.samples import Kind
from srcli.specs import Spec, configure

DEFAULT_METHOD = "auto"
# What `auto` means, for each kind of gallery.
_AUTO: dict[Kind, type[Classifier]] = {
    "images": GradientVoting,
    "faces": WhitenedEmbeddings,
    "vectors": NearestCones,
}
METHODS: dict[str, type[Classifier]] = {
    method.name: method
    for method in (
        *(GradientVoting, SRC, RobustSRC, TSR, CRC, ESRC, RRC),
        *(NN, NS, LRC, NFL, NSR, LDAonK),
    )
}


def parse_method(text: str, kind: Kind = "images") -> Classifier:
    """Read `NAME[:key=value...]`, for a gallery of this kind."""
    spec = Spec.parse(text)
    if spec.name not in METHODS:
        raise unknown("method", spec.name, METHODS)
    if spec.value is not None:
        raise SrcliError(f"in '{text}', write '{spec.value}' as key=value")
    if spec.name != DEFAULT_METHOD:
        return configure(METHODS[spec.name], spec)
    for option in spec.options:
        takers = [other for other in _AUTO if option in _options(_AUTO[other])]
        if takers and kind not in takers:
            raise SrcliError(
                f"auto:{option} is for {' and '.join(takers)}, not {kind}; leave it out"
            )
    return configure(_AUTO[kind], spec)


def _options(method: type[Classifier]) -> list[str]:
    return [field.name for field in fields(method)]
