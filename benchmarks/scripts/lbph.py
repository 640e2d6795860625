"""OpenCV's LBPH as a script: `train MODEL FOLDER WxH`, or `predict MODEL FOLDER WxH`."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

verb, model_file, folder, size = sys.argv[1:]
shape = tuple(map(int, size.split("x")))
paths = sorted(Path(folder).glob("*/*.pgm"))
names = sorted({path.parent.name for path in paths})
model = cv2.face.LBPHFaceRecognizer_create()


def read(path):
    image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    return cv2.resize(image, shape, interpolation=cv2.INTER_AREA)


with ThreadPoolExecutor(os.cpu_count()) as pool:
    if verb == "train":
        labels = np.array([names.index(path.parent.name) for path in paths])
        model.train(list(pool.map(read, paths)), labels)
        # Base 64 is several times quicker to write and read than the default text.
        model.write(f"{model_file}?base64")
    else:
        model.read(model_file)
        answers = pool.map(lambda path: model.predict(read(path)), paths)
        for path, (label, _) in zip(paths, answers, strict=True):
            print(path, names[label])
