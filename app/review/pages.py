from fastapi import APIRouter, Response

from app.accounts.access import Planner, Viewer
from app.assessments.models import Assessment, Doubt
from app.conditions import evidence
from app.core.fields import RowId, Why
from app.core.orm import fetch
from app.core.paging import Paging
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.recordings import service as recordings
from app.review import explanations
from app.review import queue as review_queue
from app.review import service as review
from app.review.queue import ReviewQuery
from app.review.schemas import Override

router = APIRouter()

EVIDENCE_SHOWN = 8


@router.get("/review")
def queue_page(caller: Viewer, doubt: Doubt | None = None, cursor: str | None = None) -> Response:
    with caller.read() as db:
        page = review_queue.search(db, ReviewQuery(doubt=doubt, cursor=cursor, limit=50))
        is_wanted = doubt in (None, Doubt.CONFLICT) and not cursor
        swabbed = review_queue.strings_in_conflict(db, Paging(limit=50)).items if is_wanted else []
        return caller.render("review/queue.html", page=page, doubt=doubt, swabbed=swabbed)


@router.get("/review/{recording_id}")
def review_page(caller: Viewer, recording_id: RowId) -> Response:
    with caller.read() as db:
        recording = recordings.find(db, recording_id)
        if recording.assessment_id is None:
            return redirect(f"/recordings/{recording_id}")
        observations = evidence.of_strings(db, [recording.string.id])[recording.string.id]
        return caller.render(
            "review/review.html",
            recording=recording,
            assessment=fetch(db, Assessment, recording.assessment_id),
            account=explanations.of_recording(db, recording),
            doubts=review_queue.doubts_of(db, [recording_id])[recording_id],
            observations=observations[::-1][:EVIDENCE_SHOWN],
        )


@router.post("/assessments/{assessment_id}/confirm")
def confirm(caller: Planner, assessment_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        recording = review.confirm(db, assessment_id, form.parse(Why).why)
        return redirect("/review", f"{recording.string.label}: the model's result is confirmed.")
    return _again(caller, assessment_id)


@router.post("/assessments/{assessment_id}/override")
def override(caller: Planner, assessment_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        typed = form.parse(Override)
        recording = review.override(db, assessment_id, typed.grade, typed.why)
        return redirect("/review", f"{recording.string.label} is set to grade {typed.grade}.")
    return _again(caller, assessment_id)


def _again(caller: Planner, assessment_id: int) -> Response:
    with caller.read() as db:
        recording_id = fetch(db, Assessment, assessment_id).recording_id
    return review_page(caller, recording_id)
