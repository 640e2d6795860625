"""SRC on Pillow and SPAMS, with random features: `train MODEL FOLDER WxH`, or `predict ...`."""

import sys
from pathlib import Path

import numpy as np
import spams
from PIL import Image

verb, model_file, folder, size = sys.argv[1:]
shape = tuple(map(int, size.split("x")))
paths = sorted(Path(folder).glob("*/*.pgm"))
images = [np.asarray(Image.open(path).resize(shape, Image.Resampling.BOX)) for path in paths]
pixels = np.array(images, np.float32).reshape(len(paths), -1)


def describe(basis):
    rows = (pixels @ basis).astype(np.float64)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


if verb == "train":
    basis = np.random.default_rng(0).standard_normal((pixels.shape[1], 504), np.float32)
    np.savez(model_file, basis=basis, atoms=describe(basis), labels=[p.parent.name for p in paths])
else:
    model = np.load(model_file)
    probes, atoms, labels = describe(model["basis"]), model["atoms"], model["labels"]
    codes = spams.lasso(probes.T, D=atoms.T, lambda1=0.05**2, mode=1).tocsr()
    names = np.unique(labels)
    parts = (codes[labels == name].T @ atoms[labels == name] for name in names)
    best = np.argmin([np.linalg.norm(probes - part, axis=1) for part in parts], axis=0)
    for path, label in zip(paths, best, strict=True):
        print(path, names[label])
