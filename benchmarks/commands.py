"""Whole commands on Yale B, from process start to exit. Peers work at the same size, 84x96."""

import json
import shutil
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from benchmarks.processes import run, script, srcli, timed
from benchmarks.timing import Row
from benchmarks.yale import halves

_SIZE = "84x96"
_IMPORTS = "import numpy, h5py, typer, rich.console, imageio.v3"
_scratch = TemporaryDirectory()


@cache
def _workspace(yale: Path) -> Path:
    """A folder with the images in gallery/, probes/ and all/, and the first enrolled."""
    root = Path(_scratch.name)
    for name, half in halves(yale)._asdict().items():
        for label, source in zip(half.labels, half.sources, strict=True):
            for folder in root / name / label, root / "all" / label:
                folder.mkdir(parents=True, exist_ok=True)
                shutil.copy(yale / label / Path(source).name, folder)
    run(srcli("enroll", root / "half.h5", root / "gallery"))
    return root


def starting(yale: Path) -> Iterator[Row]:
    root = _workspace(yale)
    gallery, probe = root / "half.h5", min((root / "probes").glob("*/*"))
    floor, _ = timed([sys.executable, "-c", _IMPORTS])
    for work, command, allowed in (
        ("`--help`", srcli("--help"), 1.5),
        ("`info`", srcli("info", gallery), 1.5),
        ("`identify`, one clean probe", srcli("identify", gallery, probe), 2.5),
    ):
        yield Row(work, "Importing the libraries", timed(command)[0], floor, 1 / allowed)


def enrolling(yale: Path) -> Iterator[Row]:
    root = _workspace(yale)
    ours, _ = timed(srcli("enroll", root / "all.h5", root / "all"), making=root / "all.h5")
    theirs, _ = timed(script("lbph", "train", root / "all.yml", root / "all", _SIZE))
    yield Row("`enroll`, 2,414 files", "LBPH: read, train, save", ours, theirs, 2)


def identifying(yale: Path) -> Iterator[Row]:
    root = _workspace(yale)
    gallery = shutil.copy(root / "half.h5", root / "with-random.h5")
    run(srcli("features", gallery, "random:504"))
    with_src = "--method", "src", "--features", "random:504", "--no-reject"
    for work, options, peer, name, model in (
        ("`identify`", (), "LBPH: load, predict", "lbph", "half.yml"),
        ("`identify --method src`", with_src, "Pillow and SPAMS", "src_on_spams", "half.npz"),
    ):
        run(script(name, "train", root / model, root / "gallery", _SIZE))
        theirs, lines = timed(script(name, "predict", root / model, root / "probes", _SIZE))
        expected = _accuracy([line.rsplit(maxsplit=1) for line in lines.splitlines()])
        ours, lines = timed(srcli("identify", gallery, root / "probes", "--format=json", *options))
        answers = map(json.loads, lines.splitlines())
        found = _accuracy([[each["probe"], each["ranking"][0]["label"]] for each in answers])
        check = f"{found:.1%} right against {expected:.1%}"
        yield Row(f"{work}, 1,209 files", peer, ours, theirs, 4, check=check)


def corrupting(yale: Path) -> Iterator[Row]:
    """PGM is the hard case: decoding and encoding it is only copying."""
    root = _workspace(yale)
    for file in (root / "all").glob("*/*"):
        (folder := root / "png" / file.parent.name).mkdir(parents=True, exist_ok=True)
        Image.open(file).save(folder / f"{file.stem}.png")
    copies = root / "copies"
    for kind, source in ("PNG", root / "png"), ("PGM", root / "all"):
        floor, _ = timed(script("recode", source, copies), making=copies)
        for damage in "pixels:0.3", "block:0.4", "jitter:0.08":
            ours, _ = timed(srcli("corrupt", damage, source, copies), making=copies)
            work = f"`corrupt {damage}`, 2,414 {kind} files"
            yield Row(work, "Pillow: read, write", ours, floor, 1 / 1.5)


def _accuracy(answers: list[list[str]]) -> float:
    return float(np.mean([Path(path).parent.name == label for path, label in answers]))
