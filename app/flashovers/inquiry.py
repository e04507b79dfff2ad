"""What was known before a flashover: the weather, the washes, the deposit and the current."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from app.assets import register
from app.assets.flashovers import FlashoverOut
from app.assets.models import Flashover, String, Tower, Wash
from app.conditions import evidence, hindsight
from app.conditions.evidence import Source
from app.core import clock, preferences
from app.core.fields import Output
from app.core.orm import fetch
from app.hazards import service as hazards
from app.sensors.models import Sensor, Summary
from app.weather import service as weather
from app.weather.hours import HOUR
from app.weather.models import Station, WeatherHour
from ml.grading.assessment import HazardKind

DAYS_BEFORE = 7
WETTING_HOURS, WET_PCT = 6, 90
TOWERS_EACH_WAY = 2
READINGS_BACK = timedelta(days=365)
SIGNS_BACK = timedelta(days=30)
MOST_LISTED = 15


class StringThen(Output):
    string_id: int
    string: str
    last_washed_at: datetime | None
    days_since_wash: int | None
    esdd_low: float | None
    esdd_mg_cm2: float | None
    esdd_high: float | None
    trusted: bool
    limit_mg_cm2: float


class DayBefore(Output):
    day: date
    hours: int = Field(description="How many were observed.")
    highest_humidity_pct: float | None
    wet_hours: int
    rain_mm: float | None
    highest_wind_m_s: float | None
    highest_current_ma: float | None = Field(description="At any live sensor on the tower.")


class NearbyReading(Output):
    string_id: int
    string: str
    at: datetime
    source: Source
    esdd_mg_cm2: float
    trusted: bool


class EarlierSign(Output):
    string: str
    at: datetime
    kind: HazardKind
    finding: str


class FlashoverInquiry(Output):
    flashover: FlashoverOut
    strings: list[StringThen] = Field(description="Its string, or else all on its tower.")
    station: str | None
    weather_is_from_open_meteo: bool
    was_wet: bool | None = Field(description="In the six hours before. Null if not observed.")
    days: list[DayBefore]
    signs: list[EarlierSign] = Field(description="From recordings and sensors on the tower.")
    readings: list[NearbyReading]
    earlier: list[FlashoverOut]


def of(db: Session, flashover_id: int) -> FlashoverInquiry:
    flashover, zone = fetch(db, Flashover, flashover_id), preferences.site_zone(db)
    at, tower_id = flashover.occurred_at, flashover.tower_id
    on_line = sa.select(Tower.id).filter_by(line_id=flashover.line_id).order_by(Tower.name_key)
    towers, near = db.scalars(on_line).all(), list[int]()
    if tower_id:
        place = towers.index(tower_id)
        near += towers[max(place - TOWERS_EACH_WAY, 0) : place + TOWERS_EACH_WAY + 1]
    # With no tower, the weather is that of the line's middle.
    stations = weather.stations_of(db, [tower_id] if tower_id else towers[len(towers) // 2 :][:1])
    station = next((db.get_one(Station, each) for each in stations.values()), None)
    since = clock.start_of(at.astimezone(zone).date() - timedelta(days=DAYS_BEFORE), zone)
    stored = weather.outlook(db, list(stations.values()), since + HOUR / 2, at + HOUR * 0.999)
    hours = [hour for each in stored.values() for hour in each if not hour.is_forecast]
    # Known only by its day, it may have happened in any of that day's hours.
    is_day_only = (at + timedelta(seconds=1)).astimezone(zone).strftime("%T") == "00:00:00"
    lately = [
        each for each in hours if each.at > at - (24 if is_day_only else WETTING_HOURS) * HOUR
    ]
    wet = any(map(_is_wet, lately))
    mates = register.strings(db, tower_id) if tower_id else []
    earlier = sa.select(Flashover).filter_by(line_id=flashover.line_id, voided_at=None)
    earlier = earlier.where(
        Flashover.occurred_at < at, *[Flashover.tower_id.in_(near)] * bool(near)
    )
    newest = earlier.order_by(Flashover.occurred_at.desc()).limit(MOST_LISTED)
    return FlashoverInquiry(
        flashover=FlashoverOut.model_validate(flashover),
        strings=_strings(db, flashover, mates, zone),
        station=station.name if station else None,
        weather_is_from_open_meteo=bool(station and station.uses_feed),
        was_wet=wet or (False if any(h.humidity_pct is not None for h in lately) else None),
        days=_days(hours, _peaks_ma(db, mates, since, at), zone),
        signs=_signs(db, mates, at),
        readings=_readings(db, near, at),
        earlier=[FlashoverOut.model_validate(each) for each in db.scalars(newest)],
    )


def _strings(
    db: Session, flashover: Flashover, mates: Sequence[String], zone: ZoneInfo
) -> list[StringThen]:
    at = flashover.occurred_at
    in_service = [each for each in mates if not each.retired_at or each.retired_at > at]
    suspects = [flashover.string] if flashover.string else in_service
    last = sa.select(Wash.string_id, sa.func.max(Wash.washed_at)).filter_by(voided_at=None)
    last = last.where(Wash.string_id.in_([each.id for each in suspects]), Wash.washed_at < at)
    washed = dict(db.execute(last.group_by(Wash.string_id)).all())
    stood, found = hindsight.just_before(db, suspects, at), []
    for string in suspects:
        wash, then = washed.get(string.id), stood[string.id]
        low, mid, high = then.interval or (None, None, None)
        days = (at.astimezone(zone).date() - wash.astimezone(zone).date()).days if wash else None
        found.append(
            StringThen(
                string_id=string.id,
                string=string.name,
                last_washed_at=wash,
                days_since_wash=days,
                esdd_low=low,
                esdd_mg_cm2=mid,
                esdd_high=high,
                trusted=then.trusted,
                limit_mg_cm2=then.limit_mg_cm2,
            )
        )
    return found


def _is_wet(hour: WeatherHour) -> bool:
    return (hour.humidity_pct or 0) >= WET_PCT or bool(hour.rain_mm or hour.snow_mm)


def _peaks_ma(
    db: Session, strings: Sequence[String], since: datetime, until: datetime
) -> Sequence[sa.Row[datetime, float]]:
    peaks = sa.select(Summary.at, Summary.highest_ma).join(Sensor)
    theirs = Sensor.string_id.in_([each.id for each in strings])
    return db.execute(peaks.where(theirs, Summary.at.between(since, until))).all()


def _days(
    hours: Sequence[WeatherHour], peaks: Sequence[sa.Row[datetime, float]], zone: ZoneInfo
) -> list[DayBefore]:
    by_day: dict[date, list[WeatherHour]] = defaultdict(list)
    peaks_ma: dict[date, list[float]] = defaultdict(list)
    for hour in hours:
        by_day[(hour.at - HOUR / 2).astimezone(zone).date()].append(hour)
    for at, peak_ma in peaks:
        peaks_ma[at.astimezone(zone).date()].append(peak_ma)

    def known(day: date, name: str) -> list[float]:
        return [value for hour in by_day[day] if (value := getattr(hour, name)) is not None]

    return [
        DayBefore(
            day=day,
            hours=len(by_day[day]),
            highest_humidity_pct=max(known(day, "humidity_pct"), default=None),
            wet_hours=sum(map(_is_wet, by_day[day])),
            rain_mm=round(sum(rain), 2) if (rain := known(day, "rain_mm")) else None,
            highest_wind_m_s=max(known(day, "wind_m_s"), default=None),
            highest_current_ma=max(peaks_ma[day], default=None),
        )
        for day in sorted(by_day.keys() | peaks_ma.keys())
    ]


def _signs(db: Session, strings: Sequence[String], at: datetime) -> list[EarlierSign]:
    standing = hazards.of_strings(db, [each.id for each in strings])
    signs = [
        EarlierSign(string=string.name, at=each.at, kind=each.kind, finding=each.finding)
        for string in strings
        for each in standing[string.id]
        if each.flashover_id is None and each.at <= at <= each.last_at + SIGNS_BACK
    ]
    return sorted(signs, key=lambda each: each.at, reverse=True)[:MOST_LISTED]


def _readings(db: Session, tower_ids: Sequence[int], at: datetime) -> list[NearbyReading]:
    """Each string's last, the dirtiest first."""
    strings = db.scalars(sa.select(String).where(String.tower_id.in_(tower_ids))).all()
    seen, found = evidence.of_strings(db, [each.id for each in strings]), []
    for string in strings:
        before = [
            NearbyReading(
                string_id=string.id,
                string=f"{string.tower.name} · {string.name}",
                at=each.at,
                source=each.source,
                esdd_mg_cm2=each.estimate,
                trusted=each.trusted,
            )
            for each in seen[string.id]
            if each.estimate and at - READINGS_BACK <= each.at < at
        ]
        found += before[-1:]
    return sorted(found, key=lambda each: -each.esdd_mg_cm2)[:MOST_LISTED]
