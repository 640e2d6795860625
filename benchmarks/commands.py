"""Whole commands on Yale B, from process start to exit. Peers work at the same size, 84x96."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.timing import Row, best_time, run, script, srcli, timed
from benchmarks.yale import FEW, folders
from srcli import Gallery

_SIZE = 84, 96
_LBPH = "LBPH: load, predict"


def starting(yale: Path) -> Iterator[Row]:
    root = folders(yale)
    gallery, probe = root / "half.h5", min((root / "jittered").glob("*/*"))
    for work, command, libraries in (
        ("`--help`", srcli("--help"), "typer"),
        ("`info`", srcli("info", gallery), "typer, numpy, h5py"),
        (
            "`identify`, one probe",
            srcli("identify", gallery, probe),
            "typer, numpy, h5py, rich.console, PIL.Image",
        ),
    ):
        floor, _ = timed([sys.executable, "-c", f"import {libraries}"])
        yield Row(work, f"Importing {libraries}", timed(command)[0], floor)


def enrolling(yale: Path) -> Iterator[Row]:
    root = folders(yale)
    ours, _ = timed(srcli("enroll", root / "all.h5", root / "all"), making=root / "all.h5")
    theirs, _ = timed(_peer("lbph", "train", root / "all.yml", root / "all"))
    yield Row("`enroll`, 2,414 files", "LBPH: read, train, save", ours, theirs)


def identifying(yale: Path) -> Iterator[Row]:
    root = folders(yale)
    half, model = root / "half.h5", _trained("lbph", root / "gallery")
    for work, probes in (
        (f"{FEW} jittered crops", "jittered"),
        (f"{FEW} exact crops", "few"),
        ("1,209 exact crops", "probes"),
    ):
        yield _identify(f"`identify`, {work}", _LBPH, "lbph", model, half, root / probes)

    run(srcli("enroll", root / "members.h5", root / "members"))
    model = _trained("lbph", root / "members")
    theirs, _ = timed(_peer("lbph", "predict", model, root / "strangers"))
    ours, lines = timed(srcli("identify", root / "members.h5", root / "strangers", "--format=json"))
    accepted = sum(json.loads(line)["accepted"] for line in lines.splitlines())
    yield Row(f"`identify`, {FEW} strangers", _LBPH, ours, theirs, check=f"{accepted} accepted")


def coding(yale: Path) -> Iterator[Row]:
    root = folders(yale)
    gallery = shutil.copy(root / "half.h5", root / "with-random.h5")
    run(srcli("features", gallery, "random:504"))
    options = "--method", "src", "--features", "random:504", "--no-reject"
    run(srcli("identify", gallery, min((root / "few").glob("*/*")), *options))  # Compiles.
    peer = "Pillow and SPAMS", "src_on_spams", _trained("src_on_spams", root / "gallery")
    work = "`identify --method src`, 1,209 files"
    yield _identify(work, *peer, gallery, root / "probes", *options)


def one_by_one(yale: Path) -> Iterator[Row]:
    """Each probe is answered before the next is asked. LBPH is handed its pixels."""
    root = folders(yale)
    files = sorted((root / "jittered").glob("*/*"))[::8]
    images = [cv2.resize(cv2.imread(str(f), 0), _SIZE, interpolation=cv2.INTER_AREA) for f in files]
    model = cv2.face.LBPHFaceRecognizer_create()
    model.read(str(_trained("lbph", root / "gallery")))
    theirs, _ = best_time(lambda: [model.predict(image) for image in images])

    gallery = Gallery(root / "half.h5")
    called, _ = best_time(lambda: [gallery.identify([image]) for image in images])
    command = srcli("identify", root / "half.h5", "-", "--format=json")
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1) as pipe:
        piped, _ = best_time(
            lambda: [(print(file, file=pipe.stdin), pipe.stdout.readline()) for file in files]
        )
    for way, ours in ("`Gallery.identify`", called), ("an open pipe", piped):
        work = f"One jittered crop through {way}"
        yield Row(work, "LBPH: predict", ours / len(files), theirs / len(files), "probe")


def corrupting(yale: Path) -> Iterator[Row]:
    root = folders(yale)
    source, copies = root / "png", root / "copies"
    for file in (root / "probes").glob("*/*"):
        (source / file.parent.name).mkdir(parents=True, exist_ok=True)
        Image.open(file).save(source / file.parent.name / f"{file.stem}.png", compress_level=1)
    floor, _ = timed(script("recode", source, copies), making=copies)
    for damage in "block:0.4", "jitter:0.08":
        ours, _ = timed(srcli("corrupt", damage, source, copies), making=copies)
        yield Row(f"`corrupt {damage}`, 1,209 PNG files", "Pillow: read, write", ours, floor)


def _identify(
    work: str, peer: str, name: str, model: Path, gallery: Path, probes: Path, *options: str
) -> Row:
    theirs, lines = timed(_peer(name, "predict", model, probes))
    expected = _accuracy([line.rsplit(maxsplit=1) for line in lines.splitlines()])
    ours, lines = timed(srcli("identify", gallery, probes, "--format=json", *options))
    answers = map(json.loads, lines.splitlines())
    found = _accuracy([[each["probe"], each["ranking"][0]["label"]] for each in answers])
    return Row(work, peer, ours, theirs, check=f"{found:.1%} right against {expected:.1%}")


def _peer(name: str, verb: str, model: Path, folder: Path) -> list[str | Path]:
    return script(name, verb, model, folder, "{}x{}".format(*_SIZE))


@cache
def _trained(name: str, folder: Path) -> Path:
    model = folder.with_suffix(".yml" if name == "lbph" else ".npz")
    run(_peer(name, "train", model, folder))
    return model


def _accuracy(answers: list[list[str]]) -> float:
    return float(np.mean([Path(path).parent.name == label for path, label in answers]))
