"""Storing a weather file's hours, and taking them back."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core import jobs
from app.core.database import lock
from app.core.errors import FieldError
from app.core.fields import validate
from app.imports.journal import Journal, Values, changed_since
from app.imports.service import Importer
from app.weather import files, stations
from app.weather.files import WeatherFile
from app.weather.hours import HOUR, POSSIBLE, Hour
from app.weather.models import Station, StationLink, WeatherHour
from app.weather.schemas import StationIn, WeatherImported, WeatherOptions

MAX_STATIONS_IN_A_FILE = 500
_FORECAST = "forecast "


def _values(hour: Hour | sa.Row[*tuple[object, ...]]) -> Values:
    """A forecast's are named apart, so that a journal never takes one for an observation."""
    prefix = _FORECAST if hour.is_forecast else ""
    return {prefix + name: v for name in POSSIBLE if (v := getattr(hour, name)) is not None}


def _stored(db: Session, station_id: int, times: Sequence[datetime]) -> dict[datetime, Values]:
    hours = sa.select(WeatherHour.__table__).where(WeatherHour.station_id == station_id)
    found = db.execute(hours.where(WeatherHour.at.between(min(times), max(times))))
    return {hour.at: _values(hour) for hour in found}


def _merge(
    db: Session, file: WeatherFile, options: WeatherOptions, journal: Journal | None
) -> WeatherImported:
    """Stations that are new are added."""
    if len(file.stations) > MAX_STATIONS_IN_A_FILE:
        raise FieldError("station", f"The file names over {MAX_STATIONS_IN_A_FILE} stations.")
    if journal:
        lock(db, "stations")
    place = dict(zip(("latitude", "longitude"), file.position or (), strict=False))
    names, replaced, warnings = [], [], []
    for name, hours in file.stations.items():
        typed = validate(StationIn, {"name": name, **place})
        station = stations.named(db, typed.name)
        names.append(station.name if station else typed.name)
        stored = _stored(db, station.id, [hour.at for hour in hours]) if station else {}
        given = {hour.at: _values(hour) for hour in hours}
        replaced += [at for at in stored.keys() & given.keys() if _differ(stored[at], given[at])]
        if station is None and not place:
            warnings.append(typed.name)
        if journal is None:
            continue
        listed = journal[Station].listed if station else journal[Station].added
        listed.append((station := station or stations.save(db, typed)).id)
        for at, values in given.items():
            before = stored.get(at, {})
            # An observation wipes out a forecast, and the other way round.
            wiped = {key: None for key in before if _is_forecast([key]) != _is_forecast(values)}
            journal[WeatherHour].write(f"{station.id} {at.timestamp():.0f}", before, values | wiped)
        stations.store(db, station, hours)
    if journal and replaced:
        _regrade(db, replaced)
    every = [hour for hours in file.stations.values() for hour in hours]
    unplaced = f"Give a position to the new station, or link it, to use it: {', '.join(warnings)}."
    return WeatherImported(
        stations=names,
        hours=len(every),
        hours_replaced=len(replaced),
        first_hour=min(hour.at for hour in every),
        last_hour=max(hour.at for hour in every),
        rain_mm=round(sum(hour.rain_mm or 0.0 for hour in every), 1),
        impossible_values_left_out=file.impossible_values,
        warnings=[unplaced] if warnings else [],
    )


def _is_forecast(names: Values | list[str]) -> bool:
    return all(name.startswith(_FORECAST) for name in names)


def _differ(stored: Values, given: Values) -> bool:
    return any(stored.get(name, value) != value for name, value in given.items())


def _regrade(db: Session, times: Sequence[datetime]) -> None:
    span = {"start": (min(times) - HOUR).isoformat(), "end": (max(times) + HOUR).isoformat()}
    jobs.enqueue(db, stations.REGRADE_JOB, span, jobs.Lane.HEAVY)


def _undo(db: Session, journal: Journal, why: str) -> list[str]:
    lock(db, "stations")
    keys: dict[int, dict[datetime, str]] = defaultdict(dict)
    for key in journal[WeatherHour].written:
        station_id, unix_s = map(int, key.split())
        keys[station_id][datetime.fromtimestamp(unix_s, UTC)] = key
    kept, restored = 0, {}
    for station_id, times in keys.items():
        for at, values in _stored(db, station_id, [*times]).items():
            earlier, changed = journal[WeatherHour].restored(times.get(at), values)
            kept += bool(changed)
            if earlier:
                restored[station_id, at] = values | earlier
    _rewrite(db, restored)
    if restored:
        _regrade(db, [at for _, at in restored])
    for station_id in journal[Station].added:
        users = (sa.exists().where(t.station_id == station_id) for t in (WeatherHour, StationLink))
        db.execute(
            sa.delete(Station).where(Station.id == station_id, ~Station.uses_feed, ~sa.or_(*users))
        )
    stations.changed(db)
    return changed_since(kept, "hour")


def _rewrite(db: Session, hours: dict[tuple[int, datetime], Values]) -> None:
    """An hour that is left with no value is removed."""
    rows = []
    for (station_id, at), values in hours.items():
        if filled := {name: value for name, value in values.items() if value is not None}:
            prefix = _FORECAST if _is_forecast(filled) else ""
            row = {"station_id": station_id, "at": at, "is_forecast": bool(prefix)}
            rows.append(row | {name: filled.get(prefix + name) for name in POSSIBLE})
    same = WeatherHour.station_id == sa.bindparam("id"), WeatherHour.at == sa.bindparam("hour")
    if hours:
        places = [{"id": station_id, "hour": at} for station_id, at in hours]
        db.connection().execute(sa.delete(WeatherHour).where(*same), places)
    if rows:
        db.connection().execute(sa.insert(WeatherHour), rows)


IMPORTER = Importer(
    "weather",
    "imported weather",
    files.MAX_BYTES,
    files.match,
    lambda table, options, zone: files.parse(table, options),
    _merge,
    _undo,
)
