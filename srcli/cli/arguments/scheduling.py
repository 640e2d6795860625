"""The option that moves a command's work to a cluster."""

import logging
from importlib.util import find_spec
from typing import Annotated

from typer import Option

from srcli.cli.arguments.groups import Group
from srcli.errors import SrcliError, missing_extra
from srcli.runtime.workers import Workers


def _workers(
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster: tcp://HOST:8786.")
    ] = None,
) -> Workers:
    if scheduler is None:
        return Workers()
    if not scheduler.strip():  # Dask would start a cluster of its own, which listens.
        raise SrcliError("--scheduler is empty; is a shell variable unset?")
    if find_spec("distributed") is None:
        raise missing_extra("--scheduler", "cluster")
    from srcli.runtime.cluster import Cluster

    # What goes wrong is raised, and told in one line; Dask would log a traceback as well.
    logging.disable()
    return Cluster(scheduler)


Working = Annotated[Workers, Group(_workers)]
