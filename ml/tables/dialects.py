"""Finds a table's separator and decimal mark from its first lines."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest
from typing import TypeVar

from ml.errors import InputError
from ml.reading.text import DECIMAL_OR_THOUSANDS, narrow
from ml.tables.cells import SPACES, Dialect, Kind, kind_of

T = TypeVar("T")

SEPARATORS = "\t;|,"
_OTHER_MARK = {".": ",", ",": "."}
_TWO_INTEGERS = re.compile(r"[+-]?\d+(,\d+([eE][+-]?\d+)?)?")
_UNDER_A_THOUSAND = re.compile(r"[1-9]\d\d?")


def find_dialect(lines: Sequence[str]) -> Dialect:
    separator = find_separator(lines)
    rows = [*map(Dialect(separator).split, _with_digits(lines))]
    # A time column shows its decimal points only in its first rows, before it reaches 1.000.
    width = Counter(map(len, _body(rows))).most_common(1)[0][0] if rows else 0
    alike = [row for row in rows if len(row) == width]
    return with_marks(separator, zip_longest(*alike, fillvalue=""))


def with_marks(
    separator: str, columns: Iterable[Iterable[str]], small: Iterable[str] = ()
) -> Dialect:
    """By what the numbers show. Those in `small` are known to stay under a thousand."""
    numbers = [_numbers(column) for column in columns]
    marked = [cell for column in numbers for cell in column if "." in cell or "," in cell]
    unclear = [cell for cell in marked if DECIMAL_OR_THOUSANDS.fullmatch(cell)]
    shown = Counter(map(_decimal_mark, [*marked, *_numbers(small)]))
    shown.subtract(map(_decimal_mark, unclear))
    if not (shown["."] or shown[","]):
        for mark in "," if separator == "," else ".,":
            shown[_OTHER_MARK[mark]] += _has_thousands(numbers, mark)
    if shown["."] and shown[","]:
        points_group = any(re.search(r"\.\d{3},\d", cell) for cell in marked)
        return Dialect(separator, points_group or 2 * shown[","] > shown["."], points_group, False)
    if shown["."] or shown[","]:
        return Dialect(separator, decimal_comma=bool(shown[","]), points_group=bool(shown[","]))
    return Dialect(separator, {*map(_decimal_mark, unclear)} == {","}, is_settled=False)


def _numbers(cells: Iterable[str]) -> list[str]:
    return [narrow(cell).replace("−", "-") for cell in cells if kind_of(cell) is Kind.NUMBER]


def _decimal_mark(number: str) -> str:
    """The last mark, unless it comes twice and so groups thousands."""
    marks = re.findall("[.,]", number) or [""]
    return _OTHER_MARK[marks[-1]] if marks.count(marks[-1]) > 1 else marks[-1]


def _has_thousands(columns: Iterable[Collection[str]], mark: str) -> bool:
    """Where the mark always has three digits after it: a column has 987 and 45 beside 1.645.

    One such whole number alone may be a logger's code for no reading.
    """
    return any(
        any(mark in cell for cell in cells)
        and len({*filter(_UNDER_A_THOUSAND.fullmatch, cells)}) > 1
        for cells in columns
    )


def _with_digits(lines: Iterable[str]) -> list[str]:
    return [line.strip("\r\n ") for line in lines if re.search(r"\d", line)]


def _body(rows: Sequence[T]) -> Sequence[T]:
    """What ends a sample of the file, since a preamble follows its own rules."""
    return rows[len(rows) // 2 :][-200:]


def find_separator(lines: Sequence[str]) -> str:
    def most(matches: Sequence[object]) -> bool:
        return 2 * sum(map(bool, matches)) > len(matches)

    body = _body(_with_digits(lines))
    for separator in SEPARATORS.removesuffix(","):
        if most([separator in line for line in body]):
            return separator
    if most([_splits_on_spaces(line) for line in body]):
        return SPACES
    if most([_TWO_INTEGERS.fullmatch(line) for line in body]) and "," in "".join(body):
        return ";" if _is_one_column(body, lines) else ","
    return ","


def _splits_on_spaces(line: str) -> bool:
    kinds = [kind_of(cell) for cell in Dialect(SPACES).split(line)]
    values = kinds.count(Kind.NUMBER) + kinds.count(Kind.STAMP)
    is_mostly_values = Kind.NUMBER in kinds and values > max(1, len(kinds) / 2)
    return is_mostly_values and not re.search(r",\s|\s,|\..*,|,.*\.\d+$", line)


def _is_one_column(body: Sequence[str], lines: Sequence[str]) -> bool:
    """Whether lines like `12,5` are one number with a decimal comma, or two whole numbers."""
    if any(",-" in line for line in body):
        return False
    pairs = [line.split(",") for line in body if _TWO_INTEGERS.fullmatch(line)]
    if any(
        len(pair) == 1 or pair[0] == "-0" or re.match(r"0\d|\d+[eE]", pair[1]) for pair in pairs
    ):
        return True
    above = (line.strip() for line in lines[: len(lines) // 2 + 1])
    if headings := [line for line in above if re.search(r"[^\W\deE]", line)]:
        return len(Dialect(",").split(headings[-1])) == 1
    firsts = [int(pair[0]) for pair in pairs]
    if firsts == sorted(set(firsts)):
        return False
    raise InputError(
        f"A line such as “{body[0][:40]}” could be one number with a decimal comma, or two "
        "numbers. Add a heading above each column, or save it with decimal points."
    )
