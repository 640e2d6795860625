"""Add, erase and relabel samples. Each function returns new contents, with everything refitted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from srcli.arrays import Flags
from srcli.errors import SrcliError, unknown
from srcli.gallery.contents import Contents, Settings
from srcli.gallery.fitting import after_enroll, refit_all
from srcli.io.folders import storable
from srcli.io.labels import unified
from srcli.io.options import ReadOptions
from srcli.kinds import kind_of, load_labelled
from srcli.samples import Samples, extended, without_repeats


def created(sources: Sequence[Any], options: ReadOptions) -> Contents:
    """A new gallery of these samples, with nothing fitted yet."""
    return Contents(_as_stored(new_samples(sources, options)), Settings(options.crop, options.grey))


def new_samples(sources: Sequence[Any], options: ReadOptions) -> Samples:
    """Labelled samples without repeats, or an error if two labels conflict."""
    new = load_labelled(sources, options)
    return _extended(new.select(slice(0)), new, options)


def enrolled(contents: Contents, sources: Sequence[Any], options: ReadOptions) -> Contents:
    if options.grey and contents.samples.has("grey") and not contents.settings.grey:
        raise kind_of(contents.samples).fixed("keeps colour", "grey")
    contents = upgraded(contents, options)
    new = _as_stored(load_labelled(sources, contents.reading(options), contents.samples))
    return after_enroll(replace(contents, samples=_extended(contents.samples, new, options)))


def _as_stored(samples: Samples) -> Samples:
    return samples.keeping(*(array.name for array in kind_of(samples).stored))


def _extended(old: Samples, new: Samples, options: ReadOptions) -> Samples:
    samples = extended(old, new, options.allow_conflicts)
    if options.allow_conflicts:
        return samples
    return kind_of(samples).without_misfiled(samples, len(old), options.skip_unreadable)


def upgraded(contents: Contents, options: ReadOptions) -> Contents:
    """The gallery with the arrays that an earlier release did not store."""
    samples = kind_of(contents.samples).upgraded(contents.samples, options)
    if samples is contents.samples:
        return contents
    # The calibrations keep their settings, but no longer hold.
    stale = {name: replace(each, arrays={}) for name, each in contents.calibrations.items()}
    return replace(contents, samples=samples, calibrations=stale)


def embedded(contents: Contents, options: ReadOptions) -> Contents:
    """The pictures as the network of `options` embeds them."""
    samples = kind_of(contents.samples).embedded_anew(contents.samples, options)
    if samples is contents.samples:
        return contents
    return refit_all(replace(contents, samples=samples))


def removed(contents: Contents, which: Flags) -> Contents:
    kept = contents.samples.select(np.flatnonzero(~which))
    return refit_all(replace(contents, samples=kept)) if kept else Contents(kept, contents.settings)


def renamed(contents: Contents, which: Flags, new: str, merge: bool) -> Contents:
    """Give some samples of one identity a `new` label, which may be enrolled only to `merge`."""
    samples = contents.samples
    old = samples.labels[which.argmax()]
    if not (new := storable(new).strip()):
        raise SrcliError("the new label is empty", "give a name")
    if new == old:
        raise SrcliError(f"the label is '{new}' already", "give another name")
    if new in samples.names and not merge:
        raise SrcliError(f"'{new}' is enrolled already", "to make the two one, add `merge`")
    labels = (new if moves else label for moves, label in zip(which, samples.labels, strict=True))
    relabelled = replace(samples, labels=tuple(labels))
    if np.array_equal(relabelled.classes, samples.classes):
        # What is fitted knows which samples belong together, but not what they are called.
        return replace(contents, samples=relabelled)
    return refit_all(replace(contents, samples=without_repeats(relabelled)))


def enrolled_label(samples: Samples, typed: str) -> str:
    """The label that the user means, whichever way its accents were typed."""
    [label] = unified([storable(str(typed))], samples.names)
    if label not in samples.names:
        raise unknown("label", label, samples.names)
    return label


def chosen(samples: Samples, labels: Sequence[str], images: Sequence[str] = ()) -> Flags:
    """Which samples have one of the labels, if any are given, and likewise are among `images`."""
    names = {enrolled_label(samples, label) for label in labels} or set(samples.names)
    which = np.array([label in names for label in samples.labels], dtype=bool)
    if not images:
        return which
    named = np.zeros(len(samples), bool)
    for image in images:
        named[_place_of(image, samples, np.flatnonzero(which).tolist(), bool(labels))] = True
    return named


def _place_of(image: str, samples: Samples, among: list[int], under_labels: bool) -> list[int]:
    """The sample with this id, or else this source. Either path may be the end of the other."""
    path = "/" + storable(image).replace("\\", "/")
    by_id = [at for at in among if samples.ids[at] == image]
    sources = {at: "/" + samples.sources[at] for at in among}
    places = (
        by_id
        or [at for at, source in sources.items() if source == path]
        or [at for at, source in sources.items() if source.endswith(path) or path.endswith(source)]
    )
    if not places:
        where = " under the given labels" if under_labels else ""
        raise SrcliError(
            f"no image{where} has the id or source '{image}'", "see srcli info `images`"
        )
    if len({samples.ids[at] for at in places}) > 1:
        found = " or ".join(f"{samples.ids[at]} ({samples.sources[at]})" for at in places[:3])
        raise SrcliError(f"'{image}' could be {found}", "give its id")
    if len(places) > 1 and not under_labels:
        raise SrcliError(
            "such a picture is under several labels", "name the labels to take it from"
        )
    return places
