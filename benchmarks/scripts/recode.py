"""The floor under reading and writing: decode a folder's images, and with DEST, encode them."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

source, *destination = map(Path, sys.argv[1:])
for path in sorted(source.glob("*/*")):
    pixels = np.asarray(Image.open(path))
    for folder in destination:
        copy = folder / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(copy, compress_level=1)
