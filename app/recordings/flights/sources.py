"""What a flight, its manifest and its telemetry say about each clip, apart from its string."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from app.core.fields import is_future
from app.core.preferences import site_zone
from app.recordings.flights.manifest import Entry, entries_for, file_key
from app.recordings.flights.models import Clip, StoredTrack
from app.recordings.flights.telemetry import Fix, Track
from app.recordings.models import Flight
from app.recordings.schemas import Conditions, Details

TRACK = TypeAdapter(Track)
# A clock that puts a clip outside this span of its flight's start is wrong, or in another zone.
EARLIEST, LATEST = timedelta(hours=-2), timedelta(hours=12)
_TIME_IN_NAME = re.compile(r"(?<!\d)(20\d{6})[-_T]?(\d{6})(?!\d)")


def stem_of(filename: str) -> str:
    return file_key(filename).rpartition(".")[0] or file_key(filename)


class Sources:
    def __init__(self, flight: Flight, tracks: Mapping[str, Track], zone: ZoneInfo) -> None:
        self._flight, self._tracks, self._zone = flight, tracks, zone

    def track(self, clip: Clip) -> Track | None:
        return self._tracks.get(stem_of(clip.filename))

    def fixes(self, clip: Clip) -> list[Fix]:
        track = self.track(clip)
        return (
            track.between(start_s_of(clip), float(clip.part.get("end_s", "inf"))) if track else []
        )

    def entry(self, clip: Clip) -> Entry | None:
        """A file's only row also speaks for the parts that are cut from it."""
        entries = entries_for(self._flight.manifest, clip.filename)
        own = next((entry for entry in entries if entry["part"] == clip.part), None)
        return own or (entries[0] if len(entries) == 1 else None)

    def listed_parts(self, clip: Clip) -> list[dict[str, str]]:
        """The parts of a whole file, if the manifest lists several."""
        entries = entries_for(self._flight.manifest, clip.filename)
        return [each["part"] for each in entries] if entries[1:] and not clip.parent_id else []

    def camera_time(self, clip: Clip) -> datetime | None:
        """When its file starts by the camera's clock, taken to be in the site's time zone."""
        shown = track.started_at if (track := self.track(clip)) else None
        if shown is None and (stamp := _TIME_IN_NAME.search(PurePosixPath(clip.filename).name)):
            with suppress(ValueError):
                shown = datetime.fromisoformat("T".join(stamp.groups()))
        return shown and shown.replace(tzinfo=self._zone)

    def agrees_with_flight(self, moment: datetime) -> bool:
        return EARLIEST <= moment - self._flight.flown_at <= LATEST and not is_future(moment)

    def details(self, clip: Clip) -> Details:
        """The clip's own word, over the manifest's, over the camera's clock, over the flight's."""
        flight, entry, started_at = self._flight, self.entry(clip), self.camera_time(clip)
        if started_at is None or not self.agrees_with_flight(started_at):
            started_at = flight.flown_at
        captured_at = started_at + timedelta(seconds=start_s_of(clip))
        stated: dict[str, Any] = {name: getattr(flight, name) for name in Conditions.model_fields}
        stated["captured_at"] = started_at if is_future(captured_at) else captured_at
        stated["setup"] = flight.setup.name if flight.setup else None
        if entry:
            stated |= entry["details"] | ({} if clip.parent_id else entry["part"])
        stated |= clip.part | clip.details
        if (
            stated["humidity_pct"] is None
        ):  # A station's may be borrowed, and must not pass as ours.
            stated["humidity_source"] = None
        return Details.model_validate(stated)


def start_s_of(clip: Clip) -> float:
    return float(clip.part.get("start_s", 0))


def load(db: Session, flight: Flight, stem: str | None = None) -> Sources:
    """With `stem`, it knows the telemetry of that video only."""
    stored = sa.select(StoredTrack.stem, StoredTrack.track).filter_by(flight_id=flight.id)
    if stem is not None:
        stored = stored.filter_by(stem=stem)
    tracks = {stem: TRACK.validate_python(track) for stem, track in db.execute(stored)}
    return Sources(flight, tracks, site_zone(db))
