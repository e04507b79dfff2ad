"""Adding recordings, correcting them, and sending them to the workers."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_jsonable_python
from sqlalchemy.orm import Session

from app.assets import register
from app.assets.models import String
from app.assets.schemas import StringAddress
from app.core import audit, changes, clock, jobs, labels
from app.core.database import actor_of, lock
from app.core.errors import ConflictError, FieldError, NotFoundError
from app.core.fields import is_future
from app.core.orm import fetch
from app.core.storage import Checksummed, DamagedFileError, MissingFileError
from app.recordings import setups
from app.recordings.models import (
    CONFIRMED,
    NOT_VOIDED,
    Measurement,
    Original,
    Recording,
    Setup,
    State,
)
from app.recordings.schemas import CaptureIn, Correction, Details, Upload

GRADE_JOB = "grade_recording"
SETTLE_FLIGHT_JOB = "settle_flight"
QUICK_LANE_BYTES = 32_000_000
PART_OF_FILE = ("channel", "start_s", "end_s")
SHARED_BY_CHANNELS = (
    "captured_at",
    "humidity_pct",
    "humidity_source",
    "temperature_c",
    "clock_was_wrong",
)
NEEDS_TIME = (
    "The capture time is missing, has no time zone or is in the future. Say when this was recorded."
)


def original_key(sha256: str) -> str:
    return f"originals/{sha256[:2]}/{sha256}"


def check(db: Session, upload: Upload) -> tuple[String, Setup | None]:
    """Everything that can be refused before the file is read."""
    upload.options()
    setup = setups.find(db, upload.setup) if upload.setup else None
    return register.find_string(db, upload), setup


def address_of(string: String) -> dict[str, Any]:
    return {"line": string.tower.line.name, "tower": string.tower.name, "string": string.name}


def original_of(db: Session, file: Checksummed) -> Original:
    """The row for a file that is already in storage."""
    lock(db, f"original {file.sha256}")
    original = db.scalar(sa.select(Original).where(Original.sha256 == file.sha256))
    if original is None:
        db.add(original := Original(storage_key=original_key(file.sha256), **vars(file)))
        db.flush()
    original.dropped_at = None  # Its file has just been stored again.
    failed = sa.select(Recording).filter_by(original_id=original.id, state=State.FAILED)
    for recording in db.scalars(failed).all():
        if (recording.message or "").endswith((str(MissingFileError()), str(DamagedFileError()))):
            queue(db, recording, "Its file was uploaded again.")
    return original


def find(db: Session, recording_id: int, *, lock: bool = False) -> Recording:
    """One that people may see."""
    recording = fetch(db, Recording, recording_id, lock=lock)
    if recording.string_id is None:
        raise NotFoundError(
            f"This is a clip of flight {recording.flight_id}. Confirm its string there first."
        )
    return recording


def create(
    db: Session,
    original: Original,
    filename: str,
    details: Details,
    string: String | None,
    flight_id: int | None = None,
) -> Recording:
    """Every recording is made here, whether an upload, a flight's clip or a sensor's window."""
    recording = Recording(
        confirmed_string=string,
        original=original,
        flight_id=flight_id,
        filename=filename,
        state=State.QUEUED,
        created_by=actor_of(db),
    )
    describe(db, recording, details)
    db.add(recording)
    db.flush()
    return recording


def describe(db: Session, recording: Recording, details: Details) -> None:
    """Set all that is said of how it was made."""
    recording.setup = setup = setups.find(db, details.setup) if details.setup else None
    recording.options, recording.as_uploaded = details.options(), _sent(details, setup)
    for name in CaptureIn.model_fields:
        setattr(recording, name, getattr(details, name))
    recording.captured_at = _settled(details.captured_at)


def add(
    db: Session, upload: Upload, file: Checksummed | Original, flight_id: int | None = None
) -> tuple[Recording, bool]:
    """For a file that is already in storage. Also says whether the recording is new."""
    string, setup = check(db, upload)
    original = file if isinstance(file, Original) else original_of(db, file)
    if earlier := repeat(db, original, string, _sent(upload, setup)):
        return earlier, False
    recording = create(db, original, upload.filename, upload, string, flight_id)
    _file(db, recording)
    queue(db, recording)
    return recording, True


def _file(db: Session, recording: Recording) -> None:
    _match_twins(db, recording)
    subject = f"recording {recording.id}"
    audit.record(db, "uploaded", subject, file=recording.filename, **recording.as_uploaded)


def confirm(db: Session, recording: Recording, string: String) -> None:
    """Give it its first string. That bears on its result, so a finished one is graded again."""
    changes.mark(db, [recording.proposed_string_id, string.id])
    recording.confirmed_string, recording.proposed_string_id = string, None
    recording.created_by = actor_of(db)
    _file(db, recording)
    if not (recording.job and recording.is_pending):
        queue(db, recording)


def unconfirm(db: Session, recording: Recording) -> None:
    """It is no evidence again, but any hazard in it stays where it was."""
    if recording.string_id:
        recording.proposed_string_id, recording.confirmed_string = recording.string_id, None
        _withdraw_result(db, recording)


def void(db: Session, recording: Recording, why: str) -> None:
    """Withdraw it and all that followed from it. Its file and its history stay."""
    if recording.voided_at is None:
        recording.voided_at, recording.void_reason = clock.now(), why
        recording.job, recording.state = None, State.DONE
        recording.needs, recording.message = [], None
        _withdraw_result(db, recording)
        if recording.string_id:
            audit.record(db, "voided", f"recording {recording.id}", why=why)


def restore(db: Session, recording: Recording, why: str) -> None:
    """Undo a voiding. It is graded afresh, since its model may have changed meanwhile."""
    if recording.voided_at is None:
        return
    for other in same_part(db, recording):
        if other.string_id == recording.string_id:
            raise ConflictError(f"This file is now recording {other.id}. Void that one first.")
    recording.voided_at, recording.void_reason, recording.corrected = None, None, True
    _withdraw_result(db, recording)
    queue(db, recording, why)
    audit.record(db, "brought back", f"recording {recording.id}", why=why)


def move_here(db: Session, recording: Recording) -> None:
    """Settle that its file shows its string, and not the others that it was filed under."""
    if not recording.twin_id:
        raise ConflictError("This file is no longer filed under any other string.")
    why = f"Its file was moved to {recording.string.label}, as recording {recording.id}."
    for other in same_part(db, recording):
        void(db, find(db, other.id, lock=True), why)


def _withdraw_result(db: Session, recording: Recording) -> None:
    """Its row stays."""
    if recording.flight_id and recording.assessment_id:
        # It may have been the one that showed the camera to work.
        jobs.enqueue(db, SETTLE_FLIGHT_JOB, {"flight_id": recording.flight_id})
    recording.assessment_id = None
    changes.mark(db, [recording.string_id, recording.proposed_string_id])
    _match_twins(db, recording)


def _settled(captured_at: datetime | None) -> datetime | None:
    return (
        captured_at if captured_at and captured_at.tzinfo and not is_future(captured_at) else None
    )


def _sent(details: Details, setup: Setup | None) -> dict[str, Any]:
    capture = details.model_dump(include=set(CaptureIn.model_fields))
    return _statement(capture, details.options(), setup.id if setup else None)


def _statement(
    capture: dict[str, Any], options: dict[str, str], setup_id: int | None
) -> dict[str, Any]:
    stated: dict[str, Any] = capture | options | {"setup": setup_id}
    if (moment := capture["captured_at"]) and moment.tzinfo:
        stated["captured_at"] = moment.astimezone(UTC)
    return dict(to_jsonable_python({k: v for k, v in stated.items() if v is not None}))


def of_file(db: Session, original_id: int) -> Sequence[Recording]:
    """Those that count, oldest first."""
    own = sa.select(Recording).filter_by(original_id=original_id).where(CONFIRMED, NOT_VOIDED)
    return db.scalars(own.order_by(Recording.id)).all()


def repeat(
    db: Session, original: Original, string: String, sent: dict[str, Any]
) -> Recording | None:
    """A file sent with no channel repeats its channels' recordings, whatever their strings."""
    same = sa.select(Recording).filter_by(original=original).where(CONFIRMED)
    likeliest = Recording.voided_at.is_not(None), Recording.string_id != string.id, Recording.id
    for earlier in db.scalars(same.order_by(*likeliest)):
        is_mapped = "channel" in earlier.options and "channel" not in sent
        if earlier.string_id != string.id and not is_mapped:
            continue
        capture = {name: getattr(earlier, name) for name in CaptureIn.model_fields}
        options = {n: text for n, text in earlier.options.items() if n in sent or not is_mapped}
        present = _statement(capture, options, earlier.setup_id)
        if sent in (earlier.as_uploaded, present):
            return earlier
        if not earlier.voided_at and all(sent.get(n) == present.get(n) for n in PART_OF_FILE):
            differing = sorted(n for n in sent | present if sent.get(n) != present.get(n))
            conflict = ConflictError(
                f"This file is already recording {earlier.id} of {earlier.string.label}, and "
                f"these differ: {'; '.join(map(labels.of, differing))}. To correct it, open that "
                "recording."
            )
            conflict.add_note(
                f"Or call PATCH /api/v1/recordings/{earlier.id} with {', '.join(differing)}."
            )
            raise conflict
    return None


