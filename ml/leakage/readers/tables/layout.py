"""Finds the block of numbers in a table, and the headings and units above it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ml.errors import InputError
from ml.leakage import units
from ml.leakage.readers.formats import ADVICE
from ml.leakage.readers.source import check_channel_count
from ml.tables.cells import SPACES, Dialect, Kind, kind_of
from ml.tables.dialects import find_dialect
from ml.tables.headings import is_campbell_units, says_processing

Row = list[str]
_VALUES = (Kind.NUMBER, Kind.STAMP)
_LABELLED_WEIGHT = 0.1


class NoNumbersError(InputError):
    def __init__(self) -> None:
        super().__init__(f"There is no table of numbers in this file. {ADVICE}")


@dataclass(frozen=True)
class Layout:
    """`names`, `units` and each of `rows` have a cell for every column."""

    dialect: Dialect
    first_line: int
    preamble: list[Row]
    names: Row
    units: Row
    rows: list[Row]
    """The first rows of data."""

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def share(self, column: int, kind: Kind) -> float:
        """Of the cells that hold anything."""
        kinds = Counter(map(kind_of, self.cells(column)))
        return kinds[kind] / max(kinds.total() - kinds[Kind.EMPTY] - kinds[Kind.NO_VALUE], 1)


def find_layout(lines: Sequence[str]) -> Layout:
    dialect = find_dialect(lines)
    numbered = [(n, row) for n, line in enumerate(lines) if any(row := dialect.split(line))]
    check_channel_count(max((len(row) for _, row in numbered), default=0))
    rows = [row for _, row in numbered]
    kinds = [[kind_of(cell) for cell in row] for row in rows]
    start = _first_data_row(kinds)
    if start > 1 and _is_spoilt_data(rows[start - 1], kinds[start - 2 : start + 1]):
        start -= 1
    above, data = rows[:start], rows[start:]
    common_width = Counter(map(len, data)).most_common(1)[0][0]
    names, unit_row, preamble = _headings(above, dialect, common_width, kinds[start])
    if dialect.separator == ",":
        _check_commas(names, data)
    width = max(common_width, len(names), *map(_filled_width, data[:3]))
    padded = [(row + [""] * width)[:width] for row in (names, unit_row, *data)]
    return Layout(dialect, numbered[start][0], preamble, padded[0], padded[1], padded[2:])


def _is_spoilt_data(row: Row, kinds: list[list[Kind]]) -> bool:
    """A row under the headings that would be data, but for a word put to one of its numbers."""
    above, own, below = kinds
    if not len(above) == len(own) == len(below) or set(above) != {Kind.TEXT}:
        return False
    odd = [cell for cell, a, b in zip(row, own, below, strict=True) if a is not b]
    return len(odd) == 1 < len(row) and bool(re.search(r"\d[.,:]\d", odd[0]))


def _check_commas(names: Row, data: list[Row]) -> None:
    """Commas both between cells and inside numbers would have part of each number read."""
    if sum(map(bool, names)) < len(names) or len(names) < 2:
        return
    for row in data:
        if len(row) > len(names) and re.fullmatch(r"[\d.]+", row[len(names)]):
            raise InputError(
                f"The row “{','.join(row)[:60]}” has more cells than there are headings. Save it "
                "with a heading for each column, decimal points and no thousands separators."
            )


def _filled_width(row: Row) -> int:
    return max(column for column, cell in enumerate(row) if cell) + 1


def _shape(kinds: list[Kind]) -> tuple[int, bool] | None:
    """Where a row's first value lies, and whether a label comes before it."""
    first = next((column for column, kind in enumerate(kinds) if kind in _VALUES), None)
    if first is None or not {Kind.NUMBER, Kind.NO_VALUE, Kind.EMPTY} & set(kinds[first:]):
        return None
    return first, Kind.TEXT in kinds[:first]


