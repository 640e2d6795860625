"""`srcli evaluate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from srcli import reporting
from srcli.cli.arguments import options
from srcli.cli.arguments.deciding import Rejecting
from srcli.cli.arguments.groups import Group
from srcli.cli.arguments.paths import all_paths
from srcli.cli.arguments.reading import Reading
from srcli.cli.arguments.scheduling import Working
from srcli.cli.arguments.studying import OccluderFile, Repeats, read_images, read_occluder
from srcli.cli.drawing import plots
from srcli.cli.drawing.figures import PlotFile
from srcli.cli.output.answers import DEFAULT_TOP
from srcli.cli.output.evaluation_views import Report, View
from srcli.cli.output.text import headcount
from srcli.datasets.labelled import LabelledImages
from srcli.datasets.options import ReadOptions
from srcli.errors import SrcliError
from srcli.evaluation.casting import first_copies
from srcli.evaluation.experiment import Experiment, check_size
from srcli.evaluation.grid import Cell, parse_grid, with_occluder
from srcli.evaluation.reports import summary
from srcli.evaluation.running import run_experiment
from srcli.evaluation.splits import DEFAULT_SPLIT, ENROLLED, PROBE, Given, Split, parse_split
from srcli.evaluation.strangers import HeldOut
from srcli.recognition.rejection import DEFAULT_FAR


def _grid(
    method: Annotated[
        list[str] | None, Option(metavar="LIST", help="Such as src,nn or ns:rank=3,9.")
    ] = None,
    features: Annotated[
        list[str] | None,
        Option(metavar="LIST", help="Such as random:30,120. Default: each method's own."),
    ] = None,
    corrupt: Annotated[
        list[str] | None,
        Option(metavar="LIST", help="Damage to the probes, such as pixels:0,0.4,0.8."),
    ] = None,
    occluder: OccluderFile = None,
) -> list[Cell]:
    cells = parse_grid(method or [], features or [], corrupt or [])
    return with_occluder(cells, read_occluder(occluder, cells)) if occluder else cells


def evaluate(
    images: options.ImagePaths = None,
    *,
    cells: Annotated[list[Cell], Group(_grid)],
    split: Annotated[
        str | None, Option(metavar="KIND[:N]", help=f"See above. Default: {DEFAULT_SPLIT}.")
    ] = None,
    probes: Annotated[
        list[Path] | None,
        Option(
            metavar="PATH", parser=options.path, help="Enroll all IMAGES, and probe with these."
        ),
    ] = None,
    strangers: Annotated[
        str | None,
        Option(metavar="AMOUNT", help="Enroll nothing of this share or number of identities."),
    ] = None,
    rejection: Rejecting,
    repeats: Repeats = 1,
    seed: options.Seed = 0,
    report: Annotated[Report, Option(help="What a line of the output is about.")] = "cells",
    top: Annotated[
        int, Option(metavar="N", min=1, help="Give accuracy within each rank up to this.")
    ] = DEFAULT_TOP,
    output: options.OutputFormat = options.Format.TABLE,
    plot: PlotFile = None,
    plot_kind: Annotated[
        plots.PlotKind | None, Option(help="What --plot draws. Default: what the grid varies.")
    ] = None,
    reading: Reading,
    workers: Working,
    jobs: options.Jobs = None,
) -> None:
    """Measure accuracy, rejection and speed over a grid of settings.

    IMAGES are labelled images, or a gallery file. Every method runs on all the features under
    every corruption; options repeat, and commas list values. Cells are printed as they finish.

    \b
    Splits, made within each identity:
      random:SHARE   enroll this share      first:N   enroll the first N
      per-class:N    enroll N at random     every:N   enroll every Nth
      hold-out:N     probe with N           k-fold:K, leave-one-out

    \b
    Example:
      srcli evaluate sample_data/gallery --method src,nn --features random:30,120
      srcli evaluate sample_data/gallery --method tsr --corrupt pixels:0,0.4,0.8 --plot noise.pdf
      srcli evaluate sample_data/gallery --strangers 0.5 --repeats 5 --format csv
    """
    check_size(len(cells), repeats)
    if split and probes:
        raise SrcliError("--split and --probes each say what the probes are; give only one")
    if plot_kind and not plot:
        raise SrcliError("--plot-kind needs a file to draw in; add --plot FILE")
    division = parse_split(DEFAULT_SPLIT if split is None else split)
    held_out = None if strangers is None else HeldOut.parse(strangers)
    paths = all_paths(images or [])
    labelled, reading = read_images(paths, reading)
    if probes:
        labelled, division = _with_probes(labelled, all_paths(probes), reading)
    else:
        labelled = labelled.select(first_copies(labelled))
    experiment = Experiment(labelled, division, cells, repeats, seed, held_out, rejection)
    chose_threshold = rejection.threshold is not None or rejection.far not in (None, DEFAULT_FAR)
    if not experiment.has_strangers and (
        chose_threshold or report == "curve" or plot_kind == "far-vr"
    ):
        raise SrcliError("rejection is measured on strangers; add some, as with --strangers 0.5")

    view, finished = View(experiment, report, output, top), []
    try:
        with workers:
            for result in run_experiment(experiment, workers):
                finished.append(summary(result, top))
                view.write(result, finished[-1])
    except KeyboardInterrupt:
        view.finish(finished)
        raise
    view.finish(finished)
    if plot:
        plots.draw(plot, plot_kind, finished, paths[0].absolute().name if len(paths) == 1 else "")


def _with_probes(
    gallery: LabelledImages, paths: Sequence[Path], reading: ReadOptions
) -> tuple[LabelledImages, Split]:
    """Both sets as one, and the split that takes them apart again."""
    if not paths:
        raise SrcliError("standard input named no probes")
    probes, _ = read_images(paths, reading)
    known = set(gallery.names)
    if known.isdisjoint(probes.names):
        raise SrcliError(
            f"none of the probes' labels, such as '{probes.names[0]}', is enrolled; put them in "
            "folders named after their identities, or give --label-pattern or --labels"
        )
    if unknown := [label for label in probes.labels if label not in known]:
        reporting.notice(f"strangers, as they are not enrolled: {headcount(unknown)}")
    both = LabelledImages.joined([gallery, probes])
    kept = first_copies(both)
    if kept.max() < len(gallery):
        raise SrcliError("every probe is an enrolled picture; give other --probes, or a --split")
    return both.select(kept), Given(np.where(kept < len(gallery), ENROLLED, PROBE))
