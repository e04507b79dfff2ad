"""The columns of a weather table, as stations, services and data sets head them."""

from app.imports.fields import TableField

_ASIDE = (
    "(avg|average|mean|tot|total|smp|sum|amount|depth|hourly|outside|outdoor|out|air|(2|10)_?m)"
)
_STAMP = "(time_hour|time_?stamp|date_?time|mess_datum)"
_FALL = {"mm": 1.0, "in": 25.4, "cm": 10.0, "mm/h": 1.0, "in/h": 25.4}
_LIKE_RAIN = r"^(?!.*(prob|chance|type|flag|source|uncert)).*((^|_|hourly|daily)rain|precip|prcp)"


def _described(*names: str) -> list[str]:
    """With the words that loggers put around a name, as in `AirTC_Avg` or “Total precipitation”."""
    return [rf"({_ASIDE}_?)*({name})(_?{_ASIDE})*" for name in names]


def _fall(name: str, *headings: str) -> TableField:
    return TableField(name, _described(*headings), _FALL, needs_unit=True, resembles=_LIKE_RAIN)


TIMES = ("time", "date", "year", "month", "day", "hour", "minute")
FALLS = ("rain_mm", "precipitation_mm", "showers_mm")
QUANTITIES = ("humidity_pct", *FALLS, "temperature_c", "wind_m_s")
NEEDS = (TIMES[:3], QUANTITIES)
FIELDS = [
    TableField(
        "time",
        [
            f"{_STAMP}_(utc|gmt)",
            f"{_STAMP}(_local|_lst)?",
            "time_(utc|gmt)",
            "time",
            "time_l(ocal|st)",
        ],
        title="Time",
    ),
    TableField("date", ["date_(utc|gmt|local)"]),
    *(TableField(name, [f"{name}_(utc|gmt|local|ending)"]) for name in TIMES[2:]),
    TableField("station", ["station_name", "station", "origin", "stations?_id"]),
    TableField(
        "humidity_pct",
        _described("(rel(ative)?_?)?hum(id(ity)?)?|rh|rhum|relh|rf_(tu|10)"),
        {"%": 1.0},
        resembles="humid|(^|_)rh(_|$)",
    ),
    _fall("rain_mm", "rain(fall)?", "rain(fall)?_?(rate|intensity)"),
    _fall(
        "precipitation_mm",
        "l?precip(itation)?|prcp|r1|rws_10|rsk",
        "precip(itation)?_?(rate|intensity)",
    ),
    _fall("showers_mm", "showers"),
    TableField(
        "temperature_c",
        _described(
            "(dry_?bulb_?)?temp(erature)?c|airtc",
            "temp(erature)?|dry_?bulb(_?temp(erature)?)?|t_?2m|air_?t|tt_(tu|10)|tavg",
            "(dry_?bulb_?)?temp(erature)?f|airtf",
        ),
        {"°C": 1.0, "°F": 1 / 1.8},
        needs_unit=True,
    ),
    TableField(
        "wind_m_s",
        _described("wind_?speed|wspd|ws|ff?(_10)?", "wind"),
        {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704, "kn": 1852 / 3600},
        needs_unit=True,
    ),
]
