"""XLSX sheets as the text that a spreadsheet shows, and the ZIP files that they come in.

Calamine, which reads recordings, is faster than openpyxl but gives no number formats. Names such
as 007, and percentages, depend on those.
"""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from functools import lru_cache
from typing import Any

from defusedxml import DefusedXmlException

from app.core.errors import TooLargeError
from ml.errors import InputError

ZIP_START = b"PK\x03\x04"
MAX_UNPACKED_BYTES = 400_000_000
ALWAYS_ALLOWED_BYTES = 20_000_000
MAX_RATIO = 100
MAX_CELLS = 20_000_000
ENTITIES = "This file declares XML entities, which are not accepted. Export it again without them."

_LITERAL = r'(?:"[^"]*"|\\.|[-/ ])*'
_PADDED = re.compile(rf"({_LITERAL})(00+)({_LITERAL})(?:;.*)?")


@contextmanager
def unpacking(data: bytes) -> Iterator[zipfile.ZipFile]:
    """A ZIP file of a safe size. Whatever goes wrong in reading it is an `InputError`."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            limit = min(MAX_UNPACKED_BYTES, max(ALWAYS_ALLOWED_BYTES, MAX_RATIO * len(data)))
            # No member is ever unpacked past the size that it declares.
            if sum(member.file_size for member in archive.infolist()) > limit:
                raise TooLargeError(
                    f"This unpacks to over {limit / 1e6:,.0f} MB, the limit for a file of its "
                    "size. Save it as CSV, or split it."
                )
            yield archive
    except InputError:
        raise
    except Exception as error:  # The libraries raise almost anything on a damaged file.
        if any(isinstance(each, DefusedXmlException) for each in (error, error.__cause__)):
            raise InputError(ENTITIES) from None
        raise InputError("The file is damaged or was cut short. Save or copy it again.") from error


@contextmanager
def sheets(data: bytes) -> Iterator[list[Iterator[list[str]]]]:
    """The rows of each visible sheet, from its first."""
    import openpyxl  # Slow to load, and most processes never meet a workbook.

    with unpacking(data) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError("This is not an XLSX workbook. Save the table as XLSX or CSV.")
        # It warns of styles and extensions that it drops, which matter only when saving.
        warnings.filterwarnings("ignore", module="openpyxl")
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        with closing(book):
            yield [_rows(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"]


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs state a size that leaves rows out.
    cells = 0
    for row in sheet.iter_rows():
        if (cells := cells + len(row)) > MAX_CELLS:
            raise TooLargeError(f"A sheet has over {MAX_CELLS:,} cells. Save it as CSV.")
        yield [_shown(cell) for cell in row]


def _shown(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case datetime():
            return (value.date() if value.time() == time.min else value).isoformat()
        case int() | float():
            if cell.number_format.endswith("0%"):
                return f"{100 * value:.12g}"
            if value == int(value) and (padding := _padding(cell.number_format)):
                return f"{padding[0]}{int(value):0{padding[1]}}{padding[2]}"
            return f"{value:.15g}"
    return str(value)


@lru_cache(maxsize=256)
def _padding(number_format: str) -> tuple[str, int, str] | None:
    """Formats such as 000 and "T"000 make a name out of a number."""
    if parts := _PADDED.fullmatch(number_format):
        before, after = (re.sub(r'["\\]', "", parts[side]) for side in (1, 3))
        return before, len(parts[2]), after
    return None
