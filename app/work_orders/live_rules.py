"""The utility's table of live-washing rules, by voltage and cleaning method."""

from collections.abc import Iterable, Sequence

from sqlalchemy.orm import Session

from app.assets.models import Material, String
from app.core import formats, preferences
from app.core.errors import FieldError, NotFoundError
from app.core.fields import validate
from app.work_orders.models import CleaningMethod
from app.work_orders.schemas import LiveRule, LiveRules

RuleKey = tuple[float, CleaningMethod]


def replace(db: Session, key: RuleKey | None, row: LiveRule | None) -> None:
    """With no key it adds the row, and with no row it removes one."""
    rules = preferences.load_to_change(db, LiveRules)
    rows = [each for each in rules.rows if each.key != key]
    if key and len(rows) == len(rules.rows):
        raise NotFoundError("This rule has been removed or changed. Reload the page.")
    if row and any(each.key == row.key for each in rows):
        raise FieldError("cleaning_method", "This voltage has a rule for it already. Edit that.")
    preferences.store(
        db, validate(LiveRules, dict(rules) | {"rows": [*rows, row] if row else rows})
    )


def rows_for(
    rules: LiveRules, voltage_kv: float | None, cleaning: CleaningMethod | None
) -> list[LiveRule]:
    """No other voltage's row stands in. Work with no cleaning method has each of its voltage's."""
    at_voltage = (row for row in rules.rows if row.voltage_kv == voltage_kv)
    return [row for row in at_voltage if cleaning in (None, row.cleaning_method)]


def bars(rows: Sequence[LiveRule], material: Material | None) -> bool:
    """A material that is not in the register may be any, so a short list bars it too."""
    usable = {material} if material else set(Material)
    return bool(rows) and all(row.materials and not usable <= {*row.materials} for row in rows)


def least_resistivity_ohm_cm(rows: Sequence[LiveRule]) -> float:
    return min((row.min_resistivity_ohm_cm or 0 for row in rows), default=0)


def objection(rows: Sequence[LiveRule], string: String, water_ohm_cm: float | None) -> str | None:
    voltage = f"{formats.number(string.voltage_kv)} kV"
    if bars(rows, string.material):
        what = f"{string.material} insulators" if string.material else "an unknown material"
        return f"The live-washing rule for {voltage} does not permit {what}."
    if water_ohm_cm and water_ohm_cm < (least := least_resistivity_ohm_cm(rows)):
        measured, needed = formats.number(water_ohm_cm), formats.number(least)
        return f"The water measured {measured} Ω·cm, and {voltage} needs {needed}."
    return None


def _described(row: LiveRule) -> str:
    limits = (
        ("at least {} m from the conductor", row.min_distance_m),
        ("water at least {} Ω·cm", row.min_resistivity_ohm_cm),
        ("pressure at least {} kPa", row.min_pressure_kpa),
        ("pressure at most {} kPa", row.max_pressure_kpa),
    )
    said = [text.format(formats.number(value)) for text, value in limits if value]
    said += [f"only on {', '.join(row.materials)}"] * bool(row.materials)
    how = formats.words(row.cleaning_method).lower()
    return f"{formats.number(row.voltage_kv)} kV, {how}: {'; '.join(said) or 'no limit is set'}."


def sentences(
    rules: LiveRules, strings: Iterable[String], cleaning: CleaningMethod | None
) -> list[str]:
    """For the strings of one tower, from the highest voltage down."""
    said: list[str] = []
    for voltage_kv in sorted({string.voltage_kv or 0 for string in strings}, reverse=True):
        if rows := rows_for(rules, voltage_kv, cleaning):
            said += map(_described, rows)
        elif voltage_kv:
            how = f", {formats.words(cleaning).lower()}" if cleaning else ""
            said.append(f"No live-washing rule is set for {formats.number(voltage_kv)} kV{how}.")
        else:
            said.append("No live-washing rule is set for a string with no voltage in the register.")
    return said
