"""The keyword arguments of the public interface, which are the commands' options."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

from srcli.answers import DEFAULT_TOP
from srcli.errors import SrcliError
from srcli.io.options import PathLike, Reading, ReadOptions, as_path
from srcli.rejection import Rejection


class Options(Reading, total=False):
    """How samples are read, and on how many threads."""

    jobs: int | None


class Matching(Options, total=False):
    """How probes are matched, and how a match is accepted or rejected."""

    # Only `explain` takes several.
    method: str | Sequence[str] | None
    features: str | None
    seed: int
    far: float | None
    threshold: float | None
    no_reject: bool
    min_cosine: float | None
    top: int | None
    scheduler: str | None
    # Folders for copies: of the photographs with boxes and names, and of the probes by label.
    annotate: PathLike | None
    into: PathLike | None


@dataclass(frozen=True)
class MatchOptions:
    """`Matching`, parsed."""

    reading: ReadOptions
    methods: Sequence[str | None]
    features: str | None
    seed: int
    rejection: Rejection
    top: int
    scheduler: str | None
    annotate: Path | None
    into: Path | None

    @classmethod
    def parse(cls, options: Matching) -> Self:
        if (top := options.get("top")) is not None and top < 1:
            raise SrcliError("`top` must be a whole number from 1 up")
        method = options.get("method")
        methods = [
            name for text in listed(() if method is None else method) for name in text.split(",")
        ]
        annotate, into = options.get("annotate"), options.get("into")
        return cls(
            read_options(options, Matching),
            list(dict.fromkeys(methods)) or [None],
            options.get("features"),
            options.get("seed", 0),
            Rejection.parse(
                options.get("far"),
                options.get("threshold"),
                options.get("no_reject", False),
                options.get("min_cosine"),
            ),
            top or DEFAULT_TOP,
            options.get("scheduler"),
            None if annotate is None else as_path(annotate),
            None if into is None else as_path(into),
        )


def read_options(options: Options, allowed: type = Options) -> ReadOptions:
    """Those of the options that concern reading. A name that is not `allowed` is refused."""
    others = allowed.__annotations__.keys() - Reading.__annotations__.keys()
    reading = {name: value for name, value in options.items() if name not in others}
    return ReadOptions.parse(**cast(Reading, reading))


def listed(texts: str | Sequence[str]) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts
