"""Excel workbooks. Each sheet is written out as text for the table reader."""

import csv
import re
import zipfile
from contextlib import ExitStack
from datetime import timedelta
from functools import reduce
from pathlib import Path

from python_calamine import CalamineSheet, CalamineWorkbook

from ml.errors import InputError
from ml.leakage.readers.archives import scratch_path
from ml.leakage.readers.source import Source, check_channel_count, combine
from ml.leakage.readers.tables.layout import NoNumbersError
from ml.leakage.readers.tables.reader import open_table
from ml.reading.options import ReadingOptions

MAX_XML_BYTES = 512 << 20
MAX_CELLS = 30_000_000
ALWAYS_ALLOWED_CELLS = 2_000_000
_COLUMN = re.compile(rb"""r\s*=\s*["']([A-Za-z]{1,3})\d""")
_ROW = re.compile(rb"""r\s*=\s*["'][A-Za-z]*(\d{4,})""")


def check_xlsx(archive: zipfile.ZipFile) -> None:
    """A sheet is loaded as one rectangle, so two far-apart cells could fill the memory."""
    too_large = InputError("This workbook is too large to read. Save the sheet as CSV.")
    if sum(member.file_size for member in archive.infolist()) > MAX_XML_BYTES:
        raise too_large
    for member in archive.infolist():
        xml = archive.read(member)
        columns = max(map(_column_number, set(_COLUMN.findall(xml))), default=0)
        cells = columns * max(map(int, _ROW.findall(xml)), default=1000)
        if cells > min(max(len(xml), ALWAYS_ALLOWED_CELLS), MAX_CELLS):
            raise too_large


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters.upper(), 0)


def open_workbook(
    path: Path, format_name: str, options: ReadingOptions, stack: ExitStack
) -> Source:
    sheets = {}
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        check_channel_count(len(workbook.sheet_names))
        for name in workbook.sheet_names:
            text_path = scratch_path(stack)
            _write(workbook.get_sheet_by_name(name, load_merged_cells=False), text_path)
            try:
                sheets[name] = open_table(text_path, options, stack)
            except NoNumbersError:
                continue  # A sheet of notes.
    return combine(format_name, sheets)


def _write(sheet: CalamineSheet, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        if sheet.height:
            rows = (map(_cell, row) for row in sheet.iter_rows())
            # The last, empty cell shows the separator even when there is one column.
            csv.writer(file, delimiter="\t").writerows([*row, ""] for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, str):
        return " ".join(value.split())
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if not isinstance(value, float):
        return value
    # Only a text cell may show thousands: a number 1.645 must not, and 987 must not show a point.
    text = repr(value).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." else text
