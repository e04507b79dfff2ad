"""Tables that people keep in spreadsheets: registers, manifests and lists of swabs."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from app.core import workbooks
from app.core.errors import FieldError, RowProblem, RowsError, TooLargeError
from app.core.exports import FORMULA_STARTS
from ml.errors import InputError
from ml.text import decode

T = TypeVar("T")

MAX_ROWS = 1_000_000
MAX_PROBLEMS = 100
HEADER_SEARCH_ROWS = 30
SEPARATORS = ",;\t|"
BLANKS = {"", "-", "–", "n/a", "#n/a", "null"}
UNIT_SPELLINGS = {"kv": "kv", "mm": "mm", "m": "m", "pct": "%", "days": "d|days?", "c": "°? ?c"}
"""By the end of a column's name, the unit that people also type into its cells."""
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
    """The rows under the first line that names every required column, from CSV or XLSX."""
    if data.startswith(workbooks.ZIP_START):
        with workbooks.sheets(data) as sheets:
            return _under_header(sheets, required, aliases or {})
    for start, what in NOT_TABLES.items():
        if data.startswith(start):
            raise InputError(f"This is {what}. Save the table as XLSX or CSV.")
    text = decode(data)
    try:
        return _under_header((_split(text, each) for each in SEPARATORS), required, aliases or {})
    except csv.Error as error:
        raise InputError(f"This cannot be read as a table ({error}). Check its quotes.") from None


def _under_header(
    candidates: Iterable[Iterator[list[str]]], required: Collection[str], aliases: Mapping[str, str]
) -> list[Row]:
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


def _rows(names: Sequence[str], lines: Iterable[Sequence[str]], first_number: int) -> list[Row]:
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise InputError(f"Two columns are headed {twice}. Remove or rename one.")
    rows: dict[int, dict[str, str]] = {}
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
    for name in names:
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
