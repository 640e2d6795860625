"""The options that say how probes are matched, and how a match is accepted or rejected."""

import logging
from typing import Annotated, Any

from typer import Option

from srcli.classifiers import DEFAULT_METHOD, METHODS
from srcli.cli import options
from srcli.cli.options import Group
from srcli.features import FEATURES
from srcli.rejection import DEFAULT_FAR

Features = Annotated[
    str | None,
    Option(
        metavar="KIND[:DIM]",
        autocompletion=lambda: list(FEATURES),
        help=f"One of {', '.join(FEATURES)}. Default: the method's own.",
    ),
]


def _recipe(
    method: Annotated[
        str | None,
        Option(
            metavar="NAME[:key=value...]",
            autocompletion=lambda: list(METHODS),
            help=f"One of {', '.join(METHODS)}. Default: {DEFAULT_METHOD}.",
        ),
    ] = None,
    features: Features = None,
    seed: options.Seed = 0,
) -> dict[str, Any]:
    return locals()


def _rejection(
    far: Annotated[
        float | None,
        Option(
            metavar="RATE",
            help=f"The share of strangers that may be accepted. Default: {DEFAULT_FAR}.",
        ),
    ] = None,
    min_cosine: Annotated[
        float | None,
        Option(
            metavar="C", help="Vectors and faces: accept from this cosine up, in place of --far."
        ),
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="SCORE", help="Accept from this score up; no calibration.")
    ] = None,
    no_reject: Annotated[
        bool, Option("--no-reject", help="Always name the best match; no calibration.")
    ] = False,
) -> dict[str, Any]:
    return locals()


def _quiet_dask(address: str | None) -> str | None:
    if address:
        # What goes wrong is raised, and told in one line; Dask would log a traceback as well.
        logging.disable()
    return address


Matching = Annotated[dict[str, Any], Group(_recipe)]
Rejecting = Annotated[dict[str, Any], Group(_rejection)]
Scheduler = Annotated[
    str | None,
    Option(
        "--scheduler",
        metavar="ADDRESS",
        callback=_quiet_dask,
        help="Run on this Dask cluster: tcp://HOST:8786.",
    ),
]
