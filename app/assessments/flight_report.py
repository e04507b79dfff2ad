"""How far a flight has got: each clip's tag and result, and the strings that it missed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from app.assessments.models import Assessment
from app.core.fields import Output
from app.recordings.flights import clips, sources
from app.recordings.flights.models import Clip, ClipState
from app.recordings.flights.proposals import Proposal, is_video, propose
from app.recordings.flights.route import Route
from app.recordings.flights.schemas import Basis
from app.recordings.models import Flight, Recording, State
from app.recordings.uploads.models import Transfer, TransferState
from ml.grading.assessment import HazardKind, Reason, Status
from ml.grading.grades import Grade


class Stage(StrEnum):
    AWAITED = "awaited"
    GRADING = "grading"
    UNCONFIRMED = "unconfirmed"
    NEEDS_INPUT = "needs_input"
    DONE = "done"
    FAILED = "failed"
    REPEAT = "repeat"
    CUT = "cut"
    SET_ASIDE = "set_aside"


_RECORDING_STAGES = {
    State.NEEDS_INPUT: Stage.NEEDS_INPUT,
    State.DONE: Stage.DONE,
    State.FAILED: Stage.FAILED,
}
_CLIP_STAGES = {
    ClipState.AWAITED: Stage.AWAITED,
    ClipState.MEASURING: Stage.GRADING,
    ClipState.MEASURED: Stage.UNCONFIRMED,
    ClipState.FAILED: Stage.FAILED,
    ClipState.REPEAT: Stage.REPEAT,
}


class Result(Output):
    status: Status
    grade: Grade | None
    reason: Reason | None
    hazard: HazardKind | None


class ClipOut(Output):
    id: int
    filename: str
    size_bytes: int
    received_bytes: int
    parent_id: int | None
    part: dict[str, str]
    stage: Stage
    counts: bool = Field(description="False if it is cut, set aside or a repeat.")
    message: str | None
    is_video: bool
    has_thumbnail: bool
    tower: str | None
    string: str | None
    string_id: int | None
    tower_from: Basis | None
    string_from: Basis | None
    is_confirmed: bool
    doubt: str | None = Field(description="Why the proposal needs a closer look.")
    proposed_parts: list[dict[str, str]] = Field(description="Where it could be cut.")
    captured_at: datetime | None
    ignored_clock: datetime | None = Field(description="A camera's time that misses the flight's.")
    several_strings: bool | None
    recording_id: int | None
    result: Result | None = Field(
        description="With no recording, a first look that counts for nothing."
    )

    @property
    def is_ready_to_confirm(self) -> bool:
        return self.counts and not (self.is_confirmed or self.doubt) and bool(self.string_id)

    @property
    def needs_a_look(self) -> bool:
        if self.stage in (Stage.FAILED, Stage.NEEDS_INPUT):
            return True
        return self.counts and not (self.is_confirmed or self.is_ready_to_confirm)


class Missed(Output):
    tower: str
    not_filmed: list[str]
    no_grade: list[str] = Field(description="Filmed, but every clip failed or was inconclusive.")


class Summary(Output):
    stages: dict[Stage, int]
    grades: dict[Grade, int]
    size_bytes: int
    received_bytes: int
    unconfirmed: int
    missed: list[Missed] = Field(description="From the flight's first tower to its last.")


@dataclass(frozen=True)
class Report:
    clips: list[ClipOut]
    summary: Summary
    route: Route


def report(db: Session, flight: Flight) -> Report:
    """In a fixed number of queries."""
    route, known = Route.of_line(db, flight.line_id), sources.load(db, flight)
    stored = clips.of_flight(db, flight.id)
    graded = sa.select(Recording, Assessment).where(Recording.flight_id == flight.id)
    graded = graded.outerjoin(Assessment, Assessment.id == Recording.assessment_id)
    recorded = {
        recording.id: (recording, assessment) for recording, assessment in db.execute(graded)
    }
    sent = sa.select(Transfer).join(Clip).where(Clip.flight_id == flight.id).order_by(Transfer.id)
    transfers = {transfer.clip_id: transfer for transfer in db.scalars(sent)}
    confirmed = {
        clip.id: recorded[clip.recording_id][0].string_id if clip.recording_id else clip.string_id
        for clip in stored
    }
    rows = [
        _row(
            proposal,
            known,
            transfers.get(proposal.clip.parent_id or proposal.clip.id),
            *recorded.get(proposal.clip.recording_id or 0, (None, None)),
        )
        for proposal in propose(stored, confirmed, known, route, flight.shooting_order)
    ]
    # Channels that were mapped on a recording's page have no clip of their own.
    others = {each.string_id for each, verdict in recorded.values() if verdict and verdict.grade}
    return Report(rows, _summary(rows, others, route), route)


def _row(
    proposal: Proposal,
    known: sources.Sources,
    transfer: Transfer | None,
    recording: Recording | None,
    assessment: Assessment | None,
) -> ClipOut:
    clip = proposal.clip
    stage, message, result = _CLIP_STAGES[clip.state], clip.message, clip.first_look
    if recording:
        stage, message = _RECORDING_STAGES.get(recording.state, Stage.GRADING), recording.message
        result = Result.model_validate(assessment).model_dump() if assessment else None
    elif clip.is_cut or clip.set_aside:
        stage, result = Stage.CUT if clip.is_cut else Stage.SET_ASIDE, None
    elif stage is Stage.AWAITED and transfer and transfer.state is TransferState.FAILED:
        stage, message = Stage.FAILED, transfer.message
    elif stage is Stage.AWAITED and transfer and transfer.state is TransferState.ASSEMBLING:
        stage = Stage.GRADING
    capture, clock = recording or known.details(clip), known.camera_time(clip)
    under_way_bytes = transfer.received_bytes if transfer else 0
    return ClipOut(
        **{name: getattr(clip, name) for name in _AS_STORED},
        received_bytes=under_way_bytes if clip.state is ClipState.AWAITED else clip.size_bytes,
        stage=stage,
        message=message,
        is_video=is_video(clip),
        has_thumbnail=bool(clip.thumbnail_storage_key),
        tower=proposal.tower.name if proposal.tower else None,
        string=proposal.string.name if proposal.string else None,
        string_id=proposal.string.id if proposal.string else None,
        tower_from=proposal.tower_from,
        string_from=proposal.string_from,
        is_confirmed=bool(clip.string_id),
        doubt=proposal.doubt if clip.counts else None,
        proposed_parts=proposal.parts,
        captured_at=capture.captured_at,
        ignored_clock=clock if clock and not known.agrees_with_flight(clock) else None,
        several_strings=capture.several_strings,
        result=Result.model_validate(result) if result else None,
    )


_AS_STORED = ("id", "filename", "size_bytes", "parent_id", "part", "counts", "recording_id")


def _summary(rows: Sequence[ClipOut], graded: set[int], route: Route) -> Summary:
    files = [row for row in rows if not row.parent_id and row.stage is not Stage.SET_ASIDE]
    results = [row.result for row in rows if row.recording_id and row.result]
    return Summary(
        stages=Counter(row.stage for row in rows),
        grades=Counter(result.grade for result in results if result.grade),
        size_bytes=sum(row.size_bytes for row in files),
        received_bytes=sum(row.received_bytes for row in files),
        unconfirmed=sum(row.counts and not row.is_confirmed for row in rows),
        missed=_missed([row for row in rows if row.counts], graded, route),
    )


def _missed(rows: Sequence[ClipOut], graded: set[int], route: Route) -> list[Missed]:
    usable: dict[int | None, bool] = defaultdict(bool, dict.fromkeys(graded, True))
    for row in rows:
        has_no_grade = row.stage is Stage.DONE and not (row.result and row.result.grade)
        usable[row.string_id] |= not (has_no_grade or row.stage is Stage.FAILED)
    numbers = [stop.number for row in rows if row.tower and (stop := route.tower_named(row.tower))]
    missed = [
        Missed(
            tower=stop.name,
            not_filmed=[each.name for each in stop.strings if each.id not in usable],
            no_grade=[each.name for each in stop.strings if usable.get(each.id) is False],
        )
        for stop in (route.stops[min(numbers) : max(numbers) + 1] if numbers else [])
    ]
    return [tower for tower in missed if tower.not_filmed or tower.no_grade]
