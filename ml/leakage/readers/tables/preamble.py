"""The settings that an instrument writes above or beside its table."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice

from ml.leakage import units
from ml.leakage.readers.tables.layout import Layout
from ml.leakage.timeline import tidy_rate_hz
from ml.tables.cells import Kind, kind_of

_RATE = re.compile(r"(sampl(e|ing)[ _]?(rate|freq\w*)|rate|fs|abtastrate)(?![a-z])")
_STEP = re.compile(r"(sampl(e|ing)[ _]?(interval|period)|delta[ _]?[xt]|dt|x?increment)(?![a-z])")
_AMOUNT = re.compile(r"\d+[.,]?\d*(e[+-]?\d+)?", re.ASCII)
_RATE_PREFIX = re.compile(r"(?<![a-z])([kmg])(hz|sa?/s|sps)")
_SCOPE_COLUMNS = 40
"""An oscilloscope may put its settings among the headings, and has no more than this."""
_USUAL_RATES_HZ = {
    *(tenths * 10**power / 10 for tenths in range(10, 100, 5) for power in range(7)),
    *(multiple * 2**power for multiple in (1, 10, 100, 1000, 60, 3000) for power in range(18)),
    44_100,
}
"""Round numbers, and the rates of converters that divide a clock or follow the mains."""
_CLOSE_ENOUGH = 0.005


def holds_settings(layout: Layout, column: int) -> bool:
    """A few values, each behind a label, beside the first rows of data."""
    if layout.names[column] or not column or all(layout.cells(column)[-3:]):
        return False
    return all(kind_of(row[column - 1]) is Kind.TEXT for row in layout.rows if row[column])


def settings(layout: Layout, column: int) -> Iterator[tuple[str, str]]:
    """Each label in or beside the header, with its value for this column."""
    beside = [row[:2] for row in layout.rows[:30]] if holds_settings(layout, min(1, column)) else []
    for row in (
        *layout.preamble,
        *beside,
        *map(list, islice(zip(layout.names, layout.units, strict=True), _SCOPE_COLUMNS)),
    ):
        line = " ".join(row).strip()
        if len(row) == 1 and not re.search("[:=]", line):
            line = re.sub("[;\t]", ":", line, count=1)
        values = [cell for cell in row[1:] if cell]
        if re.search(r"[:=]\s*\S", line):
            for label, value in re.findall(r"([^:=,;]+)[:=]\s*((?:[^,;]|,(?=\d))+)", line):
                yield label.strip("#% ").casefold(), value
        elif values:
            # With a value for each channel, they stand in the channels' columns or their X columns.
            own = next(
                (cell for cell in reversed(row[max(column - 1, 1) : column + 1]) if cell), ""
            )
            is_per_column = len(values) > 1 and (kind_of(values[0]) is kind_of(values[1]))
            value = own if is_per_column else " ".join(values)
            yield row[0].strip("#% ").casefold(), value


def stated_rate_hz(layout: Layout, column: int) -> float | None:
    for label, value in settings(layout, column):
        text = re.sub(r"(?<=\d)[, ](?=000\b)", "", value.casefold().strip())
        if not (amount := _AMOUNT.match(text)):
            continue
        if not 1e-15 < (number := float(amount[0].replace(",", "."))) < 1e15:
            continue
        suffix = text[amount.end() :].strip()
        if _RATE.match(label) and units.standard_unit(suffix) not in units.SECONDS_PER_UNIT:
            prefix = _RATE_PREFIX.search(f"{label} {suffix}")
            return number * (1000 ** ("kmg".index(prefix[1]) + 1) if prefix else 1)
        if _RATE.match(label) or _STEP.match(label):
            unit = units.standard_unit(suffix) or units.unit_in_name(label) or "s"
            if label == "delta_x" and unit == "s" and number < 0.01:
                samples = dict(settings(layout, column)).get("samples", "").partition(" ")[0]
                step_s = Decimal(amount[0].replace(",", "."))
                return _unrounded_rate_hz(step_s, int(samples) if samples.isdecimal() else 0)
            if unit in units.SECONDS_PER_UNIT:
                return tidy_rate_hz(1 / (number * units.SECONDS_PER_UNIT[unit]))
    return None


def _unrounded_rate_hz(step_s: Decimal, samples: int) -> float | None:
    """LabVIEW rounds its step to six decimals, so 0.000020 stands for 50,000 or 51,200 Hz.

    The length of its segments may show which. Otherwise the rate is asked for.
    """
    doubt = float(Decimal(5).scaleb(int(step_s.as_tuple().exponent) - 1) / step_s)
    rate_hz = tidy_rate_hz(1 / float(step_s))
    fitting = [each for each in _USUAL_RATES_HZ if abs(rate_hz / each - 1) <= doubt]
    if len(fitting) > 1 and samples:
        fitting = [each for each in fitting if 10 * samples % each == 0]
    if len(fitting) == 1:
        return float(fitting[0])
    return rate_hz if doubt <= _CLOSE_ENOUGH else None
