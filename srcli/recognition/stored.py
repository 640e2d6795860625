"""Strangers' scores as a gallery stores them: valid only for the code that made them."""

import numpy as np

from srcli.classifiers.base import Method
from srcli.decision.calibration import Strangers
from srcli.gallery.contents import Fitted


def packed(strangers: Strangers, method: Method, image_count: int) -> Fitted:
    return Fitted({**strangers._asdict(), "revision": np.array([method.revision])}, image_count)


def unpacked(fitted: Fitted | None, method: Method) -> Strangers | None:
    """The scores, unless there are none or another revision of the method gave them."""
    if fitted is None or not np.array_equal(fitted.arrays.get("revision", []), [method.revision]):
        return None
    return Strangers(fitted.arrays["scores"], fitted.arrays["identities"])
