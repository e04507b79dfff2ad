"""What a recording's page shows of its original."""

from enum import StrEnum
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field, TypeAdapter

from app.accounts.access import Caller, Crew, Viewer
from app.assessments import service as assessments
from app.assessments.schemas import RecordingOut
from app.core.errors import NotFoundError
from app.core.fields import Output, RowId
from app.core.jobs import JobState
from app.core.storage import get_bytes
from app.core.web import downloads
from app.recordings import channels, service
from app.recordings.models import Recording
from app.recordings.renderings import service as renderings
from app.recordings.renderings.models import Rendering
from app.recordings.schemas import ChannelMap
from ml.reading.contents import Excerpt, FileContents

router = APIRouter(prefix="/recordings/{recording_id}", tags=["Recordings"])


class PreviewFile(StrEnum):
    VIDEO = "preview.mp4"
    HEAT_MAP = "heatmap.jpg"
    STILL = "still.jpg"


class RenderingProgress(Output):
    state: JobState
    progress: float
    message: str | None = Field(description="Why it failed.")


class Samples(RenderingProgress):
    excerpt: Excerpt | None


def _recording(caller: Caller, recording_id: int) -> Recording:
    with caller.read() as db:
        return service.find(db, recording_id)


def _rendering(caller: Caller, wanted: renderings.Wanted) -> tuple[Rendering, RenderingProgress]:
    with caller.read() as db:
        found = renderings.find(db, wanted)
    if found is None:
        with caller.write() as db:
            found = renderings.ask_for(db, wanted)
    if found.storage_key or (job := found.job) is None:
        return found, RenderingProgress(state=JobState.DONE, progress=1, message=None)
    return found, RenderingProgress(state=job.state, progress=job.progress, message=job.error)


@router.get("/preview")
def get_preview(caller: Viewer, recording_id: RowId) -> RenderingProgress:
    """Whether the preview's files are ready. Asking has them made."""
    return _rendering(caller, renderings.preview_of(_recording(caller, recording_id)))[1]


@router.get("/preview/{name}", **downloads.answers_with("video/mp4", "image/jpeg"))
def get_preview_file(
    caller: Viewer, request: Request, recording_id: RowId, name: PreviewFile
) -> Response:
    """The first minute with the counted spots outlined, where they recur, or a plain frame."""
    with caller.read() as db:
        found = renderings.find(db, renderings.preview_of(service.find(db, recording_id)))
    if not (found and found.storage_key):
        raise NotFoundError(f"It is not ready. Ask /api/v1/recordings/{recording_id}/preview.")
    media_type = "video/mp4" if name is PreviewFile.VIDEO else "image/jpeg"
    key = f"{found.storage_key}/{name}"
    return downloads.stored_file(request, caller.site.storage, key, media_type, {})


@router.get("/samples")
def get_samples(
    caller: Viewer, recording_id: RowId, at_s: Annotated[float, Query(ge=0, le=1e9)] = 0
) -> Samples:
    """Two seconds of the current itself. A worker reads them: ask again until `state` is done."""
    wanted = renderings.excerpt_of(_recording(caller, recording_id), at_s)
    found, readiness = _rendering(caller, wanted)
    if found.storage_key is None:
        return Samples(**dict(readiness), excerpt=None)
    stored = get_bytes(caller.site.storage, f"{found.storage_key}/{renderings.EXCERPT_FILE}")
    return Samples(**dict(readiness), excerpt=TypeAdapter(Excerpt).validate_json(stored))


@router.get("/contents")
def get_contents(caller: Viewer, recording_id: RowId) -> FileContents:
    """The channels of a file about which something had to be asked."""
    if (contents := channels.contents_of(_recording(caller, recording_id))) is None:
        raise NotFoundError("Nothing had to be asked about this file, so it was not listed.")
    return contents


@router.post("/channels")
def assign_channels(caller: Crew, recording_id: RowId, typed: ChannelMap) -> list[RecordingOut]:
    """Make a recording of each channel that is named, with this one's conditions."""
    with caller.write() as db:
        made = channels.assign(db, recording_id, typed)
        results = assessments.current(db, made)
        return [RecordingOut.of(each, results.get(each.id)) for each in made]
