from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.accounts.access import Caller, Crew, Viewer
from app.assessments.flight_report import ClipOut, FlightSummary, Stage, report
from app.core import changes
from app.core.errors import NotFoundError
from app.core.fields import FileName, Input, RowId
from app.core.orm import fetch
from app.core.paging import Listing
from app.core.web import bodies, downloads
from app.recordings.flights import clips, manifest, service, sources, telemetry
from app.recordings.flights.models import Clip, StoredTrack
from app.recordings.flights.route import Route
from app.recordings.flights.schemas import (
    Announced,
    Announcement,
    ClipChanges,
    Confirmations,
    Cuts,
    FlightChanges,
    FlightIn,
    FlightOut,
    FlightQuery,
    ManifestOut,
    TrackOut,
)
from app.recordings.models import Flight, Original
from app.recordings.uploads import service as uploads
from ml.reading.options import DateOrder

EMPTY_CLIP = "The file is empty. Copy it from the camera again."
UNPAIRED = "Several files have this name, so it was not used. Add it with its folder."

router = APIRouter(tags=["Flights"])


@router.get("/flights")
def list_flights(caller: Viewer, query: Annotated[FlightQuery, Query()]) -> Listing[FlightOut]:
    """Newest first."""
    with caller.read() as db:
        return service.search(db, query).listing(FlightOut.model_validate)


@router.post("/flights", status_code=201)
def start_flight(caller: Crew, typed: FlightIn) -> FlightOut:
    """Then send its files to `/uploads`, with the metadata `flight_id` and `filename`."""
    with caller.write() as db:
        return FlightOut.model_validate(service.start(db, typed))


class FlightProgress(FlightOut):
    summary: FlightSummary


@router.get("/flights/{flight_id}")
def get_flight(caller: Viewer, flight_id: RowId) -> FlightProgress:
    with caller.read() as db:
        flight = fetch(db, Flight, flight_id)
        summary = report(db, flight).summary
        return FlightProgress(**dict(FlightOut.model_validate(flight)), summary=summary)


@router.patch("/flights/{flight_id}")
def change_flight(caller: Crew, flight_id: RowId, typed: FlightChanges) -> FlightProgress:
    with caller.write() as db:
        service.change(db, flight_id, typed)
    return get_flight(caller, flight_id)


@router.post("/flights/{flight_id}/clips")
def announce_files(caller: Crew, flight_id: RowId, typed: Announcement) -> list[Announced]:
    """Optional: name files ahead, to tag them while they upload and to learn which to resume."""
    max_bytes = caller.site.settings.max_upload_bytes
    with caller.write() as db:
        announced = clips.announce(db, flight_id, typed.files)
        for clip in announced:
            if not (clip.original_id or 0 < clip.size_bytes <= max_bytes):
                refusal = bodies.too_large(max_bytes) if clip.size_bytes else EMPTY_CLIP
                clip.message = str(refusal)
                changes.mark(db, [clip.string_id])
        tokens = uploads.resumable(db, flight_id)
        return [
            Announced(
                clip_id=clip.id,
                is_wanted=0 < clip.size_bytes <= max_bytes
                and not (clip.original_id or clip.set_aside),
                upload_url=f"/api/v1/uploads/{tokens[clip.id]}" if clip.id in tokens else None,
            )
            for clip in announced
        ]


@router.get("/flights/{flight_id}/clips")
def list_clips(caller: Viewer, flight_id: RowId, stage: Stage | None = None) -> Listing[ClipOut]:
    """All of them in one page, in the order of filming, each with its proposed string."""
    with caller.read() as db:
        rows = report(db, fetch(db, Flight, flight_id)).clips
    return Listing(items=[row for row in rows if stage in (None, row.stage)], next=None)


@router.post("/flights/{flight_id}/confirmations", status_code=204)
def confirm_clips(caller: Crew, flight_id: RowId, typed: Confirmations) -> None:
    """Say which string each clip shows. Only then is it listed as a recording, and evidence."""
    with caller.write() as db:
        clips.confirm(db, flight_id, typed.clips)


