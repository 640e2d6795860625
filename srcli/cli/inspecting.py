"""What `info` draws and checks."""

from pathlib import Path

import numpy as np

from srcli import reporting
from srcli.cli.arguments.options import Format
from srcli.cli.drawing import sheet_figure
from srcli.cli.output.pictures import print_sheet, tiles_across
from srcli.cli.output.records import Record
from srcli.cli.output.results import Field, Printer, text
from srcli.cli.output.text import counted
from srcli.datasets.identity import image_ids
from srcli.datasets.labelled import LabelledImages
from srcli.gallery.contents import Gallery
from srcli.inspection.audit import Finding, audit
from srcli.inspection.sheets import basis_sheet, contact_sheet, findings_sheet
from srcli.recognition.recipe import Recipe
from srcli.recognition.recognizer import Recognizer

_NAMES = "problem", "id", "label", "source", "like_id", "like_label", "like_source"
_FIELDS = (
    *(text("Problem", "problem"), text("Id", "id"), text("Label", "label")),
    *(Field("Source", "source", kind="path"), Field("Looks like", "like_source", kind="path")),
)


def draw(gallery: Gallery, basis: str | None, seed: int, plot: Path | None) -> None:
    """A contact sheet, or else the basis images of some features."""
    across = sheet_figure.ACROSS if plot else tiles_across()
    if basis is None:
        sheet = contact_sheet(gallery.images, across)
    else:
        space = Recognizer(gallery, Recipe.parse("nn", basis, seed)).space
        sheet = basis_sheet(space, gallery.size, across)
    if plot:
        sheet_figure.draw_sheet(plot, sheet)
    else:
        print_sheet(sheet, across)


def check(images: LabelledImages, output: Format, plot: Path | None) -> None:
    """Print a line for each image that looks wrong."""
    findings = audit(images)
    if findings or output is Format.CSV:
        Printer(output, _FIELDS, _NAMES).write(_record(images, finding) for finding in findings)
    checked = counted(len(images), "image")
    if not findings:
        reporting.notice(
            f"none of {checked} looks wrong" + (", so nothing is drawn" if plot else "")
        )
        return
    reporting.notice(
        f"look at {len(findings):,} of {checked}; remove and rename take LABEL --image ID"
    )
    if plot:
        sheet_figure.draw_sheet(plot, findings_sheet(images, findings))


def _record(images: LabelledImages, finding: Finding) -> Record:
    def described(index: int | None) -> tuple[str | None, ...]:
        if index is None:
            return None, None, None
        one = images.select(np.array([index]))
        return image_ids(one)[0], one.labels[0], one.sources[0]

    values = finding.problem, *described(finding.image), *described(finding.like)
    return dict(zip(_NAMES, values, strict=True))
