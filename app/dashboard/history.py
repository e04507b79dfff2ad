"""A string's recordings, swabs, washes and flashovers in one order."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import StrEnum
from typing import Self

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assessments import decisions
from app.assessments import service as assessments
from app.assessments.decisions import Decision
from app.assessments.models import Assessment
from app.assets import flashovers, string_events, washes
from app.assets.models import Flashover, String, StringEvent, Wash
from app.conditions import evidence, outlook
from app.conditions.evidence import Source
from app.conditions.outlook import Forecast, WashCheck
from app.core import clock
from app.core.fields import Output
from app.core.orm import fetch
from app.recordings.models import Recording
from app.swabs.models import Swab
from app.weather import service as weather
from app.weather.models import Station

MAX_RECORDINGS = 200
CHARTED = timedelta(days=3 * 365)


@dataclass(frozen=True)
class Entry:
    at: datetime
    recording: Recording | None = None
    assessment: Assessment | None = None
    decision: Decision | None = None
    swab: Swab | None = None
    wash: Wash | None = None
    check: WashCheck | None = None
    flashover: Flashover | None = None
    event: StringEvent | None = None


def of_string(db: Session, string_id: int) -> list[Entry]:
    """Newest first, by capture time."""
    at = sa.func.coalesce(Recording.captured_at, Recording.created_at)
    newest = sa.select(Recording).where(Recording.string_id == string_id).order_by(at.desc())
    recordings = db.scalars(newest.limit(MAX_RECORDINGS)).all()
    results = assessments.current(db, recordings)
    decided = decisions.on_recordings_of(db, string_id)
    entries = [
        Entry(r.captured_at or r.created_at, r, results.get(r.id), decided.get(r.id))
        for r in recordings
    ]
    swabs = db.scalars(sa.select(Swab).where(Swab.string_id == string_id))
    entries += [Entry(swab.taken_at, swab=swab) for swab in swabs]
    entries += [Entry(f.occurred_at, flashover=f) for f in flashovers.of_string(db, string_id)]
    washed = washes.of_string(db, string_id)
    checks = outlook.check_washes_of(db, string_id, [wash.washed_at for wash in washed])
    entries += [
        Entry(wash.washed_at, wash=wash, check=None if wash.voided_at else check)
        for wash, check in zip(washed, checks, strict=True)
    ]
    return sorted(entries, key=lambda entry: entry.at, reverse=True)


def with_events(db: Session, string_id: int, entries: list[Entry]) -> list[Entry]:
    """Adds coatings and spray tests, and puts each replacement in the place of its wash."""
    events = string_events.of_string(db, string_id)
    replacing = {event.wash_id for event in events}
    kept = [each for each in entries if not (each.wash and each.wash.id in replacing)]
    added = [Entry(event.occurred_at, event=event) for event in events]
    return sorted(kept + added, key=lambda entry: entry.at, reverse=True)


class EventKind(StrEnum):
    WASH = "wash"
    FLASHOVER = "flashover"


class EventOut(Output):
    kind: EventKind
    id: int
    at: datetime
    voided: bool
    check: WashCheck | None = None
    """For a wash: what the next inspection says of it."""


class ReadingOut(Output):
    at: datetime
    source: Source
    trusted: bool
    esdd_low: float | None
    esdd_mg_cm2: float | None
    esdd_high: float | None
    recording_id: int | None
    swab_id: int | None
    decision: Decision | None


class RainOut(Output):
    day: date
    rain_mm: float


class RainStation(Output):
    id: int
    name: str


class History(Output):
    """Oldest first. Readings and rain go back three years, or to the last reading."""

    readings: list[ReadingOut]
    events: list[EventOut]
    rain: list[RainOut]
    rain_station: RainStation | None
    rain_is_from_open_meteo: bool

    @classmethod
    def of(cls, db: Session, string_id: int, entries: list[Entry]) -> Self:
        seen = evidence.of_strings(db, [string_id])[string_id]
        since = min([clock.now() - CHARTED, *(each.at for each in seen[-1:])])
        stations = weather.stations_of(db, [fetch(db, String, string_id).tower_id])
        daily = weather.daily_rain_mm(db, list(stations.values()), since)
        station = next((db.get(Station, each) for each in stations.values()), None)
        decided = {each.recording.id: each.decision for each in entries if each.recording}
        return cls(
            readings=[
                ReadingOut(
                    at=each.at,
                    source=each.source,
                    trusted=each.trusted,
                    esdd_low=each.low,
                    esdd_mg_cm2=each.estimate,
                    esdd_high=each.high,
                    recording_id=each.recording_id,
                    swab_id=each.swab_id,
                    decision=decided.get(each.recording_id or 0),
                )
                for each in seen
                if each.at >= since
            ],
            events=[
                EventOut(
                    kind=EventKind.WASH if entry.wash else EventKind.FLASHOVER,
                    id=record.id,
                    at=entry.at,
                    voided=record.voided_at is not None,
                    check=entry.check,
                )
                for entry in reversed(entries)
                if (record := entry.wash or entry.flashover)
            ],
            rain=[RainOut(day=d, rain_mm=mm) for days in daily.values() for d, mm in days.items()],
            rain_station=RainStation.model_validate(station) if station else None,
            rain_is_from_open_meteo=weather.any_uses_feed(db, daily),
        )


def chart(past: History, ahead: Forecast) -> dict[str, object]:
    has_esdd = bool(ahead.points or ahead.past or any(each.esdd_mg_cm2 for each in past.readings))
    drawn = past.model_dump(mode="json") | ahead.model_dump(mode="json", exclude={"origin"})
    return drawn | {"has_esdd": has_esdd}
