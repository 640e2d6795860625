"""`srcli verify`."""

from typing import Annotated

from typer import Argument, Exit

from srcli.cli.arguments import options
from srcli.cli.arguments.deciding import Matching, Rejecting
from srcli.cli.arguments.reading import Reading
from srcli.cli.arguments.scheduling import Working
from srcli.cli.judge import judge_at
from srcli.cli.output.answers import Layout
from srcli.cli.probing import answer_probes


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
    workers: Working,
    jobs: options.Jobs = None,
) -> None:
    """Say whether each probe shows LABEL.

    A probe is accepted when LABEL ranks first and its score reaches the threshold. The exit status
    is 0 when every probe was accepted, 1 when one was rejected, and 2 on any error.

    \b
    Example:
      srcli verify people.h5 person03 sample_data/probes/person03-clean.png
    """
    with judge_at(path, reading, recipe, rejection, top, workers, claim) as judge:
        status = answer_probes(judge, probes, reading, Layout(output, top))
    raise Exit(status)
