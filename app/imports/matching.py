"""Which of a file's columns is taken for which field, and in which unit."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo
from functools import cache, cached_property
from typing import TypeVar

from app.core.archives import sheets_in
from app.core.dates import DateColumn
from app.core.errors import FieldError
from app.core.tables import Faults, Row, UsedColumn, checked_grid, parse_rows, rows_of
from app.imports.fields import TableField
from app.imports.schemas import (
    ColumnOut,
    FieldChoice,
    ImportOptions,
    MatchedBy,
    TableOut,
    UnusedRows,
)
from ml.errors import InputError
from ml.reading.contents import Progress
from ml.reading.options import DateOrder
from ml.reading.text import parse_number
from ml.tables.cells import Kind, kind_of
from ml.tables.headings import Heading, column_name, unit_named
from ml.tables.records import Grid, Header, Sheet, find_header

T = TypeVar("T")
Matches = Mapping[str, str]
"""By a column's key: its field, perhaps with `:unit`, or nothing to leave it out."""
Remembered = Mapping[str, Matches]
"""By `headings_key`."""
Needs = Sequence[Sequence[str]]
"""A table must give one field of each group."""

FIRST_VALUES = 3
MAX_SPANS = 1000
_ORDERS = {"_dd_mm_": DateOrder.DAY_FIRST, "_mm_dd_": DateOrder.MONTH_FIRST}


def _keys(headings: Sequence[str]) -> list[str]:
    counts = Counter(names := [*map(column_name, headings)])
    return [name if name and counts[name] == 1 else f"#{n}" for n, name in enumerate(names, 1)]


def headings_key(headings: Sequence[str]) -> str:
    named = [(key, column_name(each)) for key, each in zip(_keys(headings), headings, strict=True)]
    return hashlib.sha256(repr(sorted(pair for pair in named if pair[1])).encode()).hexdigest()


def _typed_matches(options: ImportOptions) -> dict[str, str]:
    pairs = (each.rpartition("=") for each in options.match)
    return {
        column.strip() if re.fullmatch(r"#\d+ ?", column) else column_name(column): target.strip()
        for column, _, target in pairs
    }


def find_grid(
    data: bytes,
    fields: Sequence[TableField],
    needs: Needs,
    options: ImportOptions,
    remembered: Remembered,
    own_header: Callable[[Sheet], Header | None] = lambda sheet: None,
) -> Grid:
    """`own_header` is for a format whose columns are known by their places."""
    typed = _typed_matches(options)

    @cache
    def fields_named(cell: str) -> set[str]:
        if len(cell) > 200 or kind_of(cell) is not Kind.TEXT:
            return set()
        if target := typed.get((heading := Heading.of(cell)).name):
            return {target.partition(":")[0]}
        return {each.name for each in fields if each.rank(heading) is not None}

    def recognise(headings: Sequence[str]) -> tuple[bool, int]:
        named = {name for cell in headings for name in fields_named(cell)}
        is_known = bool(remembered) and headings_key(headings) in remembered
        return is_known or all(named.intersection(group) for group in needs), len(named)

    with sheets_in(data) as sheets:
        names = [sheet.name for sheet in sheets if sheet.name]
        wanted = (options.sheet or "").casefold()
        sheets = [each for each in sheets if wanted in ("", (each.name or wanted).casefold())]
        if wanted and not sheets:
            raise FieldError("sheet", f"There is no such sheet. It has: {', '.join(names)}.")
        header = next(filter(None, map(own_header, sheets[:1])), None)
        grid = checked_grid(header := header or find_header(sheets, recognise))
    if others := ", ".join(name for name in names if name != header.sheet.name):
        return replace(grid, notes=[f"Only “{header.sheet.name}” is read, not: {others}."])
    return grid


