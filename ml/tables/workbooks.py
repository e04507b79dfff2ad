"""A workbook's sheets as lines of text, parted by tabs."""

import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import partial, reduce
from typing import IO

from defusedxml import ElementTree
from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from ml.errors import InputError

XLSX_PART = "xl/workbook.xml"
MAX_XML_BYTES = 512 << 20
MAX_CELLS = 30_000_000
ALWAYS_ALLOWED_CELLS = 2_000_000
ENTITIES = "This file declares XML entities, which are not accepted. Export it again without them."

_COLUMN = re.compile(rb"""r\s*=\s*["']([A-Za-z]{1,3})\d""")
_ROW = re.compile(rb"""r\s*=\s*["'][A-Za-z]*(\d{4,})""")
_EMPTY_CELL = re.compile(rb"<(?:\w+:)?c\s[^<>]*(?:/>|></(?:\w+:)?c>)")
_EMPTY_ROW = re.compile(rb"<(?:\w+:)?row\s[^<>]*(?:/>|>\s*</(?:\w+:)?row>)")
_LITERAL = r'(?:"[^"]*"|\\.|[-/ ])*'
_PADDED = re.compile(rf"({_LITERAL})(00+)({_LITERAL})(?:;.*)?")
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}

Formats = Mapping[tuple[int, int], str]
"""Number formats by row and column, from 0."""


@dataclass(frozen=True)
class Worksheet:
    name: str
    is_visible: bool
    lines: Callable[[], Iterator[str]]
    """From its first row, each with a line break."""


def check_xlsx(archive: zipfile.ZipFile) -> None:
    """A sheet is loaded as one rectangle, so two far-apart cells could fill the memory."""
    too_large = InputError("This workbook is too large to read. Save the sheet as CSV.")
    if sum(member.file_size for member in archive.infolist()) > MAX_XML_BYTES:
        raise too_large
    for member in archive.infolist():
        if b"<!ENTITY" in (xml := archive.read(member))[:4096]:
            raise InputError(ENTITIES)
        # A cell with only a style is not loaded.
        if _is_sparse(xml) and _is_sparse(_EMPTY_ROW.sub(b"", _EMPTY_CELL.sub(b"", xml))):
            raise too_large


def _is_sparse(xml: bytes) -> bool:
    columns = max(map(_column_number, set(_COLUMN.findall(xml))), default=0)
    cells = columns * max(map(int, _ROW.findall(xml)), default=1000)
    return cells > min(max(len(xml), ALWAYS_ALLOWED_CELLS), MAX_CELLS)


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters.upper(), 0)


def worksheets(file: IO[bytes], shown: zipfile.ZipFile | None = None) -> list[Worksheet]:
    """Given its archive as `shown`, names such as 007 and percentages read as they are shown.

    Otherwise numbers are written so that none could be taken for thousands.
    """
    workbook = CalamineWorkbook.from_filelike(file)

    def lines(name: str) -> Iterator[str]:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        return _lines(sheet, _formats(shown, name) if shown else None)

    return [
        Worksheet(each.name, each.visible == SheetVisibleEnum.Visible, partial(lines, each.name))
        for each in workbook.sheets_metadata
    ]


def _lines(sheet: CalamineSheet, formats: Formats | None) -> Iterator[str]:
    if sheet.start is None:
        return
    for number, row in enumerate(sheet.iter_rows()):
        if formats is None:
            cells = map(_exact, row)
        else:
            styles = (formats.get((number, sheet.start[1] + n), "") for n in range(len(row)))
            cells = map(_shown, row, styles)
        # The last, empty cell shows the separator even when there is one column.
        yield "\t".join([*cells, "\n"])


def _text(value: object) -> str:
    text = " ".join(str(value).split())
    return '"{}"'.format(text.replace('"', '""')) if '"' in text else text


def _exact(value: object) -> str:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if not isinstance(value, float):
        return _text(value)
    # Only a text cell may show thousands: a number 1.645 must not, and 987 must not show a point.
    text = repr(value).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." else text


def _shown(value: object, number_format: str) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case datetime():
            return (value.date() if value.time() == time.min else value).isoformat()
        case timedelta():
            minutes = round(value.total_seconds() / 60)
            return f"{minutes // 60}:{minutes % 60:02}"
        case int() | float() if number_format.endswith("0%"):
            return f"{100 * value:.12g}"
        case int() | float() if value % 1 == 0 and (parts := _PADDED.fullmatch(number_format)):
            before, after = (re.sub(r'["\\]', "", parts[side]) for side in (1, 3))
            return f"{before}{int(value):0{len(parts[2])}}{after}"
        case int() | float():
            return f"{value:.15g}"
    return _text(value)


def _formats(archive: zipfile.ZipFile, sheet_name: str) -> Formats:
    """Those that change what a number means. Calamine gives none, so they are looked up here."""

    def found(part: str, path: str) -> list[dict[str, str]]:
        if part not in archive.namelist():
            return []
        return [each.attrib for each in ElementTree.fromstring(archive.read(part)).iterfind(path)]

    own = found("xl/styles.xml", "{*}numFmts/{*}numFmt")
    codes = _BUILT_IN_FORMATS | {each["numFmtId"]: each["formatCode"] for each in own}
    styles = {
        str(number).encode(): code
        for number, style in enumerate(found("xl/styles.xml", "{*}cellXfs/{*}xf"))
        if (code := codes.get(style.get("numFmtId", ""), "")).endswith("0%")
        or _PADDED.fullmatch(code)
    }
    if not styles:
        return {}
    sheet = next(s for s in found(XLSX_PART, "{*}sheets/{*}sheet") if s["name"] == sheet_name)
    link = next(value for name, value in sheet.items() if name.endswith("}id"))
    links = {each["Id"]: each["Target"] for each in found("xl/_rels/workbook.xml.rels", "*")}
    part = links[link][1:] if links[link].startswith("/") else f"xl/{links[link]}"
    styled = rb'<(?:\w+:)?c(?=[^<>]*\ss="(%b)")[^<>]*\sr="([A-Z]+)(\d+)"' % b"|".join(styles)
    return {
        (int(row) - 1, _column_number(letters) - 1): styles[style]
        for style, letters, row in re.findall(styled, archive.read(part))
    }
