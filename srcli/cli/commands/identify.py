"""`srcli identify`."""

from typer import Exit

from srcli.cli.arguments import options
from srcli.cli.arguments.deciding import Matching, Rejecting
from srcli.cli.arguments.reading import Reading
from srcli.cli.arguments.scheduling import Working
from srcli.cli.judge import judge_at
from srcli.cli.output.answers import Layout
from srcli.cli.probing import answer_probes
from srcli.cli.status import Status


def identify(
    path: options.GalleryOrFolder,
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
    """Say who each probe shows, if anyone.

    A probe whose score is below the threshold is rejected as a stranger. The exit status is 0
    when every probe was answered, accepted or not, and 2 on any error.

    \b
    Example:
      srcli identify sample_data/gallery sample_data/probes
      find sample_data/probes -name '*.png' | srcli identify people.h5 - --format json
    """
    with judge_at(path, reading, recipe, rejection, top, workers) as judge:
        status = answer_probes(judge, probes, reading, Layout(output, top))
    raise Exit(Status.DONE if status is Status.REJECTED else status)
