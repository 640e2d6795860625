"""`srcli features`."""

from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option

from srcli.cli.arguments import options
from srcli.cli.arguments.enrolled import refuse_empty
from srcli.cli.output import console
from srcli.cli.output.text import plain
from srcli.errors import SrcliError
from srcli.features.registry import parse_features
from srcli.gallery.contents import Gallery
from srcli.gallery.writing import update_gallery
from srcli.recognition.recipe import Recipe, stored_name
from srcli.recognition.upkeep import store_calibration, store_features


def features(
    path: options.GalleryFile,
    specs: Annotated[
        list[str] | None,
        Argument(metavar="FEATURES", help="Each is KIND[:DIM]. Default: the method's own."),
    ] = None,
    methods: Annotated[
        list[str] | None,
        Option("--method", metavar="NAME", help="Calibrate this method too. May be repeated."),
    ] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
) -> None:
    """Fit and store features; with --method, its calibration too.

    What a gallery does not store is computed again by every call that needs it.

    \b
    Example:
      srcli features people.h5 eigen:60 fisher
      srcli features people.h5 eigen:60 --method nn
    """
    if not (specs or methods):
        raise SrcliError("name the features to store, such as eigen:120, or give --method")
    spaces = [parse_features(spec, seed) for spec in specs or []]
    or_default: Sequence[str | None] = specs or (None,)
    recipes = [Recipe.parse(method, spec, seed) for method in methods or [] for spec in or_default]

    def store(gallery: Gallery) -> Gallery:
        refuse_empty(gallery.images, path)
        for space in spaces:
            gallery = store_features(gallery, space)
        for recipe in recipes:
            gallery = store_calibration(gallery, recipe)
        return gallery

    update_gallery(path, store)
    names = [*map(stored_name, spaces), *(recipe.stored_name for recipe in recipes)]
    stored = ", ".join(dict.fromkeys(names))
    console.write(f"Stored in {plain(str(path))}: {stored}\n")