class MatchedTable:
    """A file's columns with their fields. Its importer notes here what it does not use."""

    def __init__(
        self,
        grid: Grid,
        fields: Sequence[TableField],
        options: ImportOptions,
        remembered: Remembered,
    ) -> None:
        self.grid = grid
        self.fields = {each.name: each for each in fields}
        self.used: dict[str, UsedColumn] = {}
        self.questions = Faults()
        """About the whole file. They are asked together with its rows' faults."""
        self.warnings = list(grid.notes)
        self.unused_rows = dict(grid.unused_rows)
        self.progress: Progress = lambda share: None
        self.headings_key = headings_key(grid.headings)
        self.matches: dict[str, str] = {}
        """Those made by hand, now or for an earlier file."""
        self._date_order = options.date_order
        self._keys = _keys(grid.headings)
        self._by: dict[int, MatchedBy] = {}
        self._unused: dict[int, str] = {}
        self._follow(_typed_matches(options), MatchedBy.USER)
        self._follow(remembered.get(self.headings_key, {}), MatchedBy.MEMORY)
        for each in fields:
            if each.name not in self.used:
                self._find(each)

    def _follow(self, matches: Matches, by: MatchedBy) -> None:
        places = {key: n for n, own in enumerate(self._keys) for key in (own, f"#{n + 1}")}
        for key, target in matches.items():
            name, _, unit = target.partition(":")
            position, each = places.get(key), self.fields.get(name)
            if position is None:
                self.ask("match", f"No one column is headed “{key}”. Check the headings.")
            elif by is MatchedBy.MEMORY and (position in self._by or name in self.used):
                continue
            elif name and not each:
                self.ask("match", f"“{name}” is not one of {', '.join(self.fields)}.")
            elif name in self.used or position in self._by:
                self.ask("match", f"Match only one column to {name or 'each field'}.")
            elif each and unit and unit_named(unit) not in each.units:
                self.ask("match", f"{each.label} cannot be in {unit}. Choose another unit.")
            else:
                self._by[position], self.matches[self._keys[position]] = by, target
                if each:
                    self._take(each, position, unit_named(unit))

    def _find(self, each: TableField) -> None:
        ranked = sorted(
            (self._is_empty(position), rank, position)
            for position, heading in enumerate(self.grid.named)
            if position not in self._by and (rank := each.rank(heading)) is not None
        )
        if not ranked:
            return
        *best, position = ranked[0]
        for *place, other in ranked[1:]:
            self._unused[other] = f"“{self.grid.headings[position]}” is used instead."
            if place == best and not self.grid.column(other).equals(self.grid.column(position)):
                both = " and ".join(f"“{self.grid.headings[n]}”" for n in (position, other))
                self.ask(each.name, f"Two columns could give this, {both}. Match one to it.")
        self._by[position] = MatchedBy.HEADING
        self._take(each, position, None)

    def _take(self, each: TableField, position: int, unit: str | None) -> None:
        heading = self.grid.named[position]
        if each.units and unit is None:
            unit = heading.unit or (None if each.needs_unit else next(iter(each.units)))
            if heading.fault or unit not in (None, *each.units):
                wrong = f"“{self.grid.headings[position]}” is in {unit}. Choose its unit."
                self.ask(each.name, heading.fault or wrong)
                unit = None
        self.used[each.name] = UsedColumn(position, unit)

    def _is_empty(self, position: int) -> bool:
        return self.grid.column(position).null_count() == len(self.grid.cells)

    def ask(self, name: str, message: str) -> None:
        self.questions.messages.setdefault(name, message)

    def require(self, needs: Needs) -> None:
        """Refuses a table that cannot be read for want of a column."""
        missing = [group for group in needs if not self.used.keys() & set(group)]
        for group in missing:
            names = " or ".join(group)
            self.ask(group[0], f"No column is headed {names}. Match one to it, or add one.")
        if missing or "match" in self.questions.messages:
            self.questions.check()

    def _ask_about_lookalikes(self) -> None:
        for position, heading in enumerate(self.grid.named):
            if position in self._by or position in self._unused or self._is_empty(position):
                continue
            for each in self.fields.values():
                alike = {n for n, other in self.fields.items() if other.resembles == each.resembles}
                if each.resembles and re.search(each.resembles, heading.name):
                    if not self.used.keys() & alike:
                        self.ask(
                            each.name,
                            f"“{self.grid.headings[position]}” may give this. Match it with its "
                            "unit, or leave it out.",
                        )
                    break

    def heading(self, name: str) -> Heading:
        return self.grid.named[self.used[name].position]

    def is_chosen(self, name: str) -> bool:
        """A person matched it, so it is not for the importer to doubt."""
        return self._by[self.used[name].position] is not MatchedBy.HEADING

    def values(self, name: str) -> list[str]:
        """The different ones as written, in order."""
        if name not in self.used:
            return []
        column = self.grid.column(self.used[name].position)
        return column.drop_nulls().unique(maintain_order=True).to_list()

    def leave_out(self, name: str, why: str) -> None:
        if column := self.used.pop(name, None):
            self._unused[column.position] = why

    def assume_unit(self, name: str, unit: str | None) -> None:
        """For a column that states none."""
        if name in self.used and self.used[name].unit is None:
            self.used[name] = replace(self.used[name], unit=unit)

    @cached_property
    def rows(self) -> list[Row]:
        return rows_of(self.grid, self.used)

    def dates(self, name: str, zone: tzinfo) -> DateColumn:
        stated = f"{self.heading(name).name}_" if name in self.used else ""
        order = next((order for words, order in _ORDERS.items() if words in stated), None)
        return DateColumn(self.values(name), zone, self._date_order or order)

    def converted(self, row: Row) -> dict[str, str]:
        """Its cells in the units that are stored. What is not a number is left to be refused."""
        cells = dict(row.cells)
        for name, factor in self._factors.items():
            if name in cells:
                with suppress(InputError):
                    cells[name] = f"{parse_number(cells[name]) * factor:.10g}"
        return cells

    @cached_property
    def _factors(self) -> dict[str, float]:
        units = {name: column.unit for name, column in self.used.items() if column.unit}
        factors = {name: self.fields[name].units[unit] for name, unit in units.items()}
        return {name: factor for name, factor in factors.items() if factor != 1}

    def parse(self, parse: Callable[[Row], T], rows: Sequence[Row] | None = None) -> list[T]:
        """Every row parsed, or one error with all that is wrong with the file."""
        for name, column in self.used.items():
            if (units := self.fields[name].units) and column.unit is None and self.values(name):
                self.ask(
                    name,
                    f"“{self.grid.headings[column.position]}” gives no unit. Head it like {name}, "
                    f"or match it with one of {', '.join(units)}.",
                )
        self._ask_about_lookalikes()
        rows = self.rows if rows is None else rows
        vars(self).pop("rows", None)  # They would fill the memory all through the import.
        return parse_rows(self._reporting(rows), parse, self.grid.noun, self.questions)

    def sound(self, parse: Callable[[Row], T]) -> list[T]:
        """Only the rows that have no fault."""
        parsed = []
        for row in self.rows:
            with suppress(FieldError):
                parsed += [] if row.faults else [parse(row)]
        return parsed

    def _reporting(self, rows: Sequence[Row]) -> Iterable[Row]:
        for count, row in enumerate(rows):
            self.progress(count / len(rows))
            yield row

    def ignored_columns(self) -> list[str]:
        taken = {column.position for column in self.used.values()}
        unused = (n for n in range(len(self._keys)) if n not in taken and not self._is_empty(n))
        return sorted({self.grid.named[n].name or self._keys[n] for n in unused})

    def described(self) -> TableOut:
        shown = (n for n, each in enumerate(self.grid.headings) if each or not self._is_empty(n))
        return TableOut(
            noun=self.grid.noun,
            rows=len(self.grid.cells),
            columns=[*map(self._column_out, shown)],
            fields=[
                FieldChoice(name=name, label=each.label, units=[*each.units])
                for name, each in self.fields.items()
            ],
            unused_rows=_by_reason(self.unused_rows),
        )

    def _column_out(self, position: int) -> ColumnOut:
        name = next((name for name, each in self.used.items() if each.position == position), None)
        by = self._by.get(position, MatchedBy.HEADING)
        why = "Its heading is not known." if by is MatchedBy.HEADING else "It is left out."
        return ColumnOut(
            key=self._keys[position],
            heading=self.grid.headings[position][:120],
            field=name,
            unit=self.used[name].unit if name else None,
            matched_by=by,
            first_values=[c[:60] for c in self.grid.column(position).drop_nulls()[:FIRST_VALUES]],
            unused_because=None if name else self._unused.get(position, why),
        )


def _by_reason(unused: Mapping[int, str]) -> list[UnusedRows]:
    spans: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for number, why in sorted(unused.items()):
        follows = spans[why] and spans[why][-1][1] == number - 1
        spans[why].append((spans[why].pop()[0] if follows else number, number))
    counts = Counter(unused.values())
    return [UnusedRows(why=why, count=counts[why], spans=spans[why][:MAX_SPANS]) for why in spans]
