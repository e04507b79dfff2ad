"""Finds a table's separator and decimal mark from its first lines."""

import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from ml.errors import InputError
from ml.leakage.readers.tables.cells import POINTED_THOUSANDS, SPACES, Dialect, Kind, kind_of

_TWO_INTEGERS = re.compile(r"[+-]?\d+(,\d+([eE][+-]?\d+)?)?")
_THOUSANDS = re.compile(r"[+−-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_UNDER_A_THOUSAND = re.compile(r"[1-9]\d\d?")


def find_dialect(lines: Sequence[str]) -> Dialect:
    """From the lines that end a sample of the file, since a preamble follows its own rules."""
    filled = [line.strip("\r\n ") for line in lines if re.search(r"\d", line)]
    body = filled[len(filled) // 2 :][-200:]
    separator = _separator(body, lines)
    rows = [Dialect(separator).split(line) for line in body]
    numbers = _numbers(rows)
    with_comma = [cell for cell in numbers if "," in cell]
    decimal_commas = sum(not _THOUSANDS.fullmatch(cell) for cell in with_comma)
    # A time column shows its decimal points only in its first rows, before it reaches 1.000.
    alike = [row for row in map(Dialect(separator).split, filled) if len(row) == len(rows[-1])]
    may_group = all(re.match(POINTED_THOUSANDS, cell) for cell in _numbers(alike) if "." in cell)
    if any(re.search(r"\.\d{3},\d", cell) for cell in numbers):
        return Dialect(separator, decimal_comma=True, points_group=True)
    if may_group and (decimal_commas or (separator != "," and _has_thousands(alike, "."))):
        return Dialect(separator, decimal_comma=True, points_group=True)
    if any("." in cell for cell in numbers):
        only_points = sum("." in cell and "," not in cell for cell in numbers)
        return Dialect(separator, decimal_commas > only_points / 2)
    commas_group = not decimal_commas and _has_thousands(alike, ",")
    return Dialect(separator, bool(with_comma) and not commas_group)


def _numbers(rows: Iterable[Sequence[str]]) -> list[str]:
    return [cell for row in rows for cell in row if kind_of(cell) is Kind.NUMBER]


def _has_thousands(rows: Sequence[Sequence[str]], mark: str) -> bool:
    """Where the mark always has three digits after it: a column has 987 and 45 beside 1.645.

    One such whole number alone may be a logger's code for no reading.
    """
    columns = (_numbers([column]) for column in zip_longest(*rows, fillvalue=""))
    return any(
        any(mark in cell for cell in cells)
        and len({*filter(_UNDER_A_THOUSAND.fullmatch, cells)}) > 1
        for cells in columns
    )


def _separator(body: Sequence[str], lines: Sequence[str]) -> str:
    def most(matches: Sequence[object]) -> bool:
        return 2 * sum(map(bool, matches)) > len(matches)

    for separator in "\t;|":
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
