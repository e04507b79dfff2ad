"""Text as people save and type it."""

import math
import os
import re

from charset_normalizer import from_bytes

from ml.errors import InputError

# Left unrestricted, detection reads "µA" as Chinese.
ENCODINGS = ["utf_8", "utf_16", os.environ.get("CREEPAGE_LEGACY_ENCODING", "cp1252")]

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_COMMA_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def decode(data: bytes) -> str:
    match = from_bytes(data, cp_isolation=ENCODINGS, threshold=1.0).best()
    if match is None:
        raise InputError("This is not a text file. Save it as CSV in UTF-8 and try again.")
    return str(match)


def parse_number(text: str) -> float:
    """One typed number, with a decimal point or a decimal comma."""
    typed = text.strip().replace("−", "-")
    if _COMMA_OR_THOUSANDS.fullmatch(typed):
        raise InputError(
            f"“{typed}” could mean {typed.replace(',', '')} or {typed.replace(',', '.')}. "
            "Write it with a decimal point and no thousands separator."
        )
    if not _NUMBER.fullmatch(typed) or math.isinf(number := float(typed.replace(",", "."))):
        raise InputError(f"“{typed[:40]}” is not a number. Write it like 12.5.")
    return number
