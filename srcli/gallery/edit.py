"""Add, erase and relabel samples. Each function returns new contents, with everything refitted."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from srcli.arrays import Flags
from srcli.errors import SrcliError, unknown
from srcli.gallery.contents import Contents, Settings, fixed_at_creation
from srcli.gallery.fitting import after_enroll, refit_all
from srcli.inspection.conflicts import without_misfiled_faces
from srcli.io.folders import storable
from srcli.io.labels import unified
from srcli.io.loading import load_labelled
from srcli.io.options import ReadOptions
from srcli.samples import Samples, extended, without_repeats
from srcli.vision.models import Models


def created(sources: Sequence[Path | NDArray[Any]], options: ReadOptions) -> Contents:
    """A new gallery of these samples, with nothing fitted yet."""
    new = load_labelled(sources, options)
    samples = _extended(new.select(slice(0)), new, options)
    embedder = Models.find(options.models).record if options.faces else None
    return Contents(samples, Settings(options.crop, options.grey, embedder))


def enrolled(
    contents: Contents, sources: Sequence[Path | NDArray[Any]], options: ReadOptions
) -> Contents:
    if options.grey and not contents.settings.grey:
        raise fixed_at_creation("keeps colour", "grey")
    if contents.unrated:
        contents = refit_all(rated(contents, options))
    new = load_labelled(sources, contents.reading(options), contents.samples)
    return after_enroll(replace(contents, samples=_extended(contents.samples, new, options)))


def _extended(old: Samples, new: Samples, options: ReadOptions) -> Samples:
    samples = extended(old, new, options.allow_conflicts)
    if samples.kind != "faces" or options.allow_conflicts:
        return samples
    return without_misfiled_faces(samples, len(old), options.skip_unreadable)


def rated(contents: Contents, options: ReadOptions) -> Contents:
    """The gallery with the poorness of its faces, which takes their embedder if it lacks that."""
    if not contents.unrated:
        return contents
    from srcli.io import photographs

    models = photographs.models_for(contents.reading(options))
    # The calibrations keep their settings, but no longer hold.
    stale = {name: replace(each, arrays={}) for name, each in contents.calibrations.items()}
    return replace(
        contents, samples=photographs.rated(contents.samples, models), calibrations=stale
    )


def embedded(contents: Contents, models: Models) -> Contents:
    """The faces as another network embeds them."""
    from srcli.io.photographs import for_gallery

    if (contents.settings.embedder or {}).get("fingerprint") == models.fingerprint:
        return contents
    settings = replace(contents.settings, embedder=models.record)
    return refit_all(
        replace(contents, samples=for_gallery(contents.samples, models), settings=settings)
    )


def removed(contents: Contents, which: Flags) -> Contents:
    kept = contents.samples.select(np.flatnonzero(~which))
    return refit_all(replace(contents, samples=kept)) if kept else Contents(kept, contents.settings)


def renamed(contents: Contents, which: Flags, new: str, merge: bool) -> Contents:
    """Give some samples of one identity a `new` label, which may be enrolled only to `merge`."""
    samples = contents.samples
    old = samples.labels[which.argmax()]
    if not (new := storable(new).strip()):
        raise SrcliError("the new label is empty; give a name")
    if new == old:
        raise SrcliError(f"the label is '{new}' already; give another name")
    if new in samples.names and not merge:
        raise SrcliError(f"'{new}' is enrolled already; to make the two one, add `merge`")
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


def chosen(samples: Samples, labels: Sequence[str], ids: Sequence[str] = ()) -> Flags:
    """Which samples have one of the labels, if any are given, and likewise one of the ids."""
    names = {enrolled_label(samples, label) for label in labels} or set(samples.names)
    which = np.array([label in names for label in samples.labels], dtype=bool)
    if not ids:
        return which
    known = np.array(samples.ids, dtype=str)
    if missing := set(ids).difference(known[which].tolist()):
        where = " under the given labels" if labels else ""
        raise SrcliError(f"no image{where} has the id '{min(missing)}'; see srcli info `images`")
    which &= np.isin(known, ids)
    if not labels and which.sum() > len(set(ids)):
        raise SrcliError("such a picture is under several labels; name the labels to take it from")
    return which
