"""Flights, and what their recordings share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets import register
from app.assets.models import Line
from app.assets.names import name_key
from app.core import audit
from app.core.database import actor_of
from app.core.errors import FieldError
from app.core.orm import fetch
from app.core.paging import Page, page_of
from app.recordings import service as recordings
from app.recordings import setups
from app.recordings.flights import clips, sources
from app.recordings.flights.manifest import Entry
from app.recordings.flights.models import Clip, StoredTrack
from app.recordings.flights.route import Route
from app.recordings.flights.schemas import FlightChanges, FlightIn, FlightQuery
from app.recordings.flights.telemetry import FlightTrack
from app.recordings.models import CONFIRMED, NOT_VOIDED, Flight, HumiditySource, Recording
from app.recordings.schemas import Correction

USUAL = {
    "energised": True,
    "humidity_source": HumiditySource.TOWER,
    "undersides_seen": True,
    "several_strings": False,
}


def latest(db: Session, **wanted: str) -> Flight | None:
    return db.scalar(sa.select(Flight).filter_by(**wanted).order_by(Flight.id.desc()).limit(1))


def start(db: Session, typed: FlightIn) -> Flight:
    line = register.find_line(db, typed.line)
    setup = setups.find(db, typed.setup) if typed.setup else None
    values = typed.model_dump(exclude={"line", "setup", "as_usual", "why"}, exclude_none=True)
    if typed.as_usual:
        values = USUAL | {"distance_m": setup and setup.standard_distance_m} | values
    crew = values.setdefault("crew", actor_of(db))
    if typed.shooting_order is None:
        values["shooting_order"] = last.shooting_order if (last := latest(db, crew=crew)) else []
    else:
        _check_order(db, line.id, typed.shooting_order)
    flight = Flight(line=line, setup=setup, created_by=actor_of(db), **values)
    db.add(flight)
    db.flush()
    audit.record(db, "started a flight", f"flight {flight.id}", line=line.name, **values)
    return flight


def _check_order(db: Session, line_id: int, order: list[str]) -> None:
    stops = Route.of_line(db, line_id).stops
    known = {name_key(string.name): string.name for stop in stops for string in stop.strings}
    keys = [name_key(name) for name in order]
    for name, key in zip(order, keys, strict=True):
        if key not in known:
            listed = ", ".join(list(known.values())[:12]) or "none"
            message = (
                f"The line has no string “{name}”. Put commas between names; it has: {listed}."
            )
            raise FieldError("shooting_order", message)
        if keys.count(key) > 1:
            raise FieldError("shooting_order", f"“{name}” is in the order twice.")


def change(db: Session, flight_id: int, typed: FlightChanges) -> None:
    flight = clips.hold(db, flight_id)
    wanted: dict[str, Any] = typed.model_dump(exclude={"why"}, exclude_unset=True)
    for name in ("flown_at", "crew", "line"):
        if wanted.get(name, "") is None:
            raise FieldError(name, "This is needed.")
    if "line" in wanted:
        _move(db, flight, register.find_line(db, wanted.pop("line")))
    if "setup" in wanted:
        wanted["setup"] = setups.find(db, typed.setup) if typed.setup else None
    if "shooting_order" in wanted:
        wanted["shooting_order"] = order = typed.shooting_order or []
        if order != flight.shooting_order:
            _check_order(db, flight.line_id, order)
    with _followed(db, flight, typed.why):
        for name, value in wanted.items():
            setattr(flight, name, value)
    audit.record(db, "changed a flight", f"flight {flight_id}", **typed.model_dump())


def _move(db: Session, flight: Flight, line: Line) -> None:
    """For a flight begun on the wrong line. Its files stay, and its tags go."""
    if line.id == flight.line_id:
        return
    filed = sa.select(Recording.id).filter_by(flight_id=flight.id).where(CONFIRMED, NOT_VOIDED)
    if db.scalar(filed.limit(1)):
        raise FieldError("line", "It already has recordings here. Correct each on its own page.")
    flight.line, flight.line_id = line, line.id
    db.execute(
        sa.update(Clip)
        .filter_by(flight_id=flight.id)
        .values(tower_id=None, string_id=None, by_order=False)
    )


def set_manifest(db: Session, flight_id: int, entries: dict[str, list[Entry]]) -> None:
    """Its rows replace earlier rows for the same files."""
    flight = clips.hold(db, flight_id)
    with _followed(db, flight, "The flight's manifest says so."):
        flight.manifest = flight.manifest | entries
    audit.record(db, "added a manifest", f"flight {flight_id}", files=len(entries))


def set_track(db: Session, flight_id: int, filename: str, track: FlightTrack) -> None:
    flight, stem = clips.hold(db, flight_id), sources.stem_of(filename)
    with _followed(db, flight, "The drone's telemetry says so.", filename):
        stored = sources.TRACK.dump_python(track, mode="json")
        db.merge(StoredTrack(flight_id=flight_id, stem=stem, track=stored))


@contextmanager
def _followed(
    db: Session, flight: Flight, why: str | None, filename: str | None = None
) -> Iterator[None]:
    """Carries a change to the clips that are here, so that order of arrival is no matter."""
    affected = [
        clip
        for clip in clips.of_flight(db, flight.id)
        if clip.confirmed or (clip.recording and clip.counts)
        if filename is None or sources.name_of(filename) == sources.name_of(clip.filename)
    ]
    of_clips = {clip.recording_id for clip in affected}

    def said() -> list[dict[str, Any]]:
        known = sources.load(db, flight, filename)
        return [known.details(clip).model_dump() for clip in affected]

    before = said()
    with clips.watching_order(db, flight):
        yield
        db.flush()
        for clip, old, new in zip(affected, before, said(), strict=True):
            news = {name: value for name, value in new.items() if value != old[name]}
            if news and clip.confirmed:
                mapped = recordings.other_channels(db, clip.confirmed)
                for each in (clip.confirmed, *(r for r in mapped if r.id not in of_clips)):
                    _follow(db, fetch(db, Recording, each.id, lock=True), old, news, why)
            elif news:
                clips.record(db, flight, clip)


def _follow(
    db: Session, recording: Recording, old: dict[str, Any], news: dict[str, Any], why: str | None
) -> None:
    """Except where it was corrected on its own."""
    present = {name: getattr(recording, name, recording.options.get(name)) for name in news}
    present["setup"] = recording.setup.name if recording.setup else None
    if news := {name: value for name, value in news.items() if present[name] == old[name]}:
        recordings.correct(db, recording.id, Correction(**news, why=why))


def search(db: Session, query: FlightQuery) -> Page[Flight]:
    wanted = query.model_dump(include={"line_id", "crew"}, exclude_none=True)
    return page_of(db, sa.select(Flight).filter_by(**wanted), [Flight.id], query, descending=True)
