from fastapi import APIRouter, Response

from app.accounts.access import Crew, Viewer
from app.assessments import service as assessments
from app.assets import register
from app.assets.models import String
from app.core import formats
from app.core.errors import ConflictError, FieldError
from app.core.fields import RowId, Why, validate
from app.core.orm import fetch
from app.core.paging import page_of
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.dashboard import audit_log
from app.recordings import channels, service, setups
from app.recordings.models import Recording
from app.recordings.schemas import MAX_MAPPED_CHANNELS, ChannelMap, Correction
from app.reports import lists
from app.review import explanations

router = APIRouter()


@router.get("/upload")
def upload_page(caller: Crew, string_id: RowId | None = None) -> Response:
    with caller.read() as db:
        return caller.render(
            "recordings/upload.html",
            lines=register.lines(db),
            setups=setups.all_setups(db),
            string=fetch(db, String, string_id) if string_id else None,
        )


@router.get("/recordings")
def recordings_page(caller: Viewer) -> Response:
    query = validate(lists.RecordingsQuery, {"limit": 50, **caller.request.query_params})
    with caller.read() as db:
        recordings = lists.matching_recordings(db, query)
        page = page_of(db, recordings, [Recording.id], query, descending=True)
        results = assessments.current(db, page.items)
        return caller.render("recordings/list.html", page=page, assessments=results, query=query)


@router.get("/recordings/{recording_id}")
def recording_page(caller: Viewer, recording_id: RowId) -> Response:
    with caller.read() as db:
        recording = fetch(db, Recording, recording_id)
        if recording.string_id is None:
            return redirect(f"/flights/{recording.flight_id}")
        contents = channels.contents_of(recording)
        return caller.render(
            "recordings/recording.html",
            contents=contents,
            max_channels=MAX_MAPPED_CHANNELS,
            mapped=channels.mapped(db, recording.original_id) if contents else {},
            last_wiring=channels.last_wiring(db, recording) if contents else {},
            neighbours=register.strings(db, recording.string.tower_id) if contents else [],
            recording=recording,
            twin=service.find(db, recording.twin_id) if recording.twin_id else None,
            assessment=assessments.current(db, [recording]).get(recording_id),
            assessments=assessments.history(db, recording_id),
            account=explanations.of_recording(db, recording),
            changes=audit_log.about(db, f"recording {recording_id}"),
            lines=register.lines(db),
            setups=setups.all_setups(db),
        )


@router.post("/recordings/{recording_id}/channels")
def assign_channels(caller: Crew, recording_id: RowId, form: Form) -> Response:
    rows = [
        {"channel": number, "tower": form.text(f"tower_{number}") or None, "string": string}
        for number in range(1, MAX_MAPPED_CHANNELS + 1)
        if (string := form.text(f"string_{number}"))
    ]
    with form, caller.write() as db:
        if not rows:
            raise FieldError("channels", "Give the string of at least one channel.")
        made = channels.assign(db, recording_id, form.parse(ChannelMap, channels=rows))
        return redirect(
            f"/recordings/{recording_id}", f"Grading {formats.count(len(made), 'channel')}."
        )
    return recording_page(caller, recording_id)


@router.post("/recordings/{recording_id}")
@router.post("/recordings/{recording_id}/counting")
@router.post("/recordings/{recording_id}/answers")
def correct_recording(caller: Crew, recording_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        changed = service.correct(db, recording_id, form.parse_changes(Correction, caller.zone))
        return redirect(f"/recordings/{recording_id}", None if changed else "Nothing changed.")
    return recording_page(caller, recording_id)


@router.post("/recordings/{recording_id}/void")
def void_recording(caller: Crew, recording_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        recording = service.find(db, recording_id, lock=True)
        if recording.voided_at:
            raise ConflictError("It has already been voided, so your reason was not kept.")
        if not caller.is_at_least(recording.role_to_void):
            raise FieldError("why", "It has been measured, so this needs a planner.")
        service.void(db, recording, form.parse(Why).why)
        return redirect(f"/recordings/{recording_id}", "Voided. It stays in the history.")
    return recording_page(caller, recording_id)


@router.post("/recordings/{recording_id}/restore")
def restore_recording(caller: Crew, recording_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        recording = service.find(db, recording_id, lock=True)
        if not caller.is_at_least(recording.role_to_void):
            raise FieldError("why", "It has been measured, so this needs a planner.")
        service.restore(db, recording, form.parse(Why).why)
        return redirect(f"/recordings/{recording_id}", "It counts again.")
    return recording_page(caller, recording_id)


@router.post("/recordings/{recording_id}/move-here")
def move_here(caller: Crew, recording_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        service.move_here(db, recording := service.find(db, recording_id, lock=True))
        return redirect(f"/recordings/{recording_id}", f"Moved to {recording.string.label}.")
    return recording_page(caller, recording_id)
