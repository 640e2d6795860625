"""Keep users' text from acting on the terminal or the spreadsheet that shows it."""

import re
from collections.abc import Sequence

# Controls, line and paragraph separators, overrides of text direction, and the lone surrogates
# that stand for undecodable bytes in file names.
_ACTIVE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"\s*(?![+-]\d+(\.\d+)?$)[=+@-]")


def plain(text: str) -> str:
    """`text` on one line, with each character that a terminal would obey written as an escape."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


def spreadsheet_text(text: str) -> str:
    """Plain `text`, after an apostrophe if a spreadsheet would run it as a formula."""
    shown = plain(text)
    return f"'{shown}" if _FORMULA.match(shown) else shown


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """Such as `1 image` or `1,205 images`."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def headcount(labels: Sequence[str]) -> str:
    """Such as `1,205 images of 38 identities`, given each image's label."""
    identities = counted(len(set(labels)), "identity", "identities")
    return f"{counted(len(labels), 'image')} of {identities}"
