"""The network that embeds whole photographs of things: the default, or one from models.toml."""

import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from srcli.arrays import Floats, unit_rows
from srcli.vision.geometry import Size
from srcli.vision.hub import HubFile
from srcli.vision.models import (
    Feeding,
    downloading,
    file_named,
    fingerprint,
    manifest_in,
    network,
    shared,
)
from srcli.vision.networks import Network, NetworkFile

# Pictures are kept at this size, which is also what most networks take.
PICTURE = Size(224, 224)

DINOV2 = HubFile(
    "facebook/dinov2-small",
    "model.safetensors",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
# It is fed as its publisher does it, on a scale to 255.
_MANIFEST = f"""\
[objects]
file = "{DINOV2.name}"
channels = "rgb"
mean = [123.675, 116.28, 103.53]
scale = [58.395, 57.12, 57.375]
threshold = 0.8"""
_FORM = (
    '[objects] needs file, channels ("rgb" or "bgr"), mean and scale (three numbers each) and '
    f'threshold (between 0 and 1), and may have size, such as "{PICTURE}"'
)


@dataclass(frozen=True)
class ObjectModel:
    embedder: Network
    feeding: Feeding
    size: Size
    # The cosine that pictures of two things seldom reach, and two of one thing often do.
    threshold: float

    @classmethod
    def find(cls, folder: Path | None = None) -> "ObjectModel":
        """That of `folder`, or of the one that SRCLI_MODELS names, or else the hub's."""
        with manifest_in(folder, _FORM) as (tables, home):
            file: NetworkFile = DINOV2
            if home and "objects" in tables:
                file = file_named(table := tables["objects"], home)
            else:
                table = tomllib.loads(_MANIFEST)["objects"]
            feeding, threshold = Feeding.of(table), float(table["threshold"])
            size = Size.parse(str(table.get("size", PICTURE)))
            if not 0 < threshold < 1:
                raise ValueError("a value is out of range")
        rewrite = "transformer" if file.name.endswith(".safetensors") else "embedder"
        embedder = network(file, rewrite, f"an embedder of {size} pictures", "objects")
        model: ObjectModel = shared(cls(embedder, feeding, size, threshold))
        return model

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(f"{self.embedder.sha256} {self.feeding} {self.size} {self.threshold}")

    def check(self) -> None:
        """Fetch and load the network, unless that was done before."""
        with downloading(str(DINOV2), _MANIFEST):
            self.embedder.load()

    def embed(self, picture: Image.Image) -> Floats:
        """A unit row for an RGB picture."""
        pixels = np.asarray(picture.resize(self.size, Image.Resampling.BICUBIC))
        values = self.embedder.run(self.feeding.planes(pixels))[0]
        # A transformer may give all its tokens, and a convolutional network its maps.
        row = values[0, 0] if values.ndim == 3 else values[0].reshape(len(values[0]), -1).mean(1)
        return unit_rows(row.astype(np.float32))
