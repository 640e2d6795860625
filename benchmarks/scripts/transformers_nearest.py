"""The nearest DINOv2 embedding, by `transformers`: ROWS.npz PHOTOGRAPH..."""

import sys

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel

NAME = "facebook/dinov2-small"
SETTINGS = {"revision": "ed25f3a31f01632728cabb09d1542f84ab7b0056", "local_files_only": True}

rows_file, *paths = sys.argv[1:]
known = np.load(rows_file)
processor = AutoImageProcessor.from_pretrained(NAME, **SETTINGS)
model = AutoModel.from_pretrained(NAME, **SETTINGS).eval()
for start in range(0, len(paths), 8):
    batch = paths[start : start + 8]
    inputs = processor([Image.open(path).convert("RGB") for path in batch], return_tensors="pt")
    with torch.inference_mode():
        rows = model(**inputs).pooler_output.numpy()
    for path, nearest in zip(batch, (rows @ known["X"].T).argmax(axis=1), strict=True):
        print(path, known["y"][nearest])
