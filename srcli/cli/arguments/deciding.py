"""The options that say how probes are matched, and how a match is accepted or rejected."""

import math
from typing import Annotated

from typer import Option

from srcli.classifiers.registry import DEFAULT_METHOD, METHODS
from srcli.cli.arguments import options
from srcli.cli.arguments.groups import Group
from srcli.errors import SrcliError
from srcli.features.registry import FEATURES
from srcli.recognition.recipe import Recipe
from srcli.recognition.rejection import DEFAULT_FAR, Rejection


def _recipe(
    method: Annotated[
        str | None,
        Option(
            metavar="NAME[:key=value...]",
            autocompletion=lambda: list(METHODS),
            help=f"One of {', '.join(METHODS)}. Default: {DEFAULT_METHOD}.",
        ),
    ] = None,
    features: Annotated[
        str | None,
        Option(
            metavar="KIND[:DIM]",
            autocompletion=lambda: list(FEATURES),
            help=f"One of {', '.join(FEATURES)}. Default: the method's own.",
        ),
    ] = None,
    seed: options.Seed = 0,
) -> Recipe:
    return Recipe.parse(method, features, seed)


def _rejection(
    far: Annotated[
        float | None,
        Option(
            metavar="RATE",
            help=f"The share of strangers that may be accepted. Default: {DEFAULT_FAR}.",
        ),
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="SCORE", help="Accept from this score up; no calibration.")
    ] = None,
    no_reject: Annotated[
        bool, Option("--no-reject", help="Always name the best match; no calibration.")
    ] = False,
) -> Rejection:
    if (far is not None) + (threshold is not None) + no_reject > 1:
        raise SrcliError("--far, --threshold and --no-reject each set the threshold; give only one")
    if threshold is not None and not math.isfinite(threshold):
        raise SrcliError(f"--threshold must be a score, such as 0.3, not {threshold}")
    if far is not None and not 0 < far < 1:
        raise SrcliError(f"--far must lie between 0 and 1 (0.01 is 1%), not {far:g}")
    if no_reject or threshold is not None:
        return Rejection(threshold=threshold)
    return Rejection(far=far or DEFAULT_FAR)


Matching = Annotated[Recipe, Group(_recipe)]
Rejecting = Annotated[Rejection, Group(_rejection)]
