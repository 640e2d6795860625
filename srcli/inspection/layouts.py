"""Refuse a folder whose labels would be wrong, and suggest the pattern that gets them right.

A label is always the image's own folder: nothing here chooses another. The shape of the paths
offers rival labels, in the file names or in the folders above, and the pictures choose. No language
is assumed, but for two conventions: dates, and the parts of a data set such as train and test.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from srcli import reporting
from srcli.arrays import Ints, evenly, members_by_class
from srcli.errors import SrcliError
from srcli.inspection.comparing import Comparer
from srcli.samples import Samples

# One such name alone proves little: Val is a person, and a train is an object.
_SPLIT = re.compile(
    r"(train|test)(ing)?|val(id(ation)?)?|gallery|probes?|query|(split|fold)[-_ ]?\d+", re.I
)
_YEAR = r"(19[5-9]|20[0-3])\d"
_MONTH, _DAY = r"(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
_DATE = re.compile(
    rf"(?<!\d)({_YEAR}[-_. ]?{_MONTH}([-_. ]?{_DAY})?|\d\d?[-_.]\d\d?[-_.]{_YEAR})(?!\d)"
)
# A bare counter, or a camera's name for a file: four characters and four digits, or a date.
_COUNTED = re.compile(rf"\D*0*\d\d?\D?|\d+|\w{{4}}\d{{4}}|.*{_DATE.pattern}.*")

# The patterns that take a label from a file's name, in which -, _, . and space part the fields.
_FIELD, _GAP, _ENDING = r"[^-_. ]+", r"[-_. ]+", r"(?:\.\w+)?$"
_WHOLE_NAME = rf"^(.+?){_ENDING}"
_BUT_FOR_COUNTER = rf"^(.+?)(?:[-_ ]+\(?\d+\)?)?{_ENDING}"
_PARTS_OF_NAMES = (
    _BUT_FOR_COUNTER,
    rf"^(\D+?)[-_. (]*(?:\d.*)?{_ENDING}",  # All before the first digit
    rf"\d[-_. ]*(\D+?){_ENDING}",  # All after the last
    rf"^({_FIELD})",  # The first field
    rf"^({_FIELD}{_GAP}{_FIELD}){_GAP}{_FIELD}\b",  # The first two
    rf"^(.+){_GAP}{_FIELD}\.\w+$",  # All but the last
    rf"^{_FIELD}{_GAP}(.+)\.\w+$",  # All but the first
)

# The most labels that are looked at, pictures of each, and pictures that are compared.
_LABELS, _PICTURES_A_LABEL, _TRIED = 8, 6, 24
# A few stray files must not hide the scheme of the rest.
_MOST = 0.8
# Pictures are of one identity if this share of them is like another.
_ALIKE = 0.4
# The standard deviations by which an agreement must pass chance.
_BEYOND_CHANCE = 3


class _Rival(NamedTuple):
    """Other labels for the same files, and the pattern that gives them."""

    pattern: str
    labels: Sequence[str]


class _Outcome(NamedTuple):
    """Some pictures were each compared with those outside their own group."""

    tried: int
    # The shares whose nearest picture was surely the same identity, alike, and surely different.
    same: float
    alike: float
    different: float
    # For some labels, how much more often than by chance the nearest has the same: from 0 to 1.
    agreement: Callable[[Sequence[object]], float]

    def shows_strangers(self, share: float) -> bool:
        """A few pictures of one identity may all fail to match, so few must be unanimous."""
        return self.different >= max(share, min(4 / max(self.tried, 1), 1)) and not self.alike


@dataclass
class _Layout:
    """Pictures and the files that they came from."""

    samples: Samples
    # The position of each file's sample, and the name of its source.
    places: Ints
    sources: list[str]
    folders: list[Path]
    comparer: Callable[[Samples], Comparer]

    @property
    def names(self) -> list[str]:
        return [source.rpartition("/")[2] for source in self.sources]

    @property
    def labels(self) -> list[str]:
        return [folder.name for folder in self.folders]

    def compare(self, files: Ints, groups: Sequence[object]) -> _Outcome:
        """Compare each of some files with the others of them that are in other `groups`."""
        hidden = _numbered([groups[file] for file in files])
        if not hidden.any():
            return _Outcome(0, 0, 0, 0, lambda _: 0)
        tried = evenly(len(files), _TRIED)
        found = self.comparer(self.samples.select(self.places[files]))(tried, hidden)

        def agreement(labels: Sequence[object]) -> float:
            own = _numbered([labels[file] for file in files])
            visible = hidden[tried, None] != hidden
            chances = ((own[tried, None] == own) & visible).sum(axis=1) / visible.sum(axis=1)
            gain = (own[found.nearest] == own[tried]).sum() - chances.sum()
            if gain <= _BEYOND_CHANCE * np.sqrt(chances @ (1 - chances)) or gain < 1:
                return 0
            return float(gain / (1 - chances[chances > 0]).sum())

        shares = found.same.mean(), found.alike.mean(), found.different.mean()
        return _Outcome(len(tried), *shares, agreement)


def check_layout(
    samples: Samples,
    files: Mapping[int, Path],
    enrolled: Collection[str],
    comparer: Callable[[Samples], Comparer],
) -> None:
    """`files` has the path of each sample that takes its label from its folder."""
    parents = [os.path.dirname(path) for path in files.values()]
    folders = {parent: Path(os.path.abspath(parent)) for parent in set(parents)}
    sources = [samples.sources[place] for place in files]
    layout = _Layout(samples, np.array([*files]), sources, [folders[p] for p in parents], comparer)
    _check_splits(layout)
    if not set(layout.labels) <= set(enrolled):
        _check_folders_above(layout)
        _check_finer_labels(layout)


def _check_splits(layout: _Layout) -> None:
    """Refuse labels that are the parts of a data set."""
    labels = list(dict.fromkeys(layout.labels))
    splits = [label for label in labels if _SPLIT.fullmatch(label)]
    if len(splits) < 2 and [label.lower() for label in labels] not in (["train"], ["test"]):
        return
    if len({folder.parent for folder in layout.folders}) > 1:
        remedy = f"`label_pattern` '{_folder_pattern(1)}' to use the folders above them"
    elif rival := _likeliest(layout, list(_in_file_names(layout))):
        remedy = f"`label_pattern` '{rival.pattern}' to use the file names"
    else:
        remedy = "`label` NAME or `labels` FILE to say what the images show"
    raise SrcliError(
        f"the labels would be folders that look like parts of a data set ({_some(splits)})",
        f"give {remedy}, or `label_pattern` '{_folder_pattern(0)}' if they are the labels",
    )


# Too many labels: ada/2023 and ada/2024 are one person.


def _check_folders_above(layout: _Layout) -> None:
    if len(set(layout.folders)) < 2:
        return
    for rival in _in_folders_above(layout):
        if _are_occasions(layout, rival):
            inner = [a for a, b in zip(layout.labels, rival.labels, strict=True) if a != b]
            raise SrcliError(
                f"the labels would be folders ({_some(inner)}) that seem to be occasions of those "
                f"above them ({_some(rival.labels)})",
                f"give `label_pattern` '{rival.pattern}' to use those, or `label_pattern` "
                f"'{_folder_pattern(0)}' if the inner folders are the labels",
            )


def _in_folders_above(layout: _Layout) -> Iterator[_Rival]:
    """The folders at each level below the one that holds them all; last, that one itself."""
    distinct = set(layout.folders)
    root = Path(os.path.commonpath(distinct))
    depths = {len(folder.parts) for folder in distinct}
    first, source = layout.folders[0], layout.sources[0]
    levels = [*range(len(root.parts) + 1, min(max(depths) - 1, min(depths)) + 1), len(root.parts)]
    for level in levels:
        # How many of the folders in a source's name come before the one at this level.
        before = source.count("/") - (len(first.parts) - level) - 1
        if len(depths) == 1:
            pattern = _folder_pattern(min(depths) - level)
        elif before >= 0 and len({s.count("/") for s in layout.sources}) > 1:
            pattern = "^" + "[^/]+/" * before + "([^/]+)/"
        else:
            pattern = ".*/" + re.sub(r"\W", ".", first.parts[level - 2]) + "/([^/]+)/"
        yield _Rival(pattern, [folder.parts[level - 1] for folder in layout.folders])


def _are_occasions(layout: _Layout, rival: _Rival) -> bool:
    """Whether the folders under each owner show one identity, by their names or their pictures."""
    owners = rival.labels
    inner = {f: owner for f, owner in zip(layout.folders, owners, strict=True) if f.name != owner}
    names = [folder.name for folder in inner]
    alone = len(set(owners)) == 1
    dated = bool(names) and _are_dates(names, alone)
    if not names or (alone and not dated):
        return False
    if all(re.fullmatch(rf"{re.escape(inner[f])} \(?\d\)?", f.name) for f in inner):
        return True  # As file managers name a second folder: "ada/ada 2".
    files = _some_files(owners, layout.folders)
    outcome = layout.compare(files, layout.folders)
    by_owner, by_label = outcome.agreement(owners), outcome.agreement(layout.labels)
    if dated:  # Ids may look like dates, so the pictures have a veto.
        return by_label <= by_owner and not outcome.shows_strangers(0.5)
    # Where the same names recur, they are either people or occasions. Otherwise the owners may be
    # teams or families, whose pictures are somewhat alike without being of one identity.
    recurring = 2 * len(set(names)) <= len(names)
    if by_owner > by_label and (recurring or outcome.same >= 0.5):
        return True
    if by_owner > max(by_label, 0.5) and outcome.different < 0.5:
        _notice_doubt(rival)
    return False


def _are_dates(names: Sequence[str], alone: bool) -> bool:
    if not alone:
        year = re.compile(rf"(.*[\W_])?{_YEAR}([\W_].*)?")
        return _share([bool(_DATE.search(n) or year.fullmatch(n)) for n in names]) >= _MOST
    if all(re.fullmatch(_YEAR, name) for name in names):
        # The identities of a set may be numbered from 2001.
        return max(names) >= "2010" or int(max(names)) - int(min(names)) >= len(names)
    return all(map(_DATE.match, names))


# Too few labels: staff/ada.png and staff/bo.png are two people, as are ada/images and bo/images.


def _check_finer_labels(layout: _Layout) -> None:
    rivals = list(_in_file_names(layout))
    if len(set(layout.labels)) == 1 < len(set(layout.folders)):
        rivals = [rival for rival in _in_folders_above(layout) if len(set(rival.labels)) > 1]
    if len(set(layout.labels)) == 1:
        rival = _several_in_one(layout, rivals)
    else:
        wrong_folders = any(_fits_better(layout, each) for each in rivals)
        rival = _likeliest(layout, rivals) if wrong_folders else None
    if rival is None:
        return
    if len(set(layout.labels)) == 1:
        wrong, insist = f"the label '{layout.labels[0]}'", "`label` NAME if they all show one"
    else:
        wrong = f"labels such as '{layout.labels[0]}'"
        insist = f"`label_pattern` '{_folder_pattern(0)}' if the folders are the labels"
    raise SrcliError(
        f"all {len(layout.sources):,} images would get {wrong}, but they seem to show "
        f"{len(set(rival.labels)):,} identities ({_some(rival.labels)})",
        f"give `label_pattern` '{rival.pattern}' to use those, or {insist}",
    )


def _in_file_names(layout: _Layout) -> Iterator[_Rival]:
    """Each way to part the files by their names, the finest first; but the whole name last."""
    names, folders = layout.names, layout.labels
    named_after = [name.startswith(folder) for name, folder in zip(names, folders, strict=True)]
    if len(set(folders)) > 1 and _share(named_after) >= _MOST:
        return
    rivals: dict[bytes, _Rival] = {}
    for pattern in *_PARTS_OF_NAMES, _WHOLE_NAME:
        labels = [found[1] if found else "" for found in map(re.compile(pattern).search, names)]
        usable = _share([bool(label) and not _DATE.search(label) for label in labels]) >= _MOST
        if len(set(labels)) > 1 and (usable or pattern == _WHOLE_NAME):
            rivals.setdefault(_numbered(labels).tobytes(), _Rival(pattern, labels))
    yield from sorted(rivals.values(), key=lambda rival: -(len(set(rival.labels)) % len(names)))


def _several_in_one(layout: _Layout, rivals: list[_Rival]) -> _Rival | None:
    """The labels that files under a single one should have, if they show several identities."""
    if (rival := _likeliest(layout, rivals)) is None:
        return None
    across = layout.compare(_some_files(rival.labels), rival.labels)
    if across.same >= _ALIKE:
        return None
    # Numbered files are seldom of several identities, so it takes more to show that.
    counted = _share([bool(_COUNTED.fullmatch(label)) for label in set(rival.labels)]) >= _MOST
    personal = _share(list(map(_is_full_name, set(rival.labels)))) >= _MOST
    support, unlike = _support(layout, rival), across.alike < _ALIKE
    if across.shows_strangers(1 if counted else 0.5) or (unlike and (personal or support)):
        return rival
    if support or (unlike and not counted):
        _notice_doubt(rival)
    return None


def _notice_doubt(rival: _Rival) -> None:
    reporting.notice(
        f"each image's label is its folder's name; if the identities are {_some(rival.labels)} "
        f"instead, give `label_pattern` '{rival.pattern}'"
    )


def _likeliest(layout: _Layout, rivals: list[_Rival]) -> _Rival | None:
    """The finest labels that the pictures bear out, or else the finest that they do not refute."""
    merits = [_support(layout, rival) for rival in rivals]
    for at, rival in enumerate(rivals):
        if merits[at]:  # Labels that part one identity are too fine.
            merits[at] -= layout.compare(_some_files(rival.labels), rival.labels).same
    if max(merits, default=0) > 0:
        return next(
            r for r, merit in zip(rivals, merits, strict=True) if merit > _MOST * max(merits)
        )
    for rival in rivals[:-1]:
        files = _some_files(rival.labels)
        alone = range(len(rival.labels))
        if rival.pattern == _BUT_FOR_COUNTER and layout.compare(files, alone).different < 0.5:
            return rival
    return rivals[-1] if rivals else None


def _support(layout: _Layout, rival: _Rival) -> float:
    """How far each picture's nearest is one with the same rival label."""
    counts = Counter(rival.labels)
    if _share([counts[label] > 1 for label in rival.labels]) < _MOST:
        return 0
    alone = range(len(rival.labels))
    return layout.compare(_some_files(rival.labels), alone).agreement(rival.labels)