def _part(recording: Recording) -> tuple[str | None, ...]:
    return tuple(recording.options.get(name) for name in (*PART_OF_FILE, "region"))


def same_part(db: Session, recording: Recording) -> list[Recording]:
    """The others that are read from the same frames or samples."""
    others = (each for each in of_file(db, recording.original_id) if each is not recording)
    return [each for each in others if _part(each) == _part(recording)]


def _match_twins(db: Session, recording: Recording) -> None:
    """Call when a recording begins or ceases to count, or is corrected."""
    db.flush()
    recording.twin_id = None
    parts: dict[object, list[Recording]] = defaultdict(list)
    for each in of_file(db, recording.original_id):
        parts[_part(each)].append(each)
    for alike in parts.values():
        for each in alike:
            twins = (other.id for other in alike if other.string_id != each.string_id)
            twin_id = None if each.several_strings else next(twins, None)
            if twin_id != each.twin_id:
                each.twin_id = twin_id
                changes.mark(db, [each.string_id])


def other_channels(db: Session, recording: Recording) -> list[Recording]:
    """Those that were recorded together with it."""
    channel, *span = _part(recording)
    alike = (each for each in of_file(db, recording.original_id) if [*_part(each)[1:]] == span)
    return [each for each in alike if channel and _part(each)[0] not in (None, channel)]


