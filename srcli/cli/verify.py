"""`srcli verify`."""

from typing import Annotated

from typer import Argument, Exit

from srcli.cli import options
from srcli.cli.answers import Layout
from srcli.cli.deciding import Matching, Rejecting
from srcli.cli.probing import answer_probes
from srcli.cli.reading import Reading


def verify(
    path: options.GalleryOrFolder,
    claim: Annotated[str, Argument(metavar="LABEL", help="Whom the probes should show.")],
    probes: options.ProbePaths,
    *,
    recipe: Matching,
    rejection: Rejecting,
    top: options.Top = None,
    output: options.OutputFormat = options.Format.TABLE,
    reading: Reading,
    jobs: options.Jobs = None,
) -> None:
    """Say whether each probe shows LABEL.

    A probe is accepted when LABEL ranks first and its score reaches the threshold. The exit status
    is 0 when every probe was accepted, 1 when one was rejected, and 2 on any error.

    \b
    Example:
      srcli verify people.h5 person03 sample_data/probes/person03-clean.png
    """
    raise Exit(answer_probes(path, probes, claim, reading, recipe, rejection, Layout(output, top)))
