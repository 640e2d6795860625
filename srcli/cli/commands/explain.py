"""`srcli explain`."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Option

from srcli import reporting
from srcli.arrays import Images
from srcli.cli.arguments import options
from srcli.cli.arguments.deciding import Matching, Rejecting
from srcli.cli.arguments.options import Format
from srcli.cli.arguments.paths import all_paths
from srcli.cli.arguments.reading import Reading, reading_for
from srcli.cli.drawing.explanation_figure import draw_explanation
from srcli.cli.drawing.figures import PlotFile
from srcli.cli.judge import judge_at
from srcli.cli.output.answers import DEFAULT_TOP, AnswerPrinter, Layout
from srcli.cli.output.explanation_views import print_explanation, record_of
from srcli.cli.output.records import write_json
from srcli.datasets.copies import refuse_losses
from srcli.datasets.options import ReadOptions
from srcli.datasets.probes import Probe, read_probes
from srcli.errors import SrcliError
from srcli.images.writing import write_image
from srcli.inspection.explanation import Explanation, explanation_of
from srcli.runtime.workers import Workers

_SAVED = "recovered.png", "mask.png"


def explain(
    path: options.GalleryOrFolder,
    probe_path: Annotated[Path, Argument(metavar="PROBE", parser=options.path, help="One image.")],
    *,
    recipe: Matching,
    rejection: Rejecting,
    top: Annotated[
        int, Option(metavar="N", min=1, max=100, help="Identities and gallery images to show.")
    ] = DEFAULT_TOP,
    output: options.OutputFormat = Format.TABLE,
    plot: PlotFile = None,
    save: Annotated[
        Path | None,
        Option(metavar="FOLDER", parser=options.path, help="Write recovered.png and mask.png."),
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Let --save replace files of those names.")
    ] = False,
    reading: Reading,
    jobs: options.Jobs = None,
) -> None:
    """Show how one decision came about.

    On a terminal it draws the probe, the pixels judged to be damage, the recovered image and the
    gallery images that carry the code. The decision is the one that identify makes.

    \b
    Example:
      srcli explain sample_data/gallery sample_data/probes/person07-sunglasses.png
      srcli explain people.h5 sample_data/probes/stranger.png --method tsr --plot why.pdf
    """
    if save:
        _check_room(save, probe_path, overwrite)
    with judge_at(path, reading, recipe, rejection, top, Workers()) as judge:
        probe, pixels = _lone_probe(probe_path, reading_for(judge.recognizer.gallery, reading))
        [answer], matches = judge.decide([probe])
        explanation = explanation_of(judge.recognizer, pixels, matches, top)
    if output is Format.TABLE:
        print_explanation(answer, explanation, recipe)
    elif output is Format.JSON:
        write_json([record_of(answer, explanation)])
    else:
        AnswerPrinter(Layout(output, top), has_claim=False).write([answer])
    if plot:
        draw_explanation(plot, answer, explanation)
    if save:
        _save(save, explanation)


def _lone_probe(path: Path, reading: ReadOptions) -> tuple[Probe, Images]:
    match list(islice(read_probes(all_paths([path]), reading), 2)):
        case [Probe(name, None, error)]:
            raise SrcliError(f"{name}: {error}")
        case [probe] if probe.pixels is not None:
            return probe, probe.pixels
    raise SrcliError(f"{path}: explain takes exactly one image; name one, or use identify")


def _check_room(folder: Path, probe: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise SrcliError(f"{folder}: --save takes a folder, and this is a file; name another")
    refuse_losses([folder / name for name in _SAVED], [probe], overwrite)


def _save(folder: Path, explanation: Explanation) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    damage = explanation.damage
    if damage is None:
        reporting.notice("this method looks for no damage, so the mask is empty")
        damage = np.zeros(explanation.probe.shape, bool)
    for name, picture in zip(_SAVED, (explanation.recovered, damage), strict=True):
        write_image(folder / name, np.rint(255 * picture).astype(np.uint8))
