import io
from pathlib import Path, PurePath
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.orm import Session

from app.accounts.access import Caller, Crew, Viewer
from app.assessments import service as assessments
from app.assessments.schemas import RecordingOut
from app.core.errors import NotFoundError
from app.core.fields import RowId, Why
from app.core.paging import Listing, Paging, page_of
from app.core.storage import Checksummed, MissingFileError, scratch
from app.core.web import bodies, downloads
from app.recordings import measurements, repairs, service
from app.recordings.models import CONFIRMED, Recording, State
from app.recordings.schemas import Correction, Upload
from app.recordings.trends import Histogram, Trend, histograms, trend
from ml.measurements.csv_form import write_csv
from ml.measurements.series import Measurement

router = APIRouter(prefix="/recordings", tags=["Recordings"])

Seconds = Annotated[float, Query(ge=0, le=1e12)]


def _check(caller: Caller, upload: Upload) -> None:
    with caller.read() as db:
        service.check(db, upload)


def _keep(caller: Caller, upload: Upload, path: Path, file: Checksummed) -> tuple[int, bool]:
    caller.site.storage.put_file(service.original_key(file.sha256), path)
    with caller.write() as db:
        recording, is_new = service.add(db, upload, file)
        return recording.id, is_new


@router.post(
    "",
    status_code=201,
    responses={200: {"model": RecordingOut, "description": "A repeat of an earlier upload."}},
    **bodies.TAKES_FILE,
)
async def upload_recording(
    caller: Crew, request: Request, response: Response, upload: Annotated[Upload, Query()]
) -> RecordingOut:
    """Store a file and queue it for grading. It is safe once this answers, and safe to repeat."""
    await run_in_threadpool(_check, caller, upload)
    with scratch(caller.site.storage) as path:
        file = await bodies.receive_file(request, path, caller.site.settings.max_upload_bytes)
        recording_id, is_new = await run_in_threadpool(_keep, caller, upload, path, file)
    response.status_code = 201 if is_new else 200
    return await run_in_threadpool(get_recording, caller, recording_id)


class RecordingQuery(Paging):
    string_id: RowId | None = None
    flight_id: RowId | None = None
    state: State | None = None


@router.get("")
def list_recordings(
    caller: Viewer, query: Annotated[RecordingQuery, Query()]
) -> Listing[RecordingOut]:
    """Newest upload first."""
    wanted = query.model_dump(include={"string_id", "flight_id", "state"}, exclude_none=True)
    with caller.read() as db:
        recordings = sa.select(Recording).filter_by(**wanted).where(CONFIRMED)
        page = page_of(db, recordings, [Recording.id], query, descending=True)
        results = assessments.current(db, page.items)
        return page.listing(lambda each: RecordingOut.of(each, results.get(each.id)))


@router.get("/{recording_id}")
def get_recording(caller: Viewer, recording_id: RowId) -> RecordingOut:
    with caller.read() as db:
        recording = service.find(db, recording_id)
        return RecordingOut.of(recording, assessments.current(db, [recording]).get(recording_id))


@router.patch("/{recording_id}")
def correct_recording(caller: Crew, recording_id: RowId, typed: Correction) -> RecordingOut:
    """Answer what a recording needs, or correct its string or conditions. It is graded again."""
    with caller.write() as db:
        service.correct(db, recording_id, typed)
    return get_recording(caller, recording_id)


def _to_void(caller: Caller, db: Session, recording_id: int) -> Recording:
    recording = service.find(db, recording_id, lock=True)
    if not caller.is_at_least(recording.role_to_void):
        raise HTTPException(403, "It has been measured, so this needs a planner.")
    return recording


@router.post("/{recording_id}/void")
def void_recording(caller: Crew, recording_id: RowId, typed: Why) -> RecordingOut:
    """Withdraw it, with its alarms and all else that followed from it. It stays on record.

    Once it has been measured, this needs a planner.
    """
    with caller.write() as db:
        service.void(db, _to_void(caller, db, recording_id), typed.why)
    return get_recording(caller, recording_id)


@router.post("/{recording_id}/restore")
def restore_recording(caller: Crew, recording_id: RowId, typed: Why) -> RecordingOut:
    """Bring a voided recording back. It is graded again."""
    with caller.write() as db:
        service.restore(db, _to_void(caller, db, recording_id), typed.why)
    return get_recording(caller, recording_id)


def _measured(caller: Caller, recording_id: int) -> tuple[Recording, Measurement]:
    with caller.read() as db:
        recording = service.find(db, recording_id)
    if recording.measurement is None:
        raise NotFoundError("This recording has not been measured yet.")
    try:
        return recording, measurements.load(caller.site.storage, recording.measurement.storage_key)
    except MissingFileError:
        with caller.site.write() as db:
            refusal = repairs.request(db, recording)
        raise refusal from None


@router.get("/{recording_id}/trend")
def get_trend(
    caller: Viewer, recording_id: RowId, start_s: Seconds = 0, end_s: Seconds = 1e12
) -> Trend:
    """The measurement, or a span of it, thinned for a chart."""
    return trend(_measured(caller, recording_id)[1], start_s, end_s)


@router.get("/{recording_id}/histograms")
def get_histograms(
    caller: Viewer, recording_id: RowId, start_s: Seconds = 0, end_s: Seconds = 1e12
) -> list[Histogram]:
    """How each measured value is spread, over the whole recording or a span of it."""
    return histograms(_measured(caller, recording_id)[1], start_s, end_s)


@router.get("/{recording_id}/measurement.csv", **downloads.answers_with("text/csv"))
def get_measurement(caller: Viewer, recording_id: RowId) -> Response:
    recording, measurement = _measured(caller, recording_id)
    write_csv(measurement, file := io.BytesIO())
    name = f"{PurePath(recording.filename).stem}.measurement.csv"
    return downloads.download(file.getvalue(), name, "text/csv")


@router.get("/{recording_id}/original", **downloads.answers_with("application/octet-stream"))
def get_original(caller: Viewer, request: Request, recording_id: RowId) -> Response:
    with caller.read() as db:
        recording = service.find(db, recording_id)
    if recording.original.dropped_at:
        raise MissingFileError
    key = recording.original.storage_key
    return downloads.stored_download(request, caller.site.storage, key, recording.filename)
