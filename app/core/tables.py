"""Tables that people keep in spreadsheets: registers, manifests and lists of swabs."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import TypeVar

from app.core import workbooks
from app.core.errors import FieldError, RowProblem, RowsError, TooLargeError
from app.core.exports import FORMULA_STARTS
from app.core.headings import column_name, has_unit, is_in, with_units
from ml.errors import InputError
from ml.reading.text import decimal_mark, decode, plain_number

T = TypeVar("T")
Cells = dict[int, dict[str, str]]
"""By row number, then column name."""

MAX_ROWS = 1_000_000
MAX_PROBLEMS = 100
HEADER_SEARCH_ROWS = 30
SEPARATORS = ",;\t|"
BLANKS = {"", "-", "–", "n/a", "#n/a", "null"}
SMALL_NUMBERS = ("_pct", "_c", "_mg_cm2", "_ratio", "latitude", "longitude")
LARGE_NUMBERS = ("_days", "_hz", "_ohms", "_ma", "start_s", "end_s")
OTHER_NUMBERS = ("_kv", "_mm", "_cm", "_m", "_mm2", "_cm2", "_m2", "_cm3", "_ml", "_l")
"""By the end of a column's name. Small numbers never reach a thousand, so any mark in them is a
decimal one. For large ones, 4.900 could as well be 4900 as 4.9."""
_WHOLE = re.compile(r"\d+[.,]0")
_TOTAL = re.compile(r"(grand )?totals?|sum|average|mean|count", re.IGNORECASE)
_AMOUNT = re.compile(r"[-+−\d\s.,'’%]{1,30}")
_WITH_UNIT = re.compile(rf"({_AMOUNT.pattern}(?<=\d))\s?([^-+\d\s.,].{{0,10}})")
_GROUPED_DAYS = re.compile(r"([1-9]\d?)[.,](?!000)(\d{3})")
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


def read_table(
    data: bytes,
    required: Collection[str],
    aliases: Mapping[str, str] | None = None,
    most_rows: int | None = None,
) -> list[Row]:
    """The rows under the first line that names every required column, from CSV or XLSX.

    Numbers come with a decimal point and no grouping, wherever the table shows how it writes them.
    `most_rows` is for a small table that has another beneath it.
    """
    find = partial(_under_header, required=required, aliases=aliases or {}, most_rows=most_rows)
    if data.startswith(workbooks.ZIP_START):
        with workbooks.sheets(data) as sheets:
            # A workbook's numbers are stored as numbers, whatever mark it shows them with.
            return _tidied(find(sheets))
    for start, what in NOT_TABLES.items():
        if data.startswith(start):
            raise InputError(f"This is {what}. Save the table as XLSX or CSV.")
    text = decode(data).rstrip(f"{SEPARATORS} \r\n")  # A spreadsheet may save a million empty rows.
    try:
        rows = find(_split(text, each) for each in SEPARATORS)
    except csv.Error as error:
        raise InputError(f"This cannot be read as a table ({error}). Check its quotes.") from None
    mark = _decimal_mark(rows)
    return parse_rows(_tidied(rows), partial(_with_plain_numbers, mark=mark))


def _under_header(
    candidates: Iterable[Iterator[list[str]]],
    required: Collection[str],
    aliases: Mapping[str, str],
    most_rows: int | None,
) -> Cells:
    """A candidate is a sheet, or the text split at one separator."""
    nearest: set[str] = set()
    for lines in candidates:
        top = list(islice(lines, HEADER_SEARCH_ROWS + 1))
        for number, cells in enumerate(top[:HEADER_SEARCH_ROWS], 1):
            names = [*map(column_name, cells)]
            if not any(aliases.get(name, name) in required for name in names):
                continue
            if top[number:] and (named := with_units(names, top[number])):
                names, number = named, number + 1
            names = [aliases.get(name, name) for name in names]
            if (found := set(required) & set(names)) == set(required):
                return _rows(names, islice(chain(top[number:], lines), most_rows), number + 1)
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
    while len(rows) > 1 and _ends_in_a_total(rows):
        rows.popitem()
    for name in filter(has_unit, names):
        _tidy_amounts(name, rows.values())
    return rows


def _ends_in_a_total(rows: Cells) -> bool:
    """A word such as “Total” and only numbers after it, unless other rows have that name too."""
    upwards = reversed(rows.values())
    (name, label), *others = next(upwards).items()
    return (
        bool(_TOTAL.fullmatch(label.rstrip(": ")))
        and all(_AMOUNT.fullmatch(cell) for _, cell in others)
        and all(row.get(name) != label for row in upwards)
    )


def _tidy_amounts(name: str, rows: Iterable[dict[str, str]]) -> None:
    for row in rows:
        # People type a column's own unit into its cells as well.
        if (found := _WITH_UNIT.fullmatch(row.get(name, ""))) and is_in(name, found[2]):
            row[name] = found[1]
        # Days are whole, so 1,095 can only be 1095. But 1,000 could be 1.
        if name.endswith("_days") and (found := _GROUPED_DAYS.fullmatch(row.get(name, ""))):
            row[name] = found[1] + found[2]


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
    """A program that holds circuit 1 as a number writes 1.0, which would name another circuit."""
    for name in {name for cells in rows.values() for name in cells}:
        filled = [cells for cells in rows.values() if name in cells]
        if all(_WHOLE.fullmatch(cells[name]) for cells in filled):
            for cells in filled:
                cells[name] = cells[name][:-2]
    return [Row(number, cells) for number, cells in rows.items()]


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
