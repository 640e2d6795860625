"""The two face networks: where their files come from, and running them with ONNX Runtime."""

import hashlib
import io
import math
import os
import threading
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from srcli import reporting
from srcli.arrays import Floats, unit_rows
from srcli.errors import SrcliError, missing_extra

VARIABLE = "SRCLI_MODELS"
MANIFEST = "models.toml"
FACE_SIDE = 112


class HubFile(NamedTuple):
    """A file on the Hugging Face hub, pinned."""

    repository: str
    name: str
    revision: str
    sha256: str


File: TypeAlias = Path | HubFile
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


@dataclass(frozen=True)
class Models:
    """A YuNet detector and an embedder. The defaults are how OpenCV feeds and judges SFace.

    No network is fetched or loaded before it is first run.
    """

    detector: File
    embedder: File
    channels: str = "rgb"
    mean: tuple[float, ...] = (0.0, 0.0, 0.0)
    scale: tuple[float, ...] = (1.0, 1.0, 1.0)
    # The cosine that about one pair of strangers in 1,000 reaches.
    threshold: float = 0.363
    # When the files were written, so that one that is replaced is loaded again.
    stamp: tuple[int, ...] = ()

    @classmethod
    def find(cls, folder: str | os.PathLike[str] | None = None) -> "Models":
        """Those in `folder`, or else in the one that SRCLI_MODELS names, or else the hub's."""
        folder = folder or os.environ.get(VARIABLE)
        return _shared(_from_manifest(Path(folder) / MANIFEST) if folder else cls(YUNET, SFACE))

    @cached_property
    def fingerprint(self) -> str:
        """Equal exactly where the embedder's weights and settings are."""
        file = self.embedder
        weights = file.sha256 if isinstance(file, HubFile) else _sha256(file)
        recipe = f"{weights} {self.channels} {self.mean} {self.scale} {self.threshold}"
        return hashlib.sha256(recipe.encode()).hexdigest()[:16]

    def check(self) -> int:
        """Fetch and try both networks, unless that was done before. Returns `length`."""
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
        return self._run(self.detector, planes, _YUNET_MAPS)

    def embed(self, faces: Iterable[NDArray[np.uint8]]) -> Floats:
        """A unit row for each aligned RGB face."""
        # One at a time is no slower, and SFace's file allows nothing else.
        rows = [self._run(self.embedder, self.network_input(face))[0].ravel() for face in faces]
        return unit_rows(np.array(rows, np.float32))

    def network_input(self, face: NDArray[np.uint8]) -> Floats:
        planes = face.transpose(2, 0, 1)[None, :: 1 if self.channels == "rgb" else -1]
        mean, scale = np.array([self.mean, self.scale], np.float32)[..., None, None]
        values: Floats = (planes.astype(np.float32, order="C") - mean) / scale
        return values

    def _run(self, file: File, planes: Floats, outputs: list[str] | None = None) -> list[Floats]:
        try:
            with _loading:
                session, name = _session(file, self.stamp, any_size=outputs is not None)
            results: list[Floats] = session.run(outputs, {name: planes})
        except (SrcliError, MemoryError):
            raise
        # ONNX Runtime's errors share no narrower base.
        except Exception as error:
            role = "a YuNet detector" if outputs else "an embedder of 112x112 faces"
            cause = " ".join(str(error).split())
            raise SrcliError(
                f"{file} does not run as {role}", f"check {MANIFEST} ({cause})"
            ) from None
        return results


@lru_cache(maxsize=4)
def _shared(models: Models) -> Models:
    """The first of equal ones, with all that it has worked out."""
    return models


def _from_manifest(path: Path) -> Models:
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"))
        detector, embedder = tables["detector"], tables["embedder"]
        files = [path.parent.absolute() / table["file"] for table in (detector, embedder)]
        models = Models(
            files[0],
            files[1],
            str(embedder["channels"]).lower(),
            tuple(np.broadcast_to(np.array(embedder["mean"], float), 3).tolist()),
            tuple(np.broadcast_to(np.array(embedder["scale"], float), 3).tolist()),
            float(embedder["threshold"]),
        )
    except OSError as error:
        raise SrcliError(
            f"{path}: {str(error.strerror).lower()}",
            f"`models` or {VARIABLE} must name a folder with two ONNX files and {MANIFEST}",
        ) from None
    except KeyError as error:
        raise SrcliError(f"{path}: {error} is missing", f"{_MANIFEST_FORM}") from None
    except (TypeError, ValueError) as error:
        raise SrcliError(f"{path}: {error}", f"{_MANIFEST_FORM}") from None
    finite = all(map(math.isfinite, models.mean + models.scale)) and all(models.scale)
    if not (finite and models.channels in ("rgb", "bgr") and 0 < models.threshold < 1):
        raise SrcliError(f"{path}: a value is out of range", f"{_MANIFEST_FORM}")
    for file in files:
        if not (os.path.isfile(file) and os.access(file, os.R_OK)):
            raise SrcliError(f"{path} names {file}, which is not a file that can be read")
    return replace(models, stamp=tuple(file.stat().st_mtime_ns for file in files))


