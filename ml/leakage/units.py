"""Units, and what a channel's name says about it."""

import re
import unicodedata

MA_PER_UNIT = {"kA": 1e6, "A": 1e3, "mA": 1.0, "uA": 1e-3, "nA": 1e-6}
VOLTS_PER_UNIT = {"V": 1.0, "mV": 1e-3, "uV": 1e-6}
SECONDS_PER_UNIT = {"d": 86400.0, "h": 3600.0, "min": 60.0, "s": 1.0, "ms": 1e-3, "us": 1e-6}
SECONDS_PER_UNIT["ns"] = 1e-9
COUNTS = "counts"
"""Numbers that need a scale to become a current, such as a converter's steps."""

_PREFIXES = {"": "", "kilo": "k", "milli": "m", "micro": "u", "mikro": "u", "nano": "n"}
_PREFIXES |= {letter: letter for letter in "kmun"}
_BASES = {
    "A": "a amp amps ampere amperes ampère ampères",
    "V": "v volt volts",
    "s": "s sec secs second seconds sekunden",
    "min": "min mins minute minutes",
    "h": "h hr hrs hour hours",
    "d": "day days",
}
_SPELLINGS = {
    prefix + spelling: symbol + base
    for prefix, symbol in _PREFIXES.items()
    for base, spellings in _BASES.items()
    for spelling in spellings.split()
    if symbol + base in {*MA_PER_UNIT, *VOLTS_PER_UNIT, *SECONDS_PER_UNIT, "kV"}
}
_QUALIFIER = re.compile(r"([ _,-]*(rms|peak|pk|eff)|[ _,-]+(ac|dc))$")
_BRACKETED = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]")
_LAST_WORD = re.compile(r"(.*?)(\s+in\s+|\s*/\s*|[\s_,.-]+)([^\s_,./-]+)")
_CURRENT_WORD = re.compile(r"(^|[\s_])(current|leakage|lc|i|peak|rms|strom)$", re.IGNORECASE)
_VOLTAGE_WORD = re.compile(r"(^|[\s_])(voltage|shunt|u|v)$", re.IGNORECASE)
_ALSO_NAMES = ("ua", "na", "ka", "amp")
"""Ua is the voltage of phase A, and Amp an amplitude."""
_OTHER_QUANTITY = re.compile(
    r"kv|%.*|pct|°.*|deg.*|celsius|hz|khz|[kmh]?pa|m?bar|g|m/s.*|mm|ml|newtons?|[km]?ohms?|[km]?w|db.*",
    re.IGNORECASE,
)
_UNSCALED_UNIT = re.compile(
    r"((adc|a/d|raw) ?)?(counts?|cnts?|cts|lsbs?|adu|bits?|digits?|codes?|steps?|units?)|adc|raw|"
    r"p\.?u\.?|a\.u\.?|arb.*",
    re.IGNORECASE,
)
_COUNTS_WORD = re.compile(r"(?<![a-z])(adc|raw|counts?|cnts?|lsbs?|adu|codes?)(?![a-z])")
_SCALE_NAME = re.compile(
    r".*(scale|scaling|gain|slope|multiplier|sensitivity|percount|perbit|lsb)(factor|value)?|"
    r"(cal|calibration|conv|conversion)?factor|calibration|y(inc|increment|mult)"
)
_TIME_NAME = re.compile(
    r"(elapsed|relative|rel|abs|absolute|local|utc|unix|epoch|sample|date)?"
    r"(t|ts|time|times|timestamps?|date|datum|zeit|zeitstempel|uhrzeit|temps|tempo|tiempo|hora|"
    r"heure|fecha|epoch|elapsed|seconds|secs?|millis|micros|xvalue)(utc|local|gmt)?"
)
_INDEX_NAME = re.compile(
    r"(sample|row|record|scan)?(index|idx|number|num|no|nr|n|id|#)|sample|row|record|scan|"
    r"sequence|seq|unnamed\d*"
)
_STATUS_NAME = re.compile(r"status|state|flags?|quality|alarm|valid|comments?|notes?")


