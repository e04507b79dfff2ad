"""A table's headings, and the row of units that may lie under them, as column names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from ml.reading.text import narrow
from ml.tables.cells import Kind, kind_of

_SPELLINGS = {
    "%": "pct|percent",
    "°C": "c|celsius|degrees_c(elsius)?",
    "°F": "f|fahrenheit|degrees_f(ahrenheit)?",
    "mm": "mm|millimet(er|re)s?",
    "in": "in|inch(es)?",
    "m": "m|met(er|re)s?",
    "mm/h": "mm_?(per_)?h(r|our)?",
    "in/h": "in(ch|ches)?_(per_)?h(r|our)?",
    "m/s": "m_?s|mps|(m|met(er|re)s?)_(per_)?sec(ond)?",
    "km/h": "km_?hr?|kph|kilomet(er|re)s_(per_)?hour",
    "mph": "mp_?h|miles_(per_)?hour",
    "kn": "kn|kts?|knots",
    "mg/cm²": "mg_(per_)?cm2",
    "µg/cm²": "[μu]g_(per_)?cm2",
    "µS/cm": "[μu]s_(per_)?cm",
    "mS/cm": "ms_(per_)?cm",
    "mS/m": "ms_(per_)?m",
    "S/m": "s_(per_)?m",
    "days": "days?",
    "UTC": "utc|gmt",
    **{unit: unit.casefold().replace("²", "2") for unit in ("mm²", "cm²", "m²", "kV", "V")},
    **{unit: unit.casefold() for unit in ("cm", "km", "ft", "ml", "l", "Hz", "kHz", "mA", "A")},
    **{unit: unit for unit in ("ohms", "s", "weeks", "months", "years")},
    "cm³": "cm3",
    "µA": "[μu]a",
}
"""Each unit, with the ways in which it ends a column's name."""
_NO_UNIT = re.compile(
    r"|units?|text|name|date|time|ts|rn|deg(rees?)?|[nesw]|iso_?8601|((dd|mm|yyyy|yy|hh|ss)_?){2,}"
)
"""What else a row of units says, such as “dd/mm/yyyy”, “°N” or “-”."""
_PROCESSING = ("", "smp", "avg", "max", "min", "tot", "std")


@dataclass(frozen=True)
class Heading:
    name: str
    """As `column_name` gives it, ending in the unit under it if it has none of its own."""
    stem: str
    unit: str | None
    fault: str | None = None

    @classmethod
    def of(cls, heading: str, unit_below: str = "") -> Self:
        stem, unit = split_unit(name := column_name(heading))
        below = unit_named(unit_below) or unit_below
        if not (name and below) or below in (unit, unit_named(name)):
            return cls(name, stem, unit)
        if unit is None:
            return cls(f"{name}_{column_name(below)}", name, below)
        fault = (
            f"The heading {name} and the unit under it, {below}, disagree. Remove the wrong one."
        )
        return cls(name, stem, unit, fault)


def column_name(heading: str) -> str:
    """“Voltage (kV)” is `voltage_kv`, and “Humidity %RH” is `humidity_pct`."""
    spelt = re.sub(r"%( ?rh\b)?", " pct", narrow(heading).casefold())
    spelt = spelt.replace("²", "2").replace("³", "3").replace("℃", " c").replace("º", " ")
    spelt = re.sub(r"(?<![a-z])deg[ _]?(?=[cf]\b)", "", spelt)
    return "_".join(re.findall(r"[^\W_]+", spelt))


@lru_cache(maxsize=4096)
def unit_named(text: str) -> str | None:
    """`km/h` for “KPH”."""
    name = "days" if text == "d" else column_name(text)
    return next((unit for unit, ways in _SPELLINGS.items() if re.fullmatch(ways, name)), None)


@lru_cache(maxsize=4096)
def split_unit(name: str) -> tuple[str, str | None]:
    """A column's name without its unit, and the unit. `rain_mm_tot` is `rain_tot` in `mm`."""
    words = name.split("_")
    last = words[-1:] if words[1:] and words[-1] in _PROCESSING else []
    words = words[: len(words) - len(last)]
    for start in range(max(len(words) - 3, 1), len(words)):
        if words[start:] != ["d"] and (unit := unit_named("_".join(words[start:]))):
            return "_".join(words[:start] + last), unit
    return name, None


def is_campbell_units(row: Sequence[str]) -> bool:
    return bool(row) and row[0] == "TS"  # Their loggers' unit for a timestamp.


def says_processing(row: Sequence[str], row_above: Sequence[str]) -> bool:
    """Under its units, a Campbell logger says how it reduced each value."""
    if is_campbell_units(row_above):
        return not _has_values(row)
    return all(cell.casefold() in _PROCESSING for cell in row)


def _has_values(row: Sequence[str]) -> bool:
    return any(kind_of(cell) in (Kind.NUMBER, Kind.STAMP) for cell in row)


def units_in(row: Sequence[str]) -> list[str] | None:
    """What each cell gives as a unit, if this is a row of units."""
    said = ["" if _NO_UNIT.fullmatch(column_name(cell)) else cell for cell in row]
    if is_campbell_units(row):
        return said
    if all(len(cell) == 1 and cell.isalpha() for cell in row if cell):
        return None  # Lines, towers and strings may be named by a letter each.
    known = [cell for cell in said if unit_named(cell)]
    unknown = sum(map(bool, said)) - len(known)
    is_plain = sum(not (len(cell) == 1 and cell.isalpha()) for cell in known) > max(unknown, 1)
    return said if not unknown or (is_plain and not _has_values(row)) else None
