"""What a block shows: a texture that we generate, or the user's own picture."""

import functools
import math

import numpy as np

from srcli.arrays import Floats
from srcli.corruption.levels import Pixels, to_shades
from srcli.corruption.resampling import stretch

_SHEET_SIDE = 384
_PATCH_SIDE = 96
_LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)


class Occluder:
    """A picture to be stretched over blocks."""

    def __init__(self, picture: Pixels) -> None:
        self.shades = to_shades(picture)


# Most runs ask for one shape, and the occluder may be far larger than the images.
@functools.lru_cache(maxsize=8)
def fitted(occluder: Occluder, height: int, width: int, channels: int) -> Floats:
    """The whole occluder at this size, in grey where there is one channel."""
    shades = stretch(occluder.shades, height, width)
    return shades @ _LUMA if shades.shape[2] > channels else shades


def texture(height: int, width: int, rng: np.random.Generator) -> Floats:
    """A random part of the texture scaled to (height, width, 1), from black to white."""
    rows, columns = (math.ceil(_PATCH_SIDE * side / max(height, width)) for side in (height, width))
    top, left = rng.integers(_SHEET_SIDE - _PATCH_SIDE, size=2)
    patch = stretch(_sheet()[top : top + rows, left : left + columns, None], height, width)
    spread = np.ptp(patch)
    return (patch - patch.min()) / spread if spread else np.full_like(patch, 0.5)


@functools.cache
def _sheet() -> Floats:
    """Like a photograph: overlapping regions of every size with sharp edges, shading and grain."""
    rng = np.random.default_rng(0)
    regions = sum(np.tanh(12 * _clouds(falloff, rng)) for falloff in (1.7, 2.2, 2.7))
    sheet: Floats = (regions + 0.8 * _clouds(0.9, rng)).astype(np.float32)
    return sheet


def _clouds(falloff: float, rng: np.random.Generator) -> Floats:
    """Noise of unit spread whose amplitude is frequency^-falloff; in photographs, about 1."""
    frequency = np.hypot(np.fft.fftfreq(_SHEET_SIDE)[:, None], np.fft.rfftfreq(_SHEET_SIDE))
    # Waves longer than a patch would only change its brightness.
    amplitude = np.maximum(frequency, 1.5 / _PATCH_SIDE) ** -falloff
    waves = np.fft.irfft2(amplitude * np.exp(2j * np.pi * rng.random(amplitude.shape)))
    clouds: Floats = waves / waves.std()
    return clouds
