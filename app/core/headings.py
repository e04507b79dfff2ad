"""A table's headings, and the row of units that may lie under them, as column names."""

import re
from collections.abc import Sequence

from ml.errors import InputError

_UNIT = re.compile(
    r"k?v|[mck]?m|(mm|cm|m)[23]|m?l|in|pct|[cf]|k?hz|[mμu]?a|ohms|s|days|weeks|months|years|utc"
    r"|[mμu]g_cm2|[mμu]?s_c?m|m_s|km_h|kmh|kph|mph|kn|kt|knots"
)
_NO_UNIT = re.compile(
    r"|units?|text|name|date|time|deg(rees?)?|[nesw]|iso_?8601|((dd|mm|yyyy|yy|hh|ss)_?){2,}"
)
"""What else a row of units says, such as “dd/mm/yyyy”, “°N” or “-”."""


def column_name(heading: str) -> str:
    """“Voltage (kV)” is `voltage_kv`, and “Humidity %RH” is `humidity_pct`."""
    spelt = re.sub(r"%( ?rh\b)?", " pct", heading.casefold()).replace("²", "2").replace("³", "3")
    spelt = re.sub(r"(?<![a-z])deg[ _]?(?=[cf]\b)", "", spelt)
    return "_".join(re.findall(r"[^\W_]+", spelt))


def has_unit(name: str) -> bool:
    return bool(re.search(rf"_({_UNIT.pattern})$", name))


def is_in(name: str, unit: str) -> bool:
    """Whether the column's name ends in this unit, as people write it."""
    return f"_{name}".replace("μ", "u").endswith(f"_{_unit_name(unit)}".replace("μ", "u"))


def _unit_name(text: str) -> str:
    return "days" if (name := column_name(text)) in ("d", "day") else name


def with_units(names: Sequence[str], row: Sequence[str]) -> list[str] | None:
    """The names as if each heading gave its unit. None if `row` is not a row of units."""
    said = [*map(_unit_name, row)]
    units = [word if _UNIT.fullmatch(word) else "" for word in said]
    if not all(unit or _NO_UNIT.fullmatch(word) for unit, word in zip(units, said, strict=True)):
        return None
    if all(len(cell.strip()) == 1 and cell.strip().isalpha() for cell in row if cell.strip()):
        return None  # Lines, towers and strings may be named by a letter each.
    units += [""] * len(names)
    return [_with_unit(name, unit) for name, unit in zip(names, units, strict=False)]


def _with_unit(name: str, unit: str) -> str:
    if not (name and unit) or is_in(name, unit):
        return name
    if has_unit(name):
        raise InputError(
            f"The heading {name} and the unit under it, {unit}, disagree. Remove the wrong one."
        )
    return f"{name}_{unit}"
