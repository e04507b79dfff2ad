"""The CFG part of a COMTRADE record.

Recorders fill it in loosely, and the comtrade package refuses a record over any field that it
cannot parse. So only the fields that give the samples their size and time are read here.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ml.errors import InputError
from ml.leakage.rates import MAX_RATES, RateSchedule
from ml.leakage.readers.source import check_channel_count
from ml.reading.text import decode

DATA_TYPES = ("ASCII", "BINARY", "BINARY32", "FLOAT32")
_COUNTS = re.compile(r"\d+,(\d{1,6}) *A,(\d{1,6}) *D,*", re.IGNORECASE)
_NANOSECONDS = re.compile(r":\d+\.\d{7}")
_FIELDS_IN_1991, _FIELDS = 10, 13


@dataclass(frozen=True)
class AnalogueLine:
    """A value is `multiplier` × count + `offset`. A number that is blank or unreadable is NaN."""

    name: str
    unit: str
    multiplier: float
    offset: float
    least_count: float
    most_count: float
    to_primary: float


@dataclass(frozen=True)
class ComtradeHeader:
    is_1991: bool
    channels: Sequence[AnalogueLine]
    status_count: int
    rates: RateSchedule | None
    """The standard makes the timestamps count only where there is none."""
    samples: int
    """Zero if it does not say."""
    data_type: str
    stamp_s: float


def read_header(data: bytes) -> ComtradeHeader:
    lines = re.split(r"\r*\n|\r", _text(data).replace("\x1a", ""))
    rows = [[cell.strip() for cell in line.split(",")] for line in lines]
    found = ((at, _COUNTS.fullmatch(",".join(row))) for at, row in enumerate(rows))
    at, counts = next((each for each in found if each[1]), (0, None))
    if not counts:
        raise _damaged("has no valid channel counts")
    analogue_count, status_count = int(counts[1]), int(counts[2])
    check_channel_count(analogue_count)
    is_1991 = not {"1999", "2001", "2013"}.intersection(rows[at - 1][2:])
    # The line frequency and the two times may be blank, so blank lines cannot be counted on.
    rows = [row for row in rows[at + 1 :] if any(row)]
    channels = [_analogue(row) for row in rows[:analogue_count]]
    rows = rows[analogue_count + status_count :]
    typed_at = next((n for n, row in enumerate(rows) if row[0].upper() in DATA_TYPES), None)
    if typed_at is None:
        raise _damaged("does not say whether its data is ASCII or binary")
    timing, (data_type, *_) = rows[:typed_at], rows[typed_at]
    multiplier = _number(rows[typed_at + 1][0]) if rows[typed_at + 1 :] else math.nan
    in_ns = any(_NANOSECONDS.search(cell) for row in timing for cell in row)
    stamp_s = (1e-9 if in_ns else 1e-6) * (multiplier if multiplier > 0 else 1)
    rates, samples = _rates(timing)
    return ComtradeHeader(
        is_1991, channels, status_count, rates, samples, data_type.upper(), stamp_s
    )


def _text(data: bytes) -> str:
    try:
        return decode(data)
    except InputError:  # Only names can be in another code page, and grading needs none.
        return data.decode("cp1252", errors="replace")


def _analogue(row: list[str]) -> AnalogueLine:
    while len(row) > _FIELDS and not row[-1]:
        row = row[:-1]
    commas_in_name = max(len(row) - _FIELDS, 0)
    name = ",".join(row[1 : 2 + commas_in_name])
    unit, *numbers, side = [*row[4 + commas_in_name :], *[""] * _FIELDS][:9]
    multiplier, offset, _, least, most, primary, secondary = map(_number, numbers)
    # Decimal commas shift the fields, and would make a wrong multiplier of a right one.
    is_odd = len(row) not in (_FIELDS_IN_1991, _FIELDS)
    if (is_odd and (least > most or math.isfinite(_number(unit)))) or (
        numbers[1] and math.isnan(offset)
    ):
        raise _damaged(f"has fields out of place for the channel “{name[:40]}”")
    ratio = primary / secondary if primary > 0 and secondary > 0 else math.nan
    offset = offset if numbers[1] else 0.0
    to_primary = ratio if side.upper().startswith("S") else 1.0
    return AnalogueLine(name, unit, multiplier, offset, least, most, to_primary)


def _rates(rows: list[list[str]]) -> tuple[RateSchedule | None, int]:
    """After the line frequency: how many rates, then each with the number of its last sample."""
    numbers = [[_number(cell) for cell in row if cell] for row in rows]
    at = next((n for n in (1, 0) if len(numbers) > n and len(numbers[n]) == 1), None)
    if at is None or not 0 <= (count := numbers[at][0]) <= MAX_RATES:
        raise _damaged("does not say how many sample rates it has")
    listed = numbers[at + 1 :][: max(int(count), 1)]
    pairs = [(row[0], row[1] if len(row) > 1 else 0) for row in listed]
    pairs = [(rate_hz, last) for rate_hz, last in pairs if rate_hz >= 0 and 0 <= last < 1e15]
    if len(pairs) < count:
        raise _damaged("does not list as many sample rates as it says")
    lasts = [int(last) for _, last in pairs]
    if not pairs or not all(1e-9 < rate_hz < 1e15 for rate_hz, _ in pairs):
        return None, max(lasts, default=0)
    if any(later < earlier for earlier, later in pairwise(lasts)):
        raise _damaged("lists sample rates whose last samples are out of order")
    spans = zip(pairs, [0, *lasts], lasts, strict=False)
    used = [(rate_hz, first) for (rate_hz, _), first, last in spans if last > first]
    return RateSchedule.of(used or [(pairs[0][0], 0)]), lasts[-1]


def _number(cell: str) -> float:
    try:
        number = float(cell.upper().replace("D", "E"))  # Fortran writes 1.5D-03.
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def _damaged(fault: str) -> InputError:
    return InputError(f"The COMTRADE header {fault}. Export the record again.")
