"""`srcli identify`."""

from typer import Exit

from srcli.cli import options
from srcli.cli.answers import Layout
from srcli.cli.deciding import Matching, Rejecting
from srcli.cli.probing import answer_probes
from srcli.cli.reading import Reading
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
    status = answer_probes(path, probes, None, reading, recipe, rejection, Layout(output, top))
    raise Exit(Status.DONE if status is Status.REJECTED else status)
