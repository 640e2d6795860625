"""Errors that the user can mend."""

import difflib
from collections.abc import Iterable


class SrcliError(Exception):
    """Bad input. The message is one line that names the cause and the remedy."""


class NotApplicableError(SrcliError):
    """A well-formed setting that this data cannot give, such as too many dimensions."""


def unknown(kind: str, name: str, known: Iterable[str]) -> SrcliError:
    """The error for a mistyped name, which suggests the nearest real one."""
    names = list(known)
    folded = {candidate.casefold(): candidate for candidate in names}
    if close := difflib.get_close_matches(name.casefold(), folded, n=1):
        return SrcliError(f"unknown {kind} '{name}'; did you mean '{folded[close[0]]}'?")
    if not names:
        return SrcliError(f"unknown {kind} '{name}'; there is none to choose")
    listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
    return SrcliError(f"unknown {kind} '{name}'; choose from {listed}")
