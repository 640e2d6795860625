"""Whether two pictures show the same identity: a gallery of one, and a probe."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from srcli.answers import Answer, Ranked
from srcli.errors import SrcliError
from srcli.gallery.gallery import Gallery
from srcli.gallery.options import Matching, MatchOptions
from srcli.io.options import Source, as_sources


def compare(first: Source, second: Source, **options: Unpack[Matching]) -> Answer:
    """The answer of `verify` on `second`, with `first` as the `claim`.

    With `faces`, it is on the face in `second` that is most like the subject of `first`.
    """
    if options.get("no_reject"):
        raise SrcliError("without rejection any two pictures are the same; leave out `no_reject`")
    names = []
    for [source] in as_sources([first]), as_sources([second]):
        if isinstance(source, Path) and source.is_dir():
            raise SrcliError(f"{source} is a folder; compare takes two pictures")
        names.append(str(source) if isinstance(source, Path) else "array")
    gallery = Gallery(**options)
    try:
        enrolled = gallery.enroll([first], label="first")
    except SrcliError as error:
        # The remedies for a whole gallery are none here.
        raise SrcliError(
            str(error).partition("; leave such")[0].replace("'first'", "meant")
        ) from None
    if enrolled.images > 1:
        raise SrcliError(
            f"{names[0]} holds {enrolled.images:,} samples; compare takes one on each side"
        )
    if enrolled.info.kind == "vectors" and MatchOptions.parse(options).rejection.far is not None:
        raise SrcliError(
            "two vectors cannot show how alike strangers are; give `min_cosine`, the cosine from "
            "which your embedder's vectors are of one identity"
        )
    answers = gallery.verify("first", [second])
    for answer in answers:
        if answer.error is not None:
            raise SrcliError(f"{answer.probe}: {answer.error}")
    if (count := sum(not answer.sequel for answer in answers)) > 1:
        raise SrcliError(f"{names[1]} holds {count:,} samples; compare takes one on each side")
    best = max(answers, key=lambda answer: (answer.accepted, answer.score or 0))
    ranking = tuple(Ranked(names[0], each.residual) for each in best.ranking)
    label = names[0] if best.accepted else None
    return replace(best, claim=names[0], label=label, ranking=ranking, sequel=False)
