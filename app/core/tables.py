"""A table's rows as cells by field, and everything that is wrong with them."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from types import TracebackType
from typing import TypeVar

from app.core.archives import sheets_in
from app.core.errors import FieldError, RowProblem, RowsError, TooLargeError
from ml.errors import InputError
from ml.reading.text import DECIMAL_OR_THOUSANDS, ambiguous_number, narrow
from ml.tables.cells import Dialect, Kind, kind_of, plain_number
from ml.tables.dialects import with_marks
from ml.tables.headings import column_name, split_unit, unit_named
from ml.tables.records import ROW, Grid, Header, find_header, read_grid

T = TypeVar("T")

MAX_ROWS = 1_000_000
MAX_PROBLEMS_A_FIELD = 1000
SMALL_NUMBERS = (
    *("_pct", "_c", "_mg_cm2", "_ratio", "latitude", "longitude", "_m_s"),
    *("rain_mm", "showers_mm", "precipitation_mm"),
)
LARGE_NUMBERS = ("_days", "_hz", "_ohms", "_ma", "start_s", "end_s")
OTHER_NUMBERS = ("_kv", "_mm", "_cm", "_m", "_mm2", "_cm2", "_m2", "_cm3", "_ml", "_l")
"""By the end of a field's name. Small numbers never reach a thousand, so any mark in them is a
decimal one. For large ones, 4.900 could as well be 4900 as 4.9."""

_WHOLE = re.compile(r"\d+[.,]0")
_WITH_UNIT = re.compile(r"([-+−\d\s.,'’]{1,30}(?<=\d))\s?([^-+\d\s.,].{0,10})")
_GROUPED_DAYS = re.compile(r"([1-9]\d?)[.,](?!000)(\d{3})")


@dataclass(frozen=True)
class Row:
    """The filled cells by field; `number` is the row that a spreadsheet would show."""

    number: int
    cells: Mapping[str, str]
    faults: Mapping[str, str] = field(default_factory=dict)
    """Found in reading it. `parse_rows` reports them with the rest."""
    is_spoilt: bool = False
    """Its cells are not worth checking."""


@dataclass(frozen=True)
class UsedColumn:
    position: int
    unit: str | None


class Faults:
    """Gathers the `FieldError` of each `with` block, so that one mistake does not hide another."""

    def __init__(self) -> None:
        self.messages: dict[str, str] = {}

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> bool:
        if isinstance(error, FieldError):
            self.messages |= {k: v for k, v in error.messages.items() if k not in self.messages}
        return isinstance(error, FieldError)

    def check(self) -> None:
        if self.messages:
            raise FieldError.of(self.messages)


def read_table(
    data: bytes, required: Collection[str], aliases: Mapping[str, str] | None = None
) -> list[Row]:
    """For a list whose headings are its fields, such as a manifest."""

    def renamed(names: Iterable[str]) -> list[str]:
        return [(aliases or {}).get(name, name) for name in names]

    def recognise(headings: Sequence[str]) -> tuple[bool, int]:
        named = len({*required} & {*renamed(map(column_name, headings))})
        return named == len(required), 10 * named

    with sheets_in(data) as sheets:
        header = find_header(sheets, recognise)
    grid = checked_grid(header) if recognise(header.headings)[1] else None
    names = renamed(heading.name for heading in grid.named) if grid else []
    missing = ", ".join(name for name in required if name not in names)
    if grid is None or missing:
        raise InputError(
            f"No column is headed {missing}. The table needs a header row with "
            f"{', '.join(required)}."
        )
    if twice := next((name for name, n in Counter(names).items() if name and n > 1), None):
        raise InputError(f"Two columns are headed {twice}. Remove or rename one.")
    if fault := next(filter(None, (heading.fault for heading in grid.named)), None):
        raise InputError(fault)
    used = {name: UsedColumn(n, split_unit(name)[1]) for n, name in enumerate(names) if name}
    return rows_of(grid, used)


def checked_grid(header: Header) -> Grid:
    if len(header.sheet.lines) - header.first_line > MAX_ROWS:
        raise TooLargeError(f"The table has over {MAX_ROWS:,} rows. Split it.")
    return read_grid(header)


def rows_of(grid: Grid, used: Mapping[str, UsedColumn]) -> list[Row]:
    """Numbers get a decimal point and no grouping, where the table shows how it writes them."""
    columns = {name: grid.column(each.position).to_list() for name, each in used.items()}
    # Each different cell is worked on once.
    tidied = {name: _tidied(name, used[name].unit, cells) for name, cells in columns.items()}
    unclear = _make_numbers_plain(tidied, grid.separator) if grid.separator else {}
    for cells in tidied.values():
        # A program that holds circuit 1 as a number writes 1.0, which would name another circuit.
        if all(map(_WHOLE.fullmatch, cells.values())):
            cells |= {cell: plain[:-2] for cell, plain in cells.items()}
    filled = [[*map(tidied[name].get, cells)] for name, cells in columns.items()]
    rows = []
    for number, *row in zip(grid.cells[ROW], *filled, strict=True):
        by_field = {name: cell for name, cell in zip(used, row, strict=True) if cell}
        faults = dict(grid.spoilt_rows.get(number, ()))
        for name, numbers in unclear.items():
            if by_field.get(name) in numbers:
                faults[name] = str(ambiguous_number(by_field[name]))
        rows.append(Row(number, by_field, faults, number in grid.spoilt_rows))
    return rows


def _tidied(name: str, unit: str | None, cells: Iterable[str | None]) -> dict[str, str]:
    def amount(cell: str) -> str:
        # People type a column's own unit into its cells as well.
        if (found := _WITH_UNIT.fullmatch(cell)) and unit_named(found[2]) == unit:
            cell = found[1]
        # Days are whole, so 1,095 can only be 1095. But 1,000 could be 1.
        if name.endswith("_days") and (found := _GROUPED_DAYS.fullmatch(cell)):
            return found[1] + found[2]
        return cell

    return {cell: amount(narrow(cell)) if unit else cell for cell in set(cells) if cell}


def _make_numbers_plain(columns: dict[str, dict[str, str]], separator: str) -> dict[str, set[str]]:
    """Gives the large numbers whose mark nothing settles."""
    small = {name: cells for name, cells in columns.items() if name.endswith(SMALL_NUMBERS)}
    others = {
        name: cells
        for name, cells in columns.items()
        if name.endswith(LARGE_NUMBERS + OTHER_NUMBERS) and name not in small
    }
    dialect = with_marks(
        separator,
        (cells.values() for cells in others.values()),
        (cell for cells in small.values() for cell in cells.values()),
    )
    for cells in small.values():
        _rewrite(cells, lambda cell: Dialect(separator, cell.rfind(",") > cell.rfind(".")))
    if dialect.is_settled:
        for cells in others.values():
            _rewrite(cells, lambda cell: dialect)
        return {}
    return {
        name: {*filter(DECIMAL_OR_THOUSANDS.fullmatch, cells.values())}
        for name, cells in others.items()
        if name.endswith(LARGE_NUMBERS)
    }


def _rewrite(cells: dict[str, str], dialect_of: Callable[[str], Dialect]) -> None:
    for written, cell in cells.items():
        if kind_of(cell) is Kind.NUMBER:
            cells[written] = plain_number(cell, dialect_of(cell))


def parse_rows(
    rows: Iterable[Row],
    parse: Callable[[Row], T],
    noun: str = "Row",
    questions: Faults | None = None,
) -> list[T]:
    """Every row parsed, or one error that lists the file's `questions` and each row's faults."""
    parsed = []
    problems: list[RowProblem] = []
    counts: Counter[str] = Counter()
    for row in rows:
        faults = row.faults
        try:
            if not row.is_spoilt:
                parsed.append(parse(row))
        except FieldError as error:
            faults = {**error.messages, **faults}
        for name, message in faults.items():
            counts[name] += 1
            if counts[name] <= MAX_PROBLEMS_A_FIELD:
                problems.append(RowProblem(row.number, name, message, noun))
    if problems:
        asked = [RowProblem(None, *each) for each in (questions or Faults()).messages.items()]
        problems.sort(key=lambda problem: problem.row or 0)
        raise RowsError([*asked, *problems], unlisted=counts.total() - len(problems))
    if questions:
        questions.check()
    return parsed