_MANIFEST_FORM = (
    '[detector] needs file, and [embedder] needs file, channels ("rgb" or "bgr"), mean and scale '
    "(three numbers each) and threshold (between 0 and 1)"
)


def _sha256(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fetched(file: HubFile) -> Path:
    """The file in the hub's cache. The network is used only if it is not there."""
    try:
        from huggingface_hub.constants import HF_HUB_CACHE
    except ImportError:
        raise missing_extra("recognising faces in photographs", "faces") from None
    # The cache's documented layout. Asking the client would add 0.3 s of imports to every command.
    folder = f"models--{file.repository.replace('/', '--')}"
    path = Path(HF_HUB_CACHE, folder, "snapshots", file.revision, file.name)
    path = path if path.is_file() else Path(_download(file))
    if _sha256(path) != file.sha256:
        raise SrcliError(f"{path} has the wrong SHA-256", f"delete {path.resolve()} and try again")
    return path


def _download(file: HubFile) -> str:
    from unittest.mock import patch

    from huggingface_hub import constants, hf_hub_download
    from tqdm import tqdm

    reporting.notice(f"downloading {file.name} from {file.repository} on the Hugging Face hub")
    # With its telemetry on, the client asks for more than the file.
    discreet = patch.object(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    with discreet, reporting.progress(f"Downloading {file.name}", 100) as advance:

        class Bar(tqdm):  # type: ignore[misc]
            """Passes the client's progress on, in percent, and draws nothing."""

            def __init__(self, *_: Any, total: int | None = None, **__: Any) -> None:
                super().__init__(total=total, file=io.StringIO())

            def update(self, n: int = 1) -> None:
                before, self.n = self.n, self.n + n  # type: ignore[has-type]
                if self.total:
                    advance(int(100 * self.n // self.total - 100 * before // self.total))

        try:
            return hf_hub_download(
                file.repository, file.name, revision=file.revision, token=False, tqdm_class=Bar
            )
        # The client passes on the errors of its HTTP library, its file system and its own.
        except Exception as error:
            wanted = " and ".join(f"{each.name} from {each.repository}" for each in (YUNET, SFACE))
            raise SrcliError(
                f"could not download {file.name} ({type(error).__name__})",
                f"get {wanted} on the Hugging Face hub, put them in a folder with the {MANIFEST} "
                "that docs/photographs.md shows, and give it as `models`",
            ) from error


_YUNET_MAPS = [f"{kind}_{step}" for step in (8, 16, 32) for kind in ("cls", "obj", "bbox", "kps")]
_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"
_loading = threading.Lock()


@lru_cache(maxsize=4)
def _session(file: File, _stamp: object, any_size: bool) -> tuple[Any, str]:
    onnxruntime = _runtime()
    network = (_fetched(file) if isinstance(file, HubFile) else file).read_bytes()
    options = onnxruntime.SessionOptions()
    # Threads take a photograph each, which keeps them far busier than sharing one network's layers.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(
        _of_any_size(network) if any_size else network, options, ["CPUExecutionProvider"]
    )
    return session, session.get_inputs()[0].name


def _runtime() -> Any:
    """ONNX Runtime, which reports to its makers unless it is told not to before it starts."""
    unset = _NO_TELEMETRY not in os.environ
    os.environ.setdefault(_NO_TELEMETRY, "1")
    try:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
    except ImportError:
        raise missing_extra("recognising faces in photographs", "faces") from None
    finally:
        if unset:
            del os.environ[_NO_TELEMETRY]
    return onnxruntime


# What to do with the fields of an ONNX file, by their numbers in onnx.proto: go inside, or replace.
# Of the model's graph (7), the shapes of inner values (13) and of outputs (12) are dropped, and
# that of the input (11) becomes [1, 3, "h", "w"].
_ANY_SIZE = b"\x12\x12\n\x02\x08\x01\n\x02\x08\x03\n\x03\x12\x01h\n\x03\x12\x01w"
_EDITS = {7: {11: {2: {1: {2: _ANY_SIZE}}}, 12: {2: {1: {2: b""}}}, 13: b""}}


def _of_any_size(message: bytes, edits: dict[int, Any] = _EDITS) -> bytes:
    """YuNet works at any multiple of 32, but its file declares 640x640, and that is enforced.

    The onnx package could make this edit, but importing it takes longer than a whole `identify`.
    """
    parts = []
    for number, whole, content in _fields(message):
        edit = edits.get(number, whole)
        if isinstance(edit, dict):
            inner = _of_any_size(content, edit)
            # A number may be padded to five bytes of seven bits.
            length = bytes(len(inner) >> 7 * i & 127 | 128 * (i < 4) for i in range(5))
            edit = bytes([number << 3 | 2]) + length + inner
        parts.append(edit)
    return b"".join(parts)


def _fields(message: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """The number, bytes and content of each field of a protocol buffer of integers and strings."""
    stream = io.BytesIO(message)

    def integer() -> int:
        [byte] = stream.read(1)
        return byte if byte < 128 else byte - 128 + (integer() << 7)

    while (start := stream.tell()) < len(message):
        key, value = integer(), integer()
        content = stream.read(value) if key & 7 == 2 else b""
        yield key >> 3, message[start : stream.tell()], content
