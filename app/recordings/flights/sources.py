"""What a flight, its manifest and its telemetry say about each clip, apart from its string."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import product, takewhile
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
from app.recordings.flights.telemetry import Fix, FlightTrack
from app.recordings.models import Flight
from app.recordings.schemas import Conditions, Details

TRACK = TypeAdapter(FlightTrack)
# A clock that puts a clip outside this span of its flight's start is wrong, or in another zone.
EARLIEST, LATEST = timedelta(hours=-2), timedelta(hours=12)
_TIME_IN_NAME = re.compile(r"(?<!\d)(20\d{6})[-_T]?(\d{6})(?!\d)")


def stem_of(filename: str) -> str:
    return file_key(filename).rpartition(".")[0] or file_key(filename)


def name_of(filename: str) -> str:
    """Without its folders or its extension."""
    return PurePosixPath(stem_of(filename)).name


def pair(videos: Iterable[str], tracks: Iterable[str]) -> dict[str, str]:
    """Each video's telemetry, by their stems. It may have come from another folder, or none.

    Cameras use names again, so a pair must share more of its path than either does with another.
    """
    named: dict[str, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
    for side, stems in enumerate((videos, tracks)):
        for stem in stems:
            named[PurePosixPath(stem).name][side].add(stem)
    pairs: dict[str, str] = {}
    for its_videos, its_tracks in named.values():
        pairs |= {stem: stem for stem in its_videos & its_tracks}
        left = product(its_videos - its_tracks, its_tracks - its_videos)
        shared = {(video, track): _shared_steps(video, track) for video, track in left}
        for (video, track), steps in shared.items():
            rivals = (n for (v, t), n in shared.items() if (v == video) != (t == track))
            if all(steps > n for n in rivals):
                pairs[video] = track
    return pairs


def _shared_steps(one: str, other: str) -> int:
    steps = zip(reversed(one.split("/")), reversed(other.split("/")), strict=False)
    return len([*takewhile(lambda step: step[0] == step[1], steps)])


class Sources:
    def __init__(self, flight: Flight, tracks: Mapping[str, FlightTrack], zone: ZoneInfo) -> None:
        self._flight, self._tracks, self._zone = flight, tracks, zone

    def track(self, clip: Clip) -> FlightTrack | None:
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


def track_stems(db: Session, flight_id: int, filename: str | None) -> dict[str, str]:
    """By the stem of the video that each belongs to."""
    tracks = db.scalars(sa.select(StoredTrack.stem).filter_by(flight_id=flight_id)).all()
    files = db.scalars(sa.select(Clip.filename).filter_by(flight_id=flight_id)) if tracks else ()
    name = "" if filename is None else name_of(filename)
    videos = (stem_of(each) for each in files if name in each.casefold())
    return pair(videos, (each for each in tracks if each.endswith(name)))


def load(db: Session, flight: Flight, filename: str | None = None) -> Sources:
    """With `filename`, it knows the telemetry only of videos with that name."""
    stems = track_stems(db, flight.id, filename)
    stored = sa.select(StoredTrack.stem, StoredTrack.track).filter_by(flight_id=flight.id)
    if filename is not None:
        stored = stored.where(StoredTrack.stem.in_(stems.values()))
    read = dict(db.execute(stored).all())
    tracks = {video: TRACK.validate_python(read[own]) for video, own in stems.items()}
    return Sources(flight, tracks, site_zone(db))
