"""The networks that users get by default, and the folder with models.toml that names others."""

import hashlib
import math
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from srcli.arrays import Floats, unit_rows
from srcli.errors import SrcliError
from srcli.vision.hub import DownloadError, HubFile
from srcli.vision.networks import MANIFEST, Network, NetworkFile

VARIABLE = "SRCLI_MODELS"
FACE_SIDE = 112

YUNET = HubFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
SFACE = HubFile(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec.onnx",
    "3d7082438a6e4551e840c9b2bb60b71e8da4b524",
    "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
)
# The default pair, as OpenCV feeds and judges it.
_FACE_MANIFEST = f"""\
[detector]
file = "{YUNET.name}"
[embedder]
file = "{SFACE.name}"
channels = "rgb"
mean = [0, 0, 0]
scale = [1, 1, 1]
threshold = 0.363"""
_FACE_FORM = (
    '[detector] needs file, and [embedder] needs file, channels ("rgb" or "bgr"), mean and scale '
    "(three numbers each) and threshold (between 0 and 1)"
)
_YUNET_MAPS = [f"{kind}_{step}" for step in (8, 16, 32) for kind in ("cls", "obj", "bbox", "kps")]


@dataclass(frozen=True)
class Feeding:
    """How 8-bit RGB becomes a network's input: `mean` is taken off, and `scale` divides."""

    channels: str
    mean: tuple[float, ...]
    scale: tuple[float, ...]

    @classmethod
    def of(cls, table: Mapping[str, Any]) -> Self:
        mean, scale = (
            tuple(np.broadcast_to(np.array(table[key], float), 3).tolist())
            for key in ("mean", "scale")
        )
        channels = str(table["channels"]).lower()
        if not (
            all(map(math.isfinite, mean + scale)) and all(scale) and channels in ("rgb", "bgr")
        ):
            raise ValueError("a value is out of range")
        return cls(channels, mean, scale)

    def __str__(self) -> str:
        return f"{self.channels} {self.mean} {self.scale}"

    def planes(self, picture: NDArray[np.uint8]) -> Floats:
        """A batch of one picture, with its channels first."""
        planes = picture.transpose(2, 0, 1)[None, :: 1 if self.channels == "rgb" else -1]
        mean, scale = np.array([self.mean, self.scale], np.float32)[..., None, None]
        values: Floats = (planes.astype(np.float32, order="C") - mean) / scale
        return values


@dataclass(frozen=True)
class Models:
    """A YuNet detector and an embedder of faces."""

    detector: Network
    embedder: Network
    feeding: Feeding
    # The cosine that about one pair of strangers in 1,000 reaches.
    threshold: float

    @classmethod
    def find(cls, folder: Path | None = None) -> "Models":
        """Those in `folder`, or else in the one that SRCLI_MODELS names, or else the hub's."""
        with manifest_in(folder, _FACE_FORM) as (tables, home):
            # A folder may be for objects alone.
            if home is None or tables.keys() == {"objects"}:
                tables, files = tomllib.loads(_FACE_MANIFEST), list[NetworkFile]([YUNET, SFACE])
            else:
                files = [file_named(tables[name], home) for name in ("detector", "embedder")]
            feeding, threshold = Feeding.of(tables["embedder"]), tables["embedder"]["threshold"]
            if not 0 < float(threshold) < 1:
                raise ValueError("a value is out of range")
        detector = network(files[0], "detector", "a YuNet detector", "faces")
        embedder = network(files[1], "embedder", "an embedder of 112x112 faces", "faces")
        models: Models = shared(cls(detector, embedder, feeding, float(threshold)))
        return models

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(f"{self.embedder.sha256} {self.feeding} {self.threshold}")

    def check(self) -> int:
        """Fetch and try both networks, unless that was done before. Returns `length`."""
        with downloading(f"{YUNET} and {SFACE}", _FACE_MANIFEST):
            return self.length

    @cached_property
    def length(self) -> int:
        """The number of values in an embedding."""
        self.detect(np.zeros((32, 64, 3), np.uint8))
        return self.embed([np.zeros((FACE_SIDE, FACE_SIDE, 3), np.uint8)]).size

    def detect(self, picture: NDArray[np.uint8]) -> list[Floats]:
        """YuNet's twelve maps for an RGB picture, which is padded to multiples of 32."""
        height, width, _ = picture.shape
        planes = np.zeros((1, 3, height + -height % 32, width + -width % 32), np.float32)
        planes[0, ::-1, :height, :width] = picture.transpose(2, 0, 1)
        return self.detector.run(planes, _YUNET_MAPS)

    def embed(self, faces: Iterable[NDArray[np.uint8]]) -> Floats:
        """A unit row for each aligned RGB face."""
        # One at a time is no slower, and SFace's file allows nothing else.
        rows = [self.embedder.run(self.feeding.planes(face))[0].ravel() for face in faces]
        return unit_rows(np.array(rows, np.float32))


@contextmanager
def manifest_in(folder: Path | None, form: str) -> Iterator[tuple[dict[str, Any], Path | None]]:
    """The tables of a folder's models.toml, and that folder; none if no folder is named.

    A missing key or a bad value in the block becomes an error that says what `form` is wanted.
    """
    named = folder or os.environ.get(VARIABLE)
    path = Path(named or "") / MANIFEST
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig")) if named else {}
        yield tables, path.parent.absolute() if named else None
    except OSError as error:
        raise SrcliError(
            f"{path}: {str(error.strerror).lower()}",
            f"`models` or {VARIABLE} must name a folder with the networks' files and {MANIFEST}",
        ) from None
    except KeyError as error:
        raise SrcliError(f"{path}: {error} is missing", form) from None
    except (TypeError, ValueError) as error:
        raise SrcliError(f"{path}: {error}", form) from None


def file_named(table: Mapping[str, Any], home: Path) -> Path:
    file: Path = home / table["file"]
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):
        raise SrcliError(f"{home / MANIFEST} names {file}, which is not a file that can be read")
    return file


def network(file: NetworkFile, rewrite: str, role: str, extra: str) -> Network:
    stamp = file.stat().st_mtime_ns if isinstance(file, Path) else 0
    return Network(file, rewrite, role, extra, stamp)


@contextmanager
def downloading(files: str, manifest: str) -> Iterator[None]:
    """Give a download that fails in the block its remedy, with the manifest as a note."""
    try:
        yield
    except DownloadError as error:
        failure = SrcliError(
            error.cause,
            f"get {files} on the Hugging Face hub, put that in a folder with the following "
            f"{MANIFEST}, and give the folder as `models`",
        )
        failure.add_note(manifest)
        raise failure from error


@lru_cache(maxsize=4)
def shared(models: Any) -> Any:
    """The first of equal ones, with the networks that it has loaded."""
    return models


def fingerprint(weights_and_settings: str) -> str:
    return hashlib.sha256(weights_and_settings.encode()).hexdigest()[:16]
