"""Refuse work that would run out of memory, before any of it is done."""

from collections.abc import Iterator
from contextlib import suppress

from srcli.classifiers.nn import NearestNeighbour
from srcli.datasets.labelled import LabelledImages
from srcli.errors import NotApplicableError
from srcli.features.base import Features
from srcli.features.pixels import Downsample
from srcli.features.registry import parse_features
from srcli.recognition.recipe import Recipe
from srcli.runtime.machine import machine_memory
from srcli.runtime.parallel import jobs


def check_recipe(recipe: Recipe, images: LabelledImages, stored: bool) -> None:
    """Refuse a recipe that is too large for the machine. Features that are `stored` need no fit."""
    if (needed := recipe_memory(recipe, images, stored)) > machine_memory():
        what = f"{recipe.method} on {recipe.features}"
        raise _refusal(what, needed, _remedy(recipe, images))


def check_features(features: Features, images: LabelledImages) -> None:
    """Refuse features whose fit is too large for the machine."""
    if (needed := images.pixels.nbytes + features.sized(images).memory(images)) > machine_memory():
        raise _refusal(str(features), needed, "use fewer dimensions, or downsample")


def recipe_memory(recipe: Recipe, images: LabelledImages, stored: bool = False) -> int:
    """Roughly the most bytes in use at once, from fitting the features to matching probes."""
    method, features = recipe.method, recipe.features.sized(images)
    # The gallery's rows exist three times over while they are gathered and scaled.
    rows = 3 * 4 * len(images) * features.dimension
    # Each thread holds a few arrays of a value a probe and image.
    batches = jobs() * method.batch * 3 * 8 * len(images)
    matching = features.views * (rows + method.memory(images, features.dimension)) + batches
    return images.pixels.nbytes + max(matching, 0 if stored else features.memory(images))


def _remedy(recipe: Recipe, images: LabelledImages) -> str:
    for lighter in _lighter(recipe):
        with suppress(NotApplicableError):
            if recipe_memory(lighter, images) <= machine_memory():
                return f"--method {lighter.method} --features {lighter.features} would fit"
    return "enroll at a smaller --size, or fewer images"


def _lighter(recipe: Recipe) -> Iterator[Recipe]:
    """Recipes that may need less, those most like this one first."""
    for method in (recipe.method, type(recipe.method)(), NearestNeighbour()):
        for features in (parse_features(method.default_features, 0), Downsample()):
            with suppress(NotApplicableError):
                yield Recipe(method, features)


def _refusal(what: str, needed: int, remedy: str) -> NotApplicableError:
    return NotApplicableError(
        f"{what} needs about {needed / 1e9:.3g} GB of memory for this gallery, and there are "
        f"{machine_memory() / 1e9:.3g} GB; {remedy}"
    )
