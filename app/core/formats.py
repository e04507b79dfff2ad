"""Values as people read them, in pages and documents."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

MISSING = "–"


def day(value: date | None, zone: ZoneInfo) -> str:
    if value is None:
        return MISSING
    local = value.astimezone(zone) if isinstance(value, datetime) else value
    return f"{local.day} {local:%b %Y}"


def moment(value: datetime | None, zone: ZoneInfo) -> str:
    return f"{day(value, zone)} {value.astimezone(zone):%H:%M}" if value else MISSING


def esdd(value_mg_cm2: float | None) -> str:
    if value_mg_cm2 is None:
        return MISSING
    return f"{value_mg_cm2:.3f}" if value_mg_cm2 < 1 else f"{value_mg_cm2:.2f}"


def number(value: float | None) -> str:
    if value is None:
        return MISSING
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def count(how_many: int, noun: str, plural: str | None = None) -> str:
    return f"{how_many:,} {noun if how_many == 1 else plural or noun + 's'}"


def measure(name: str) -> str:
    """`mean_rms_ma` as “Mean RMS, mA”. A model sees areas scaled to a standard picture."""
    quantity, _, unit = name.replace("rms", "RMS").rpartition("_")
    return f"{words(quantity)}, {unit.replace('ma', 'mA').replace('px', 'scaled pixels')}"


def words(code: str) -> str:
    """`too_dry` as “Too dry”."""
    spaced = code.replace("_", " ")
    return spaced[:1].upper() + spaced[1:]
