"""A table of records, such as a register or a list of swabs, as text under its headings."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from ml.errors import InputError
from ml.tables.cells import SPACES, Dialect, Kind, kind_of
from ml.tables.dialects import SEPARATORS, find_separator
from ml.tables.headings import Heading, column_name, is_campbell_units, says_processing, units_in
from ml.tables.text import Chunk, split_lines

ROW = "row"
MAX_COLUMNS = 2000
HEADER_SEARCH_ROWS = 60
BLANKS = ["", "-", "–", "n/a", "#n/a", "null"]
_OVERFULL = "It has more cells than the header. Put quotes around any value with the separator."
_CELLS_AT_ONCE = 2_000_000
_TOTAL = re.compile(r"(grand )?totals?|sum|average|mean|count", re.IGNORECASE)
_AMOUNT = re.compile(r"[-+−\d\s.,'’%]{1,30}")
_ESCAPED = r"^'([=+\-@\t\r])"
"""An export puts an apostrophe before text that a spreadsheet would take for a formula."""

Recogniser = Callable[[Sequence[str]], tuple[bool, int]]
"""Of a row as the header: whether it names all that is needed, and how many fields it names."""


@dataclass(frozen=True)
class Sheet:
    """A text file, or a part of a workbook or archive."""

    name: str | None
    read: Callable[[], str]
    is_workbook: bool = False

    @cached_property
    def lines(self) -> list[str]:
        # A spreadsheet may save a million empty rows.
        text = re.sub(r"\r\n?", "\n", self.read().rstrip(f"{SEPARATORS} \r\n\0\x1a"))
        if '"' not in text:
            return text.split("\n")
        return [
            line.decode().rstrip("\n").replace("\n", " ") for line in split_lines(text.encode())
        ]


@dataclass(frozen=True)
class Header:
    sheet: Sheet
    separator: str
    headings: list[str]
    first_line: int
    """Of those under it, from 0."""


@dataclass(frozen=True)
class Grid:
    headings: list[str]
    cells: pl.DataFrame
    """A column for each heading, named by its position, and `ROW`. Blank cells are null."""
    units: list[str] = field(default_factory=list)
    """From the row under the headings, if there is one."""
    preamble: list[list[str]] = field(default_factory=list)
    separator: str | None = None
    """None where numbers were stored as numbers, and so have a decimal point."""
    unused_rows: dict[int, str] = field(default_factory=dict)
    """With the reason. Rows are numbered as a spreadsheet would show them."""
    spoilt_rows: dict[int, dict[str, str]] = field(default_factory=dict)
    """Those that cannot be read at all: which part, and why."""
    noun: str = "Row"
    notes: list[str] = field(default_factory=list)

    @cached_property
    def named(self) -> list[Heading]:
        units = self.units + [""] * len(self.headings)
        return [*map(Heading.of, self.headings, units)]

    def column(self, position: int) -> pl.Series:
        return self.cells[str(position)]


def find_header(sheets: Iterable[Sheet], recognise: Recogniser) -> Header:
    """The first row that names all that is needed, or else the row most like a header."""
    best, best_score = None, float("-inf")
    for header in _candidates(sheets):
        is_enough, named = recognise(header.headings)
        if is_enough:
            return header
        kinds = [kind_of(cell) for cell in header.headings]
        values = kinds.count(Kind.NUMBER) + kinds.count(Kind.STAMP)
        if (score := 2 * named + kinds.count(Kind.TEXT) - 2 * values) > best_score:
            best, best_score = header, score
    if best is None:
        raise InputError("The file holds no table. Check that it was saved in full.")
    return best


def _candidates(sheets: Iterable[Sheet]) -> Iterator[Header]:
    for sheet in sheets:
        # Names hold all sorts of marks, so a header may overrule what the rows suggest.
        likeliest = "\t" if sheet.is_workbook else find_separator(sheet.lines[:600])
        for separator in dict.fromkeys(likeliest + ("" if sheet.is_workbook else SEPARATORS)):
            for number, line in enumerate(sheet.lines[:HEADER_SEARCH_ROWS], 1):
                if line.count(separator) > 10 * MAX_COLUMNS:
                    raise _too_wide()
                cells = Dialect(separator).split(line)
                if any(cells) and cells[0] != "TOA5":  # A Campbell logger describing itself.
                    yield Header(sheet, separator, cells, number)


def _too_wide() -> InputError:
    return InputError(f"The table has over {MAX_COLUMNS:,} columns. Leave out those not needed.")


def read_grid(header: Header) -> Grid:
    lines, dialect, start = header.sheet.lines, Dialect(header.separator), header.first_line
    headings = list(header.headings)
    preamble = [dialect.split(line) for line in lines[: max(start - 1, 0)]]
    unused = {n: "It is above the header." for n, row in enumerate(preamble, 1) if any(row)}
    under, further = ([*map(dialect.split, lines[start : start + 2]), [], []])[:2]
    if units := units_in(under) or []:
        start += 1 + (is_campbell_units(under) and says_processing(further, under))
    if header.sheet.is_workbook:  # Its rows are all as wide as the sheet.
        headings += [""] * (lines[0].count("\t") - len(headings))
    if len(headings) > MAX_COLUMNS:
        raise _too_wide()
    cells, overfull = _cells(lines, start, dialect, len(headings))
    cells = _without_trimmings(cells, headings, unused)
    if cells.is_empty():
        raise InputError("The table has no rows under its header, or has no header.")
    return Grid(
        headings,
        cells,
        units,
        preamble,
        None if header.sheet.is_workbook else header.separator,
        unused,
        {number: {"cells": _OVERFULL} for number in overfull},
    )


def tidy_cells(cells: pl.DataFrame) -> pl.DataFrame:
    text = pl.exclude(ROW).str.strip_chars().str.replace(_ESCAPED, "$1")
    is_filled = text.str.to_lowercase().is_in(BLANKS).not_()
    return cells.with_columns(pl.when(is_filled).then(text).name.keep())


def _cells(
    lines: Sequence[str], start: int, dialect: Dialect, width: int
) -> tuple[pl.DataFrame, list[int]]:
    separator, blank = dialect.separator, f"{dialect.separator} "
    numbers, plain, overfull = [], [], []
    for number, line in enumerate(lines[start:], start + 1):
        if not line.strip(blank):
            continue
        # Polars takes neither padding nor stray quotation marks.
        if '"' in line or separator == SPACES or line.rstrip(blank).count(separator) >= width:
            cells = dialect.split(line)
            overfull += [number] if any(cells[width:]) else []
            line = separator.join('"{}"'.format(cell.replace('"', '""')) for cell in cells[:width])
        numbers.append(number)
        plain.append(line)
    if len(plain) * width > max(_CELLS_AT_ONCE, 2 * sum(map(len, plain))):
        raise InputError("Most rows of this table lack most of its columns. Export it again.")
    step = _CELLS_AT_ONCE // width
    chunks = (
        Chunk("\n".join([*plain[at : at + step], ""]).encode(), dialect, width, 1)
        for at in range(0, len(plain) or 1, step)
    )
    frame = pl.concat(chunk.texts(range(width)) for chunk in chunks)
    frame = tidy_cells(frame.with_columns(pl.Series(ROW, numbers, pl.Int64)))
    return frame.filter(pl.any_horizontal(pl.exclude(ROW).is_not_null())), overfull


def _without_trimmings(
    cells: pl.DataFrame, headings: Sequence[str], unused: dict[int, str]
) -> pl.DataFrame:
    """Leaves out repeated headers, and notes and totals at the foot. Each is added to `unused`."""
    named = [
        pl.col(str(n)) == heading for n, heading in enumerate(headings) if column_name(heading)
    ]
    if len(named) > 1:
        repeats = cells.filter(pl.all_horizontal(named))[ROW]
        unused.update(dict.fromkeys(repeats, "It repeats the header."))
    foot = cells.tail(HEADER_SEARCH_ROWS).rows()
    notes: list[int] = []
    for (*_, above), (*row, number) in zip(foot[-2::-1], foot[::-1], strict=False):
        if len(named) < 2 or not _is_note([*filter(None, row)]):
            break
        notes.append(number)
        if above < number - 1:  # Only a blank row sets notes apart from records.
            unused.update(dict.fromkeys(notes, "It is a note under the table."))
    cells = cells.filter(~pl.col(ROW).is_in(list(unused)))
    while len(cells) > 1 and _ends_in_a_total(cells):
        unused[cells[ROW][-1]], cells = "It is a total.", cells[:-1]
    return cells


def _is_note(filled: Sequence[str]) -> bool:
    is_prose = " " in filled[0] and (len(filled) == 1 or ": " in filled[0])
    return is_prose and all(kind_of(cell) is Kind.TEXT for cell in filled)


def _ends_in_a_total(cells: pl.DataFrame) -> bool:
    """A word such as “Total” and only numbers after it, unless other rows have that name too."""
    last = cells.drop(ROW).row(-1, named=True)
    (column, label), *others = ((name, cell) for name, cell in last.items() if cell)
    return (
        bool(_TOTAL.fullmatch(label.rstrip(": ")))
        and all(_AMOUNT.fullmatch(cell) for _, cell in others)
        and (cells[column] == label).sum() == 1
    )