def correct(db: Session, recording_id: int, typed: Correction) -> bool:
    """Change what was said about a recording and grade it again. False if nothing differs.

    The time and the weather are the whole file's, so channels that shared them follow.
    """
    recording = find(db, recording_id, lock=True)
    before = {name: getattr(recording, name) for name in SHARED_BY_CHANNELS}
    if not _correct(db, recording, typed):
        return False
    news = {n: new for n, old in before.items() if (new := getattr(recording, n)) != old}
    why = typed.why or f"Recording {recording.id}, of the same file, was corrected."
    for other in other_channels(db, recording) if news else ():
        if shared := {n: new for n, new in news.items() if getattr(other, n) == before[n]}:
            _correct(db, find(db, other.id, lock=True), Correction(**shared, why=why))
    return True


def _correct(db: Session, recording: Recording, typed: Correction) -> bool:
    was_on = recording.string
    wanted = typed.model_dump(
        include={*CaptureIn.model_fields, "clock_was_wrong"}, exclude_unset=True
    )
    if "captured_at" in wanted and _settled(typed.captured_at) is None:
        raise FieldError("captured_at", NEEDS_TIME)
    if "setup" in typed.model_fields_set:
        wanted["setup_id"] = setups.find(db, typed.setup).id if typed.setup else None
    address = StringAddress(
        line=typed.line or was_on.tower.line.name,
        tower=typed.tower or was_on.tower.name,
        string=typed.string or was_on.name,
    )
    wanted["string_id"] = register.find_string(db, address).id
    wanted["options"] = typed.options(over=recording.options)
    before = {name: old for name in wanted if (old := getattr(recording, name)) != wanted[name]}
    if not before and recording.state not in (State.FAILED, State.NEEDS_INPUT):
        return False
    if recording.assessment_id and not typed.why:
        raise FieldError("why", "Say why, since this recording already has a result.")
    read_with = reading_options(recording)
    for name in before:
        setattr(recording, name, wanted[name])
    db.flush()
    db.refresh(recording)
    if recording.original.dropped_at and reading_options(recording) != read_with:
        raise ConflictError(
            f"The file of recording {recording.id} is no longer kept, so it cannot be read another "
            "way. Upload it again as before, then correct it."
        )
    if recording.setup:
        asked = {name: text for name, text in recording.options.items() if name in recording.needs}
        setups.remember(db, recording.setup, asked)
        if "setup_id" not in before:
            setups.reconsider(db, recording, read_with)
    edits = {name: [old, wanted[name]] for name, old in before.items()}
    audit.record(db, "corrected", f"recording {recording.id}", why=typed.why, **edits)
    recording.corrected = True
    _withdraw_result(db, recording)
    queue(db, recording, typed.why)
    changes.mark(db, [was_on.id])
    return True


def queue(db: Session, recording: Recording, why: str | None = None) -> None:
    """Have a worker measure and grade it. Any job that it already has is superseded.

    One with no capture time is read too, since an alarm must not wait for the answer.
    """
    if recording.voided_at:
        return
    is_small = recording.original.size_bytes <= QUICK_LANE_BYTES
    lane = jobs.Lane.QUICK if is_small or reusable_measurement(recording) else jobs.Lane.HEAVY
    payload = {"recording_id": recording.id, "by": actor_of(db), "why": why}
    recording.job = jobs.enqueue(db, GRADE_JOB, payload, lane)
    recording.state, recording.needs, recording.message = State.QUEUED, [], None
    if recording.captured_at is None:
        ask(db, recording)
    db.flush()


def ask(db: Session, recording: Recording, options: Sequence[str] = (), question: str = "") -> None:
    """For these reading options, and for the capture time if that is missing."""
    needs = list(options)
    if recording.captured_at is None:
        needs, question = ["captured_at", *needs], f"{NEEDS_TIME} {question}".strip()
    recording.state, recording.needs, recording.message = State.NEEDS_INPUT, needs, question
    changes.mark(db, [recording.string_id])


def reading_options(recording: Recording) -> dict[str, str]:
    """Its own options, over those that its setup remembers."""
    return (recording.setup.options if recording.setup else {}) | recording.options


def reusable_measurement(recording: Recording) -> Measurement | None:
    stored = recording.measurement
    if recording.original.dropped_at:  # What its setup has remembered since comes too late.
        return stored
    return stored if stored and stored.options == reading_options(recording) else None
