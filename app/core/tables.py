"""Tables that people keep in spreadsheets: registers, manifests and lists of swabs."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeVar

from app.core import workbooks
from app.core.errors import FieldError, RowProblem, RowsError, TooLargeError
from app.core.exports import FORMULA_STARTS
from ml.errors import InputError
from ml.text import decimal_mark, decode, plain_number

T = TypeVar("T")
Cells = dict[int, dict[str, str]]
"""By row number, then column name."""

MAX_ROWS = 1_000_000
MAX_PROBLEMS = 100
HEADER_SEARCH_ROWS = 30
SEPARATORS = ",;\t|"
BLANKS = {"", "-", "–", "n/a", "#n/a", "null"}
UNIT_SPELLINGS = {"kv": "kv", "mm": "mm", "m": "m", "pct": "%", "days": "d|days?", "c": "°? ?c"}
"""By the end of a column's name, the unit that people also type into its cells."""
SMALL_NUMBERS = ("_pct", "_c", "_mg_cm2", "_ratio", "latitude", "longitude")
LARGE_NUMBERS = ("_days", "_hz", "_ohms", "_ma", "start_s", "end_s")
OTHER_NUMBERS = ("_kv", "_mm", "_cm", "_m", "_mm2", "_cm2", "_m2", "_cm3", "_ml", "_l")
"""By the end of a column's name. Small numbers never reach a thousand, so any mark in them is a
decimal one. For large ones, 4.900 could as well be 4900 as 4.9."""
_WHOLE = re.compile(r"(\d+)[.,]0")
NOT_TABLES = {
    b"\xd0\xcf\x11\xe0": "an old XLS workbook, or one with a password",
    b"%PDF": "a PDF document",
    b"\x1f\x8b": "a gzip file",
}


class MissingColumnsError(InputError):
    pass


@dataclass(frozen=True)
class Row:
    """The filled cells by column name; `number` is the row that a spreadsheet would show."""

    number: int
    cells: Mapping[str, str]


def column_name(heading: str) -> str:
    """“Voltage (kV)” is `voltage_kv`, and “Humidity %” is `humidity_pct`."""
    spelt = heading.casefold().replace("%", " pct").replace("²", "2")
    return "_".join(re.findall(r"[^\W_]+", spelt))


def read_table(
    data: bytes, required: Collection[str], aliases: Mapping[str, str] | None = None
) -> list[Row]:
    """The rows under the first line that names every required column, from CSV or XLSX.

    Numbers come with a decimal point and no grouping, wherever the table shows how it writes them.
    """
    if data.startswith(workbooks.ZIP_START):
        with workbooks.sheets(data) as sheets:
            # A workbook's numbers are stored as numbers, whatever mark it shows them with.
            return _tidied(_under_header(sheets, required, aliases or {}))
    for start, what in NOT_TABLES.items():
        if data.startswith(start):
            raise InputError(f"This is {what}. Save the table as XLSX or CSV.")
    text = decode(data)
    try:
        rows = _under_header((_split(text, each) for each in SEPARATORS), required, aliases or {})
    except csv.Error as error:
        raise InputError(f"This cannot be read as a table ({error}). Check its quotes.") from None
    mark = _decimal_mark(rows)
    return parse_rows(_tidied(rows), partial(_with_plain_numbers, mark=mark))


def _under_header(
    candidates: Iterable[Iterator[list[str]]], required: Collection[str], aliases: Mapping[str, str]
) -> Cells:
    """A candidate is a sheet, or the text split at one separator."""
    nearest: set[str] = set()
    for lines in candidates:
        for number, cells in enumerate(islice(lines, HEADER_SEARCH_ROWS), 1):
            names = [aliases.get(name, name) for name in map(column_name, cells)]
            if (found := set(required) & set(names)) == set(required):
                return _rows(names, lines, number + 1)
            nearest = max(nearest, found, key=len)
    missing = ", ".join(name for name in required if name not in nearest)
    raise MissingColumnsError(
        f"No column is headed {missing}. The table needs a header row with {', '.join(required)}."
    )


def _split(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _rows(names: Sequence[str], lines: Iterable[Sequence[str]], first_number: int) -> Cells:
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise InputError(f"Two columns are headed {twice}. Remove or rename one.")
    rows: Cells = {}
    for number, line in enumerate(lines, first_number):
        if number > MAX_ROWS:
            raise TooLargeError(f"The table has over {MAX_ROWS:,} rows. Split it.")
        cells = [_unescaped(cell.strip()) for cell in line]
        if any(cells[len(names) :]):
            raise InputError(
                f"Row {number} has more cells than the header. Put quotes around any value that "
                "holds the separator."
            )
        pairs = zip(names, cells, strict=False)
        if filled := {name: cell for name, cell in pairs if name and cell.casefold() not in BLANKS}:
            rows[number] = filled
    if not rows:
        raise InputError("The table has a header but no rows.")
    return rows


def _decimal_mark(rows: Cells) -> str | None:
    def under(endings: tuple[str, ...]) -> set[str]:
        filled = (pair for cells in rows.values() for pair in cells.items())
        return {cell.rstrip("% ") for name, cell in filled if name.endswith(endings)}

    return decimal_mark(under(LARGE_NUMBERS + OTHER_NUMBERS), under(SMALL_NUMBERS))


def _with_plain_numbers(row: Row, mark: str | None) -> Row:
    endings = SMALL_NUMBERS + LARGE_NUMBERS + OTHER_NUMBERS if mark else LARGE_NUMBERS
    plain = {}
    for name, cell in row.cells.items():
        if ("," in cell or (mark != "." and "." in cell)) and name.endswith(endings):
            try:
                plain[name] = plain_number(cell, mark)
            except InputError as error:
                raise FieldError(name, str(error)) from None
    return Row(row.number, {**row.cells, **plain}) if plain else row


def _tidied(rows: Cells) -> list[Row]:
    for name in {name for cells in rows.values() for name in cells}:
        _tidy_column(name, rows.values())
    return [Row(number, cells) for number, cells in rows.items()]


def _tidy_column(name: str, rows: Collection[dict[str, str]]) -> None:
    # A program that holds circuit 1 as a number writes 1.0, which would name another circuit.
    if all(_WHOLE.fullmatch(row[name]) for row in rows if name in row):
        pattern = _WHOLE
    elif unit := UNIT_SPELLINGS.get(name.rpartition("_")[2]):
        pattern = re.compile(rf"(.*\d)\s?(?:{unit})", re.IGNORECASE)
    else:
        return
    for row in rows:
        if found := pattern.fullmatch(row.get(name, "")):
            row[name] = found[1]


def _unescaped(cell: str) -> str:
    """An export puts an apostrophe before text that a spreadsheet would take for a formula."""
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA_STARTS) else cell


def parse_rows(rows: Iterable[Row], parse: Callable[[Row], T], noun: str = "Row") -> list[T]:
    """Every row parsed, or one error that lists each `FieldError` by row."""
    parsed = []
    problems: list[RowProblem] = []
    for row in rows:
        try:
            parsed.append(parse(row))
        except FieldError as error:
            problems += [
                RowProblem(row.number, *problem, noun) for problem in error.messages.items()
            ]
            if len(problems) >= MAX_PROBLEMS:
                break
    if problems:
        raise RowsError(problems)
    return parsed
