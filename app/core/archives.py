"""The sheets in a file as it was sent: text, a workbook, or an archive of text files."""

import gzip
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import PurePosixPath

from app.core.errors import TooLargeError
from ml.errors import InputError
from ml.reading.text import decode
from ml.tables.records import Sheet
from ml.tables.workbooks import XLSX_PART, Worksheet, check_xlsx, worksheets

ZIP_START = b"PK\x03\x04"
GZIP_START = b"\x1f\x8b"
MAX_UNPACKED_BYTES = 400_000_000
ALWAYS_ALLOWED_BYTES = 20_000_000
MAX_RATIO = 100
MAX_SHEETS = 200
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".epw")
NOT_TABLES = {
    b"\xd0\xcf\x11\xe0": "an old XLS workbook, or one with a password",
    b"%PDF": "a PDF document",
    b"SQLite format 3": "a database or GeoPackage",
}


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (InputError, GeneratorExit, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # The libraries raise almost anything, or panic.
        raise InputError("The file is damaged or was cut short. Save or copy it again.") from error


def _limit(data: bytes) -> int:
    return min(MAX_UNPACKED_BYTES, max(ALWAYS_ALLOWED_BYTES, MAX_RATIO * len(data)))


def _check_size(data: bytes, unpacked_bytes: int) -> None:
    if unpacked_bytes > (limit := _limit(data)):
        raise TooLargeError(
            f"This unpacks to over {limit / 1e6:,.0f} MB, the limit for a file of its size. "
            "Save it as CSV, or split it."
        )


@contextmanager
def unpacking(data: bytes) -> Iterator[zipfile.ZipFile]:
    """A ZIP file of a safe size. Whatever goes wrong in reading it is an `InputError`."""
    with _refusing_damage(), zipfile.ZipFile(io.BytesIO(data)) as archive:
        # No member is ever unpacked past the size that it declares.
        _check_size(data, sum(member.file_size for member in archive.infolist()))
        yield archive


def members(archive: zipfile.ZipFile, *suffixes: str) -> list[str]:
    """Without the hidden files that desktops add."""
    found = (name for name in archive.namelist() if name.casefold().endswith(suffixes))
    return [name for name in found if not PurePosixPath(name).name.startswith(".")]


@contextmanager
def sheets_in(data: bytes) -> Iterator[list[Sheet]]:
    if data.startswith(ZIP_START):
        with unpacking(data) as archive:
            yield _zipped_sheets(data, archive)[:MAX_SHEETS]
        return
    if data.startswith(GZIP_START):
        with _refusing_damage():
            unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(_limit(data) + 1)
        _check_size(data, len(unpacked))
        data = unpacked
    for start, what in NOT_TABLES.items():
        if data.startswith(start):
            raise InputError(f"This is {what}. Save the table as XLSX or CSV.")
    yield [Sheet(None, partial(decode, data))]


def _zipped_sheets(data: bytes, archive: zipfile.ZipFile) -> list[Sheet]:
    def written_out(sheet: Worksheet) -> str:
        return "".join(sheet.lines())

    def unpacked(name: str) -> str:
        return decode(archive.read(name))

    if XLSX_PART in archive.namelist():
        check_xlsx(archive)
        visible = (each for each in worksheets(io.BytesIO(data), archive) if each.is_visible)
        return [Sheet(each.name, partial(written_out, each), is_workbook=True) for each in visible]
    if not (names := members(archive, *TEXT_SUFFIXES)):
        raise InputError("This is not an XLSX workbook. Save the table as XLSX or CSV.")
    return [Sheet(name, partial(unpacked, name)) for name in names]