def standard_unit(text: object) -> str | None:
    """`Volt` is V and `µA rms` is uA. Other units stay as written."""
    written = text.strip().strip("()[]").strip() if isinstance(text, str) else ""
    folded = written.casefold().replace("μ", "u")
    if folded in ("", "none", "-", "n/a"):
        return None
    return _SPELLINGS.get(folded) or _SPELLINGS.get(_QUALIFIER.sub("", folded), written)


def is_electrical(unit: str | None) -> bool:
    return unit in MA_PER_UNIT or unit in VOLTS_PER_UNIT


def is_other_quantity(unit: str | None) -> bool:
    """Surely not a current, nor the voltage across a shunt."""
    return unit is not None and (unit in SECONDS_PER_UNIT or bool(_OTHER_QUANTITY.fullmatch(unit)))


def is_unscaled(unit: str | None, name: str) -> bool:
    """Counts, per-unit values and the like, as the unit or in brackets in the name."""
    return any(map(_UNSCALED_UNIT.fullmatch, [unit or "", *_BRACKETED.findall(name)]))


def hints_at_counts(name: str) -> bool:
    """As `lc_counts`, `ADC0` and `rawCurrent` do."""
    return bool(_COUNTS_WORD.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def names_a_scale(name: str) -> bool:
    """Whole numbers stored with such a setting are counts, whatever unit is stored with them."""
    return bool(_SCALE_NAME.fullmatch(_letters(name)))


def unit_in_name(name: str) -> str | None:
    """From `I (mA)`, `current_ma`, `I/mA` or `I in mA`; never from `Channel A` or `Phase (A)`."""
    return _split_unit(name)[1]


def is_time_name(name: str) -> bool:
    stem, unit = _split_unit(name)
    return not is_electrical(unit) and bool(_TIME_NAME.fullmatch(_letters(stem)))


def is_index_name(name: str) -> bool:
    return bool(_INDEX_NAME.fullmatch(_letters(name)))


def is_status_name(name: str) -> bool:
    return bool(_STATUS_NAME.fullmatch(_letters(name)))


def is_analogue_name(name: str) -> bool:
    return not (is_time_name(name) or is_index_name(name) or is_status_name(name))


def _letters(name: str) -> str:
    return re.sub(r"[\s_.:/-]+|^#(?=.)", "", name.casefold())


def _names_a_current(stem: str) -> bool:
    return any(map(_CURRENT_WORD.search, re.split(r"[\W\d_]+", stem)))


def _split_unit(name: str) -> tuple[str, str | None]:
    name = unicodedata.normalize("NFKC", name).strip()
    for bracket in reversed(list(_BRACKETED.finditer(name))):
        unit, stem = standard_unit(bracket[1]), name[: bracket.start()].strip()
        if unit == "A" and stem.casefold().endswith("phase"):
            continue
        if is_electrical(unit) or is_other_quantity(unit):
            return stem, unit
    if _BRACKETED.search(name):
        return _BRACKETED.sub("", name), None
    stem, joint, word = parts.groups() if (parts := _LAST_WORD.fullmatch(name)) else ("", "", name)
    unit = standard_unit(word)
    if unit in SECONDS_PER_UNIT:
        return (stem, unit) if _TIME_NAME.fullmatch(_letters(stem)) else (stem or name, None)
    if word.casefold() in _ALSO_NAMES and word not in MA_PER_UNIT and not _names_a_current(stem):
        return name, None
    if len(word) == 1 and joint.strip() != "in":
        # One letter is more often a phase or an input than a unit: `I_A`, `T12/A`.
        quantity = _CURRENT_WORD if unit == "A" else _VOLTAGE_WORD
        is_joined = "/" in joint or (joint == "_" and len(stem) > 2)
        if not (is_joined and quantity.search(stem)):
            return name, None
    is_known = is_electrical(unit) or str(unit).casefold() in ("kv", "pct")
    return (stem, unit) if is_known else (name, None)
