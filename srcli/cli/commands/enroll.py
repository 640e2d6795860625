"""`srcli enroll`."""

from dataclasses import replace

from srcli.cli.arguments import options
from srcli.cli.arguments.paths import all_paths
from srcli.cli.arguments.reading import Reading, holds_images, new_gallery, reading_for
from srcli.cli.output import console
from srcli.cli.output.text import counted, headcount, plain
from srcli.datasets.loading import load_onto
from srcli.gallery.contents import Gallery
from srcli.gallery.reading import not_a_gallery
from srcli.gallery.writing import update_gallery
from srcli.images.formats import SUFFIXES
from srcli.recognition.upkeep import after_enroll


def enroll(
    path: options.GalleryFile,
    images: options.ImagePaths = None,
    *,
    reading: Reading,
    jobs: options.Jobs = None,
) -> None:
    """Add images to a gallery, creating it if need be.

    An image's label is its folder's name, unless a label option says otherwise. The same picture
    under the same label is stored once. If anything fails, nothing is stored.

    \b
    Example:
      srcli enroll people.h5 sample_data/gallery
      srcli enroll people.h5 sample_data/probes/stranger.png --label ada
    """
    if holds_images(path) or path.suffix.lower() in SUFFIXES:
        raise not_a_gallery(path)
    paths = all_paths(images or [])
    known = 0

    def extend(gallery: Gallery) -> Gallery:
        nonlocal known
        known = len(gallery.images)
        grown = load_onto(gallery.images, paths, reading_for(gallery, reading))
        return after_enroll(replace(gallery, images=grown))

    gallery = update_gallery(path, extend, lambda: after_enroll(new_gallery(paths, reading)))
    added = counted(len(gallery.images) - known, "image")
    holding = f"{headcount(gallery.images.labels)} at {gallery.size}"
    console.write(f"Enrolled {added}. {plain(str(path))} holds {holding}.\n")