def _first_data_row(kinds: list[list[Kind]]) -> int:
    """Data is the commonest shape of row. A preamble has numbers too, but each behind a label."""
    shapes = [_shape(row) for row in kinds]
    counts = Counter(shape for shape in shapes if shape)
    if not counts:
        raise NoNumbersError
    usual = max(counts, key=lambda shape: counts[shape] * (_LABELLED_WEIGHT if shape[1] else 1))
    alike = [n for n, shape in enumerate(shapes) if shape == usual]
    late = [kinds[n] for n in alike[len(alike) // 2 :]]
    typical = Counter(map(tuple, late)).most_common(1)[0][0]
    columns = [column for column, kind in enumerate(typical) if kind in _VALUES]

    def fits(row: list[Kind]) -> bool:
        """Its values are where the data has them, though some may be missing."""
        found = [row[column] if column < len(row) else Kind.EMPTY for column in columns]
        misplaced = any(
            kind in _VALUES and kind is not typical[column]
            for column, kind in zip(columns, found, strict=True)
        )
        has_value = bool({*_VALUES, Kind.NO_VALUE} & set(found))
        return has_value and not misplaced and Kind.TEXT not in found

    def opens_block(n: int) -> bool:
        following = kinds[n : n + 4]
        is_followed_by_heading = len(following) > 1 and set(following[1]) <= {Kind.TEXT, Kind.EMPTY}
        fitting = sum(map(fits, following))
        return fits(kinds[n]) and 2 * fitting > len(following) and not is_followed_by_heading

    start = next(filter(opens_block, alike), None)
    if start is None or 2 * sum(map(any, map(_has_value, kinds[start:]))) < len(kinds) - start:
        raise NoNumbersError
    # The first rows may hold bad cells, or have a scope's settings beside them.
    while start and len(above := kinds[start - 1]) > columns[-1]:
        has_only_a_time = len(columns) > 1 and columns[0] == 0 and above[0] is typical[0]
        if not (fits(above) or has_only_a_time) or (usual[1] and shapes[start - 1] != usual):
            break
        start -= 1
    return start


def _has_value(kinds: list[Kind]) -> list[bool]:
    return [kind is not Kind.TEXT and kind is not Kind.EMPTY for kind in kinds]


def _headings(
    above: list[Row], dialect: Dialect, width: int, first_kinds: list[Kind]
) -> tuple[Row, Row, list[Row]]:
    """The names, the row of units if there is one, and the preamble."""
    above = [row for row in above if not all(re.fullmatch(r"[-=_*# ]*", cell) for cell in row)]
    if above[1:] and says_processing(above[-1], above[-2]):
        above.pop()
    unit_row = above.pop() if len(above) > 1 and _is_unit_row(above[-1], above[-2]) else []
    if not above:
        return [], [], []
    names = [above[-1][0].lstrip("#% ") or above[-1][0], *above[-1][1:]]
    if dialect.separator == SPACES:
        names = _spaced_headings(names, width)
        if len(names) == width - 1 and first_kinds[:2] == [Kind.STAMP, Kind.STAMP]:
            names.insert(0, "date")
    values = [column for column, kind in enumerate(first_kinds) if kind is Kind.NUMBER]
    is_title = len(names) <= max(values, default=0) and sum(map(bool, names)) < 2
    is_setting = re.search(r"[:=;\t]", names[0] if names else "") and not units.is_time_name(
        names[0]
    )
    has_numbers = any(kind_of(name) is Kind.NUMBER for name in names[1:2])
    if is_title or (is_setting and (has_numbers or len(names) == 1)):
        return [], unit_row, above
    if dialect.separator == SPACES and len(names) != width:
        return [], unit_row, above
    return names, unit_row, above[:-1]


def _spaced_headings(words: Row, width: int) -> Row:
    """Where spaces part the columns, a unit in brackets ends its heading."""
    line = " ".join(word for word in words if word not in ("#", "%"))
    by_unit = re.split(r"(?<=[)\]]) ", line)
    return by_unit if len(by_unit) == width else re.split(r" (?![(\[])", line)


def _is_unit_row(row: Row, row_above: Row) -> bool:
    if is_campbell_units(row):
        return True
    filled = [cell for cell in row if cell and kind_of(cell) is not Kind.NUMBER]
    stated = [units.standard_unit(cell) for cell in filled]
    known = sum(units.is_electrical(unit) or units.is_other_quantity(unit) for unit in stated)
    has_names = sum(map(bool, row_above)) >= min(len(filled), 2)
    is_phases = [cell.upper() for cell in filled if len(cell) == 1][:2] == ["A", "B"]
    is_named = any(units.is_time_name(cell) and units.standard_unit(cell) != "s" for cell in filled)
    return 2 * known >= len(filled) > 0 and has_names and not is_phases and not is_named
