"""Give each image file its label: from an option, a pattern, a label file or its folder."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from srcli import reporting
from srcli.datasets import mistakes
from srcli.datasets.discovery import FoundFile, composed, find_images
from srcli.datasets.label_file import Entry, read_label_file
from srcli.datasets.options import ReadOptions
from srcli.errors import SrcliError


class LabelledFile(NamedTuple):
    path: Path
    label: str
    source: str


def check_label_options(options: ReadOptions) -> None:
    given = (options.label, options.label_pattern, options.labels)
    if sum(option is not None for option in given) > 1:
        raise SrcliError("give only one of --label, --label-pattern and --labels")
    if options.label is not None and not options.label.strip():
        raise SrcliError("--label is empty; give a name")


def label_files(files: Sequence[FoundFile], options: ReadOptions) -> list[LabelledFile]:
    """The files with their labels, unless the labels look like a mistake."""
    if not files:
        return []
    sources = [source_name(file) for file in files]
    if options.label is not None:
        labels = [options.label] * len(files)
    elif options.label_pattern is not None:
        labels = _from_pattern(sources, options.label_pattern)
    elif options.labels is not None:
        labels = _from_label_file(files, options.labels)
    else:
        labels = _from_folders(sources)
        mistakes.note_loose_images(files)
    return [
        LabelledFile(file.path, storable(label), source)
        for file, label, source in zip(files, labels, sources, strict=True)
    ]


def listed_files(label_file: Path, exclude: Sequence[str]) -> list[LabelledFile]:
    """The files that a label file lists; a listed folder stands for the images in it."""
    return [
        LabelledFile(file.path, storable(entry.label), source_name(file))
        for entry in read_label_file(label_file)
        for file in find_images([entry.path], exclude)
    ]


def source_name(file: FoundFile) -> str:
    """The name to record: relative, yet with at least the file's own folder."""
    parts = file.relative.parts
    if len(parts) == 1:
        parts = (os.path.basename(os.path.dirname(os.path.abspath(file.path))), *parts)
    return storable("/".join(parts).removeprefix("/"))


def storable(text: str) -> str:
    """`text` in one spelling, with escapes for NUL and for bytes that are not UTF-8."""
    escaped = text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return composed(escaped).replace("\0", r"\x00")


def _from_folders(sources: Sequence[str]) -> list[str]:
    if loose := [source for source in sources if "/" not in source]:
        raise SrcliError(f"{loose[0]} is in no folder to take a label from; give --label")
    labels = [source.rsplit("/", 2)[-2] for source in sources]
    mistakes.check_folder_labels(labels, sources)
    return labels


def _from_pattern(sources: Sequence[str], pattern: str) -> list[str]:
    try:
        regex = re.compile(composed(pattern))
    except (re.error, OverflowError) as error:
        raise SrcliError(
            f"--label-pattern '{pattern}' is not a regular expression: {error}"
        ) from None
    if not regex.groups:
        raise SrcliError(f"--label-pattern '{pattern}' has no group; put ( ) around the label")
    labels = [_first_group(regex, source) for source in sources]
    if missed := [source for source, label in zip(sources, labels, strict=True) if not label]:
        raise SrcliError(
            f"--label-pattern '{pattern}' finds no label in {len(missed):,} of {len(sources):,} "
            f"file names, such as {missed[0]}; widen it, or leave them out with --exclude"
        )
    return labels


def _first_group(regex: re.Pattern[str], source: str) -> str:
    """Search the file name and then, for a pattern with a slash, the folders too."""
    match = regex.search(source.rpartition("/")[2])
    if not match and "/" in regex.pattern:
        match = regex.search(source)
    return next(filter(None, match.groups()), "") if match else ""


def _from_label_file(files: Sequence[FoundFile], label_file: Path) -> list[str]:
    entries: dict[object, Entry] = {}
    for entry in read_label_file(label_file):
        first = entries.setdefault(_file_key(entry.path), entry)
        if composed(first.label) != composed(entry.label):
            raise SrcliError(
                f"{label_file}: lines {first.line} and {entry.line} give {entry.path} two "
                "labels; remove one"
            )
    keys = [_file_key(file.path) for file in files]
    if missed := [file.path for file, key in zip(files, keys, strict=True) if key not in entries]:
        raise SrcliError(
            f"{label_file} has no label for {len(missed):,} of {len(files):,} images, such as "
            f"{missed[0]}; add them (paths are relative to that file), leave them out with "
            "--exclude, or name no images to take just those it lists"
        )
    if unused := len(entries) - len(set(keys)):
        reporting.notice(f"{label_file} also lists {unused:,} not among the images given")
    return [entries[key].label for key in keys]


def _file_key(path: Path) -> object:
    """Equal for every way of writing the path of one file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return os.path.abspath(path)
    return status.st_dev, status.st_ino
