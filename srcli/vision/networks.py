"""Run an ONNX network. Each is rewritten once, for speed, and kept so in the user's cache."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeAlias

from srcli.arrays import Floats
from srcli.cache import cached
from srcli.errors import SrcliError, missing_extra
from srcli.vision.hub import HubFile, fetched, sha256_of

NetworkFile: TypeAlias = Path | HubFile

MANIFEST = "models.toml"
# Raise it with any change to `graphs`, so that older files are not used.
_REVISION = 1
_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"
_loading = threading.Lock()


@dataclass(frozen=True)
class Network:
    """It is fetched and loaded when it is first run. Threads may then run it at once."""

    file: NetworkFile
    # The function of `srcli.vision.graphs` that makes a graph of the file.
    rewrite: str
    # What it should be, for messages, and the extra that brings its libraries.
    role: str = field(compare=False)
    extra: str = field(compare=False)
    # When the file was written, so that one that is replaced is another network.
    stamp: int = 0

    @cached_property
    def sha256(self) -> str:
        return self.file.sha256 if isinstance(self.file, HubFile) else sha256_of(self.file)

    def load(self) -> Any:
        """Its session of ONNX Runtime."""
        with self._blamed(), _loading:
            return self._session

    def run(self, values: Floats, outputs: Sequence[str] | None = None) -> list[Floats]:
        session = self.load()
        with self._blamed():
            results: list[Floats] = session.run(outputs, {session.get_inputs()[0].name: values})
        return results

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except (SrcliError, MemoryError):
            raise
        # The errors of ONNX and its runtime share no narrower base.
        except Exception as error:
            cause = " ".join(str(error).split())
            raise SrcliError(
                f"{self.file} does not run as {self.role}", f"check {MANIFEST} ({cause})"
            ) from None

    @cached_property
    def _session(self) -> Any:
        if not all(map(find_spec, ["huggingface_hub", "onnx", "onnxruntime"])):
            raise missing_extra(f"recognising {self.extra} in photographs", self.extra)
        onnxruntime = _runtime()
        options = onnxruntime.SessionOptions()
        # Threads take a photograph each, which keeps them far busier than sharing one's layers.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        graph = cached(f"{self.sha256[:32]}-{self.rewrite}-{_REVISION}.onnx", self._rewritten)
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def _rewritten(self) -> bytes:
        # Importing onnx takes longer than a whole command otherwise does.
        from srcli.vision import graphs

        path = fetched(self.file) if isinstance(self.file, HubFile) else self.file
        graph: bytes = getattr(graphs, self.rewrite)(path).SerializeToString()
        return graph


def _runtime() -> Any:
    """ONNX Runtime, which reports to its makers unless it is told not to before it starts."""
    unset = _NO_TELEMETRY not in os.environ
    os.environ.setdefault(_NO_TELEMETRY, "1")
    try:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
    finally:
        if unset:
            del os.environ[_NO_TELEMETRY]
    return onnxruntime
