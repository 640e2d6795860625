"""`srcli rename`."""

from dataclasses import replace
from typing import Annotated

from typer import Argument, Option

from srcli.cli.arguments import options
from srcli.cli.arguments.enrolled import chosen_images, enrolled_label
from srcli.cli.output import console
from srcli.cli.output.text import counted, plain
from srcli.datasets.identity import without_repeats
from srcli.datasets.labelling import storable
from srcli.errors import SrcliError
from srcli.gallery.contents import Gallery
from srcli.gallery.writing import update_gallery
from srcli.recognition.upkeep import refit_all


def rename(
    path: options.GalleryFile,
    old: Annotated[str, Argument(metavar="LABEL", help="The label as it is.")],
    new: Annotated[str, Argument(metavar="NEW", help="The label as it should be.")],
    ids: Annotated[
        list[str] | None,
        Option(
            "--image", metavar="ID", help="Only this image; see info --images. May be repeated."
        ),
    ] = None,
    merge: Annotated[
        bool, Option("--merge", help="Join LABEL to an identity that is enrolled as NEW.")
    ] = False,
    jobs: options.Jobs = None,
) -> None:
    """Give an identity, or single images, another label.

    \b
    Example:
      srcli rename people.h5 person03 'Ada King'
    """
    if not (new := storable(new).strip()):
        raise SrcliError("the new label is empty; give a name")
    moved = 0

    def relabel(gallery: Gallery) -> Gallery:
        nonlocal moved
        images = gallery.images
        if new == enrolled_label(images, old):
            raise SrcliError(f"the label is '{new}' already; give another name")
        joins = new in images.names
        if joins and not (merge or ids):
            raise SrcliError(f"'{new}' is enrolled already; to make the two one, add --merge")
        chosen = chosen_images(images, [old], ids or [])
        moved = int(chosen.sum())
        labels = (new if move else label for move, label in zip(chosen, images.labels, strict=True))
        renamed = replace(images, labels=tuple(labels))
        if joins or ids:
            return refit_all(replace(gallery, images=without_repeats(renamed)))
        # What is fitted knows which images belong together, but not what they are called.
        return replace(gallery, images=renamed)

    update_gallery(path, relabel)
    console.write(plain(f"Renamed {counted(moved, 'image')} from '{old}' to '{new}'.") + "\n")
