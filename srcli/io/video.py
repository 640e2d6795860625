"""A few frames a second of a video file, upright, through imageio's FFmpeg."""

import logging
import math
import os
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from srcli.errors import SrcliError, UnreadableError, missing_extra

FRAMES_A_SECOND = 3
_UNKNOWN_SECONDS = 3600
# FFmpeg would also follow a playlist that is named like a video, to other files and to hosts.
_INPUT = "-protocol_whitelist file -format_whitelist mov,matroska,avi,asf,mpeg,mpegts,flv,ogg"
# Each frame is the one on show at its time, with square pixels.
_OUTPUT = f"-vf fps={FRAMES_A_SECOND}:round=up:eof_action=pass,scale=iw*sar:ih"


class Frame(NamedTuple):
    pixels: NDArray[np.uint8]
    time: float
    # How many frames the file is expected to give.
    among: int


def read_frames(path: Path) -> Iterator[Frame]:
    """The frames as they are decoded. A file that breaks off raises its error after them."""
    if find_spec("imageio_ffmpeg") is None:
        raise UnreadableError(path, missing_extra("a video", "video"))
    import imageio.v3 as iio

    if not os.access(path, os.R_OK):
        raise UnreadableError(path, SrcliError("no such file, or none that can be read"))
    count = 0
    options = {"input_params": _INPUT.split(), "output_params": _OUTPUT.split()}
    # It remarks on every turned video, and on every one that is left unfinished.
    logger, silence = logging.getLogger("imageio_ffmpeg"), logging.NullHandler()
    logger.addHandler(silence)
    try:
        plugin = iio.imopen(
            path.absolute(), "r", plugin="FFMPEG", extension=".mp4", legacy_mode=True
        )
        with plugin, plugin.legacy_get_reader(**options) as video:
            seconds = video.get_meta_data()["duration"]
            expected = math.ceil(FRAMES_A_SECOND * (seconds or _UNKNOWN_SECONDS))
            for count, pixels in enumerate(video.iter_data(), 1):
                yield Frame(pixels, (count - 1) / FRAMES_A_SECOND, max(expected, count))
    # The plugin passes on whatever it meets in FFmpeg's report.
    except Exception as error:
        raise UnreadableError(path, SrcliError("file is damaged, or is not a video")) from error
    finally:
        logger.removeHandler(silence)
    # The sound may run on after the last picture, but not for most of the file.
    if not count or count / FRAMES_A_SECOND < 0.8 * seconds - 1:
        ends = f"its pictures end at {count / FRAMES_A_SECOND:.0f} of {seconds:.0f} seconds"
        raise UnreadableError(path, SrcliError(f"file is damaged or cut short: {ends}"))
