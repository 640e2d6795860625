"""Write an image file without loss."""

import io
import os
import threading
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray
from PIL import Image

from srcli.errors import SrcliError


class _Format(NamedTuple):
    """A format by Pillow's name for it, and the modes of pixel that it holds exactly."""

    name: str
    modes: tuple[str, ...]


_PNG = _Format("PNG", ("L", "LA", "RGB", "RGBA", "I;16"))
_NETPBM = _Format("PPM", ("L", "RGB", "I;16"))
_TIFF = _Format("TIFF", (*_PNG.modes, "F"))
LOSSLESS = {
    ".png": _PNG,
    ".pgm": _NETPBM,
    ".ppm": _NETPBM,
    ".pnm": _NETPBM,
    ".bmp": _Format("BMP", ("L", "RGB")),
    ".tif": _TIFF,
    ".tiff": _TIFF,
}


def write_image(path: Path, pixels: NDArray[Any]) -> None:
    """Write in the lossless format of the path's ending, into a folder that exists.

    The file appears whole or not at all, and takes the place of a link rather than following it.
    """
    content = _encode(path, pixels)
    partial = path.with_name(f".srcli-{os.getpid()}-{threading.get_ident()}.part")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    except BaseException as error:
        partial.unlink(missing_ok=True)
        if isinstance(error, OSError):
            error.filename = path
        raise


def _encode(path: Path, pixels: NDArray[Any]) -> bytes:
    image, target = Image.fromarray(pixels), LOSSLESS[path.suffix.lower()]
    if image.mode not in target.modes:
        raise SrcliError(
            f"{path}: a {path.suffix} file cannot hold this image's colour and depth; "
            "write it to a .tif file"
        )
    content = io.BytesIO()
    # PNG's higher levels take several times as long, and gain little on photographs and noise.
    image.save(content, target.name, compress_level=1)
    return content.getvalue()
