"""OpenCV's recipe: FaceDetectorYN, FaceRecognizerSF and the nearest embedding.

Usage: opencv_faces.py train|predict MODEL.npz FOLDER LEAST_SCORE, with SRCLI_MODELS set.
With `watch`, FOLDER is a video, of which it looks at three frames a second.
"""

import json
import os
import sys
import tomllib
from pathlib import Path

import cv2
import numpy as np

action, model, folder, least = sys.argv[1:]
models = Path(os.environ["SRCLI_MODELS"])
tables = tomllib.loads((models / "models.toml").read_text())
embedder = tables["embedder"]
detector = cv2.FaceDetectorYN.create(
    str(models / tables["detector"]["file"]), "", (320, 320), float(least)
)
recognizer = cv2.FaceRecognizerSF.create(str(models / embedder["file"]), "")
# OpenCV turns BGR into RGB and feeds that unscaled, so any scaling is done beforehand.
mean, scale = (np.float32(embedder[key][::-1]) for key in ("mean", "scale"))


def frames_of(path):
    video, number = cv2.VideoCapture(path), 0
    step = round(video.get(cv2.CAP_PROP_FPS) / 3)
    while video.grab():
        if number % step == 0:
            yield number, video.retrieve()[1]
        number += 1


def faces_in(image):
    detector.setInputSize(image.shape[1::-1])
    found = detector.detect(image)[1]
    for face in [] if found is None else found:
        row = recognizer.feature((recognizer.alignCrop(image, face) - mean) / scale).ravel()
        yield [*face[:2].tolist(), *(face[:2] + face[2:4]).tolist()], row / np.linalg.norm(row)


paths = sorted(Path(folder).glob("*/*"))
if action == "train":
    off_centre = lambda face: np.hypot(*(np.reshape(face[0], (2, 2)).mean(axis=0) - 125))  # noqa: E731
    subjects = {
        path: min(faces_in(cv2.imread(str(path))), key=off_centre, default=None) for path in paths
    }
    rows = {path: face[1] for path, face in subjects.items() if face}
    np.savez(model, rows=list(rows.values()), labels=[path.parent.name for path in rows])
else:
    rows, labels = np.load(model).values()
    photographs = ((path, cv2.imread(str(path))) for path in paths)
    for path, image in frames_of(folder) if action == "watch" else photographs:
        for box, row in faces_in(image):
            ranking = [{"label": labels[(rows @ row).argmax()]}]
            print(json.dumps({"probe": str(path), "box": box, "ranking": ranking}))