def _fits_better(layout: _Layout, rival: _Rival) -> bool:
    """Whether pictures in several folders go by their file names, and not by their folders."""
    cells = list(zip(layout.labels, rival.labels, strict=True))
    folders_a_name = Counter(name for _, name in set(cells))
    if _share([count > 1 for count in folders_a_name.values()]) >= 0.5:
        # As in day1/ada.png and day2/ada.png; or in ada/smile.png and bo/smile.png.
        outcome = layout.compare(_some_files(rival.labels, layout.labels), cells)
        by_name, by_folder = map(outcome.agreement, (rival.labels, layout.labels))
        return by_name > max(by_folder, 0.5) and outcome.different < 0.5
    # As in staff/ada.png and guests/bo.png. The fullest folder speaks for the rest.
    [(folder, names)] = Counter(folder for folder, _ in set(cells)).most_common(1)
    if names < 3 or _share([bool(_COUNTED.fullmatch(name)) for name in folders_a_name]) >= _MOST:
        return False
    own = np.flatnonzero(np.equal(layout.labels, folder))
    outcome = layout.compare(own[_some_files([rival.labels[file] for file in own.tolist()])], cells)
    if outcome.different and not (outcome.alike or outcome.shows_strangers(0.5)):
        _notice_doubt(rival)
    return outcome.shows_strangers(0.5)


def _is_full_name(label: str) -> bool:
    words = re.split(r"[-_ ]+", label)
    return len(words) > 1 and all(word.isalpha() and word.istitle() for word in words)


def _some_files(labels: Sequence[object], within: Sequence[object] | None = None) -> Ints:
    """A few files of each of the commonest labels, no more than two from one part `within` it."""
    by_label = members_by_class(_numbered(labels))
    chosen = []
    for files in sorted(by_label, key=len, reverse=True)[:_LABELS]:
        parts = defaultdict(list)
        for file in files.tolist():
            parts[within[file] if within else file].append(file)
        chosen += [file for part in parts.values() for file in part[:2]][:_PICTURES_A_LABEL]
    return np.array(chosen)


def _numbered(values: Sequence[object]) -> Ints:
    """A number for each distinct value, in order of first appearance."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values])


def _share(flags: Sequence[bool]) -> float:
    return sum(flags) / len(flags)


def _folder_pattern(above: int) -> str:
    return "([^/]+)" + "/[^/]+" * (above + 1) + "$"


def _some(names: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(distinct[:3]) + (", ..." if len(distinct) > 3 else "")
