"""What a block shows: a texture that we generate, or the user's own picture."""

import functools

import numpy as np

from srcli.arrays import Floats
from srcli.corruption.levels import Pixels, to_shades

_SHEET_SIDE = 384
_LARGEST_PATCH = 192
_LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)


class Occluder:
    """A picture to be stretched over blocks."""

    def __init__(self, picture: Pixels) -> None:
        self.shades = to_shades(picture)


# Most runs ask for one shape, and the occluder may be far larger than the images.
@functools.lru_cache(maxsize=8)
def fitted(occluder: Occluder, height: int, width: int, channels: int) -> Floats:
    """The whole occluder at this size, in grey where there is one channel."""
    shades = _stretch(occluder.shades, height, width)
    return shades @ _LUMA if shades.shape[2] > channels else shades


def texture(height: int, width: int, rng: np.random.Generator) -> Floats:
    """A random patch of the texture, (height, width, 1), from black to white."""
    zoom = max(1, max(height, width) / _LARGEST_PATCH)
    rows, columns = max(1, round(height / zoom)), max(1, round(width / zoom))
    top, left = rng.integers(_SHEET_SIDE - _LARGEST_PATCH, size=2)
    patch = _stretch(_sheet()[top : top + rows, left : left + columns, None], height, width)
    spread = np.ptp(patch)
    return (patch - patch.min()) / spread if spread else np.full_like(patch, 0.5)


@functools.cache
def _sheet() -> Floats:
    """Like a photograph: regions of every size with sharp edges, and grain within them."""
    rng = np.random.default_rng(0)
    regions = sum(np.tanh(12 * _clouds(falloff, rng)) for falloff in (1.6, 1.6, 2))
    sheet: Floats = (0.5 * regions + _clouds(1, rng)).astype(np.float32)
    return sheet


def _clouds(falloff: float, rng: np.random.Generator) -> Floats:
    """Noise of unit spread whose amplitude is frequency^-falloff; in photographs, about 1."""
    frequency = np.hypot(np.fft.fftfreq(_SHEET_SIDE)[:, None], np.fft.rfftfreq(_SHEET_SIDE))
    # Waves much longer than a patch would only change its brightness.
    amplitude = np.maximum(frequency, 3 / _LARGEST_PATCH) ** -falloff
    clouds: Floats = np.fft.irfft2(amplitude * np.exp(2j * np.pi * rng.random(amplitude.shape)))
    return clouds / clouds.std()


def _stretch(shades: Floats, height: int, width: int) -> Floats:
    if shades.shape[:2] == (height, width):
        return shades
    from PIL import Image

    planes = (Image.fromarray(plane) for plane in np.moveaxis(shades, 2, 0))
    return np.dstack([plane.resize((width, height), Image.Resampling.BILINEAR) for plane in planes])
