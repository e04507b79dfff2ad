"""Text as people save and type it."""

import math
import os
import re
from collections.abc import Iterable

from charset_normalizer import from_bytes

from ml.errors import InputError

# Left unrestricted, detection reads "µA" as Chinese.
ENCODINGS = ["utf_8", "utf_16", os.environ.get("CREEPAGE_LEGACY_ENCODING", "cp1252")]

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_DECIMAL_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?")
_SPACED = re.compile(r"[+-]?[1-9]\d{0,2}([\s'’]\d{3})+([.,]\d*)?")


def decode(data: bytes) -> str:
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=1.0)
    # Its own ranking marks symbols down, and would read UTF-8's "A→B" as "Aâ†’B".
    match = min(matches, key=lambda each: each.encoding != "utf_8", default=None)
    if match is None:
        raise InputError("This is not a text file. Save it as CSV in UTF-8 and try again.")
    return str(match)


def parse_number(text: str) -> float:
    """One typed number, with a decimal point or a decimal comma."""
    typed = _unspaced(text.strip().replace("−", "-"))
    if "," in typed and _DECIMAL_OR_THOUSANDS.fullmatch(typed):
        raise _ambiguous(typed)
    if not _NUMBER.fullmatch(typed) or math.isinf(number := float(typed.replace(",", "."))):
        raise InputError(f"“{typed[:40]}” is not a number. Write it like 12.5.")
    return number


def _unspaced(text: str) -> str:
    """A space or an apostrophe can only group thousands, so it needs no settling."""
    return re.sub(r"[\s'’]", "", text) if _SPACED.fullmatch(text) else text


def decimal_mark(cells: Iterable[str], small_cells: Iterable[str] = ()) -> str | None:
    """The one that a table's numbers show, or None. `small_cells` cannot hold thousands."""
    telling = [_unspaced(cell) for cell in cells if not _DECIMAL_OR_THOUSANDS.fullmatch(cell)]
    numbers = "".join(filter(_NUMBER.fullmatch, [*telling, *small_cells]))
    marks = [mark for mark in ".," if mark in numbers]
    return marks[0] if len(marks) == 1 else None


def plain_number(cell: str, mark: str | None) -> str:
    """A cell of a table whose `decimal_mark` is `mark`, as `parse_number` reads it rightly."""
    if mark is None:
        if _DECIMAL_OR_THOUSANDS.fullmatch(cell):
            raise _ambiguous(cell)
        return cell
    european = cell if mark == "," else cell.translate(str.maketrans(".,", ",."))
    if _GROUPED.fullmatch(european):
        return european.replace(".", "").replace(",", ".")
    return cell.replace(mark, ".") if _NUMBER.fullmatch(cell) else cell


def _ambiguous(typed: str) -> InputError:
    whole, decimal = re.sub("[.,]", "", typed), float(typed.replace(",", "."))
    return InputError(
        f"“{typed}” could mean {whole} or {decimal:g}. Write it as {whole} or {decimal:.4f}."
    )