@router.get("/flights/{flight_id}/telemetry")
def list_telemetry(caller: Viewer, flight_id: RowId) -> list[str]:
    """The files that it has, in lower case and without their extension."""
    with caller.read() as db:
        stems = sa.select(StoredTrack.stem).filter_by(flight_id=fetch(db, Flight, flight_id).id)
        return sorted(db.scalars(stems))


def _keep_track(caller: Caller, flight_id: int, filename: str, data: bytes) -> TrackOut:
    track = telemetry.read_track(data)
    with caller.write() as db:
        service.set_track(db, flight_id, filename, track)
        names = db.scalars(sa.select(Clip.filename).filter_by(flight_id=flight_id))
        has_video = sources.name_of(filename) in map(sources.name_of, names)
        is_paired = (
            sources.stem_of(filename) in sources.track_stems(db, flight_id, filename).values()
        )
    return TrackOut(
        started_at=track.started_at,
        positions=len(track.fixes),
        hovers=track.hovers,
        warning=track.warning or (UNPAIRED if has_video and not is_paired else None),
    )


@router.post("/flights/{flight_id}/telemetry", **bodies.TAKES_FILE)
async def add_telemetry(
    caller: Crew, request: Request, flight_id: RowId, filename: Annotated[FileName, Query()]
) -> TrackOut:
    """A DJI or Autel SRT file, for the video whose `filename` differs only in its extension.

    Its folders may be left out, if no other video has that name.
    """
    data = await bodies.receive_bytes(request, telemetry.MAX_BYTES)
    return await run_in_threadpool(_keep_track, caller, flight_id, filename, data)


class ManifestQuery(Input):
    date_order: DateOrder | None = None


def _keep_manifest(
    caller: Caller, flight_id: int, data: bytes, query: ManifestQuery
) -> ManifestOut:
    with caller.read() as db:
        flight = fetch(db, Flight, flight_id)
        route = Route.of_line(db, flight.line_id)
    entries, ignored = manifest.read_manifest(data, flight, route, caller.zone, query.date_order)
    with caller.write() as db:
        service.set_manifest(db, flight_id, entries)
        absent = manifest.unmatched(
            entries, (each.filename for each in clips.of_flight(db, flight_id))
        )
    return ManifestOut(files=len(entries), unmatched=absent, ignored_columns=ignored)


@router.post("/flights/{flight_id}/manifest", **bodies.TAKES_FILE)
async def add_manifest(
    caller: Crew, request: Request, flight_id: RowId, query: Annotated[ManifestQuery, Query()]
) -> ManifestOut:
    """A table with `file`, and any of `tower`, `string`, conditions and reading options."""
    data = await bodies.receive_bytes(request, manifest.MAX_BYTES)
    return await run_in_threadpool(_keep_manifest, caller, flight_id, data, query)


@router.patch("/clips/{clip_id}", status_code=204)
def change_clip(caller: Crew, clip_id: RowId, typed: ClipChanges) -> None:
    with caller.write() as db:
        clips.change(db, clip_id, typed)


@router.put("/clips/{clip_id}/parts", status_code=204)
def cut_clip(caller: Crew, clip_id: RowId, typed: Cuts) -> None:
    """Cut a file into clips, such as its `proposed_parts`."""
    with caller.write() as db:
        clips.cut(db, clip_id, typed)


@router.get("/clips/{clip_id}/thumbnail", **downloads.answers_with("image/jpeg"))
def get_thumbnail(caller: Viewer, request: Request, clip_id: RowId) -> Response:
    with caller.read() as db:
        recording = fetch(db, Clip, clip_id).recording
    if not (key := recording and recording.thumbnail_storage_key):
        raise NotFoundError("This clip has no thumbnail.")
    return downloads.stored_file(
        request, caller.site.storage, key, "image/jpeg", downloads.KEEP_A_WHILE
    )


@router.get("/clips/{clip_id}/original", **downloads.answers_with("application/octet-stream"))
def get_clip_original(caller: Viewer, request: Request, clip_id: RowId) -> Response:
    with caller.read() as db:
        if (clip := fetch(db, Clip, clip_id)).original_id is None:
            raise NotFoundError("This clip's file has not arrived yet.")
        key = fetch(db, Original, clip.original_id).storage_key
    return downloads.stored_download(request, caller.site.storage, key, clip.name)
