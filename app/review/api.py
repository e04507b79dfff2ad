from typing import Annotated

from fastapi import APIRouter, Query

from app.accounts.access import Planner, Viewer
from app.assessments import service as assessments
from app.assessments.models import Doubt
from app.assessments.schemas import RecordingOut, Verdict
from app.conditions.schemas import StringOut
from app.core.errors import NotFoundError
from app.core.fields import Output, RowId, Why
from app.core.paging import Listing, Paging
from app.recordings import service as recordings
from app.review import explanations
from app.review import queue as review_queue
from app.review import service as review
from app.review.explanations import Account
from app.review.queue import ReviewQuery
from app.review.schemas import Override

router = APIRouter(tags=["Review"])


class ReviewItem(Output):
    doubts: list[Doubt]
    recording: RecordingOut


@router.get("/review/strings")
def list_conflicting_swabs(
    caller: Viewer, paging: Annotated[Paging, Query()]
) -> Listing[StringOut]:
    """Strings whose swabs conflict, and which have no recording to be reviewed by. Worst first."""
    with caller.read() as db:
        return review_queue.strings_in_conflict(db, paging).listing(StringOut.of)


@router.get("/review")
def list_review_queue(
    caller: Viewer, query: Annotated[ReviewQuery, Query()]
) -> Listing[ReviewItem]:
    """Doubtful, conflicting and out-of-range results, worst first."""
    with caller.read() as db:
        return review_queue.search(db, query).listing(
            lambda item: ReviewItem(
                doubts=item.doubts, recording=RecordingOut.of(item.recording, item.assessment)
            )
        )


@router.post("/assessments/{assessment_id}/confirm", status_code=201)
def confirm(caller: Planner, assessment_id: RowId, typed: Why) -> Verdict:
    """Agree with the model, withdrawing any override. 409 if the assessment is not current."""
    with caller.write() as db:
        recording = review.confirm(db, assessment_id, typed.why)
        return Verdict.model_validate(assessments.current(db, [recording])[recording.id])


@router.post("/assessments/{assessment_id}/override", status_code=201)
def override(caller: Planner, assessment_id: RowId, typed: Override) -> Verdict:
    """A dirtier grade can bring a wash forward. A cleaner one postpones nothing."""
    with caller.write() as db:
        recording = review.override(db, assessment_id, typed.grade, typed.why)
        return Verdict.model_validate(assessments.current(db, [recording])[recording.id])


@router.get("/recordings/{recording_id}/assessments")
def list_assessments(caller: Viewer, recording_id: RowId) -> Listing[Verdict]:
    """Every verdict that it has had, newest first."""
    with caller.read() as db:
        found = assessments.history(db, recordings.find(db, recording_id).id)
        return Listing(items=[Verdict.model_validate(each) for each in found], next=None)


@router.get("/recordings/{recording_id}/explanation")
def get_explanation(caller: Viewer, recording_id: RowId) -> Account:
    with caller.read() as db:
        account = explanations.of_recording(db, recordings.find(db, recording_id))
    if account is None:
        raise NotFoundError("This recording has no result yet.")
    return account
