"""Adding recordings, correcting them, and sending them to the workers."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_jsonable_python
from sqlalchemy.orm import Session

from app.assets import register
from app.assets.models import String
from app.assets.schemas import StringAddress
from app.core import audit, changes, jobs
from app.core.database import actor_of, lock
from app.core.errors import ConflictError, FieldError
from app.core.fields import is_future
from app.core.orm import fetch
from app.core.storage import Checksummed
from app.recordings import setups
from app.recordings.models import Measurement, Original, Recording, Setup, State
from app.recordings.schemas import CaptureIn, Correction, Upload

GRADE_JOB = "grade_recording"
SETTLE_FLIGHT_JOB = "settle_flight"
QUICK_LANE_BYTES = 32_000_000
PART_OF_FILE = ("channel", "start_s", "end_s")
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
    return original


def add(
    db: Session,
    upload: Upload,
    file: Checksummed | Original,
    flight_id: int | None = None,
    measurement: Measurement | None = None,
) -> tuple[Recording, bool]:
    """For a file that is already in storage. Also says whether the recording is new."""
    string, setup = check(db, upload)
    original = file if isinstance(file, Original) else original_of(db, file)
    capture = upload.model_dump(include=set(CaptureIn.model_fields))
    sent = _statement(capture, upload.options(), setup.id if setup else None)
    if earlier := _repeat(db, original, string, sent):
        return earlier, False
    recording = Recording(
        string=string,
        original=original,
        flight_id=flight_id,
        setup=setup,
        filename=upload.filename,
        options=upload.options(),
        as_uploaded=sent,
        state=State.QUEUED,
        created_by=actor_of(db),
        **capture | {"captured_at": _settled(upload.captured_at)},
    )
    db.add(recording)
    db.flush()
    if measurement:
        measurement.recording_id, recording.measurement = recording.id, measurement
    audit.record(db, "uploaded", f"recording {recording.id}", file=upload.filename, **sent)
    queue(db, recording)
    return recording, True


def _settled(captured_at: datetime | None) -> datetime | None:
    return (
        captured_at if captured_at and captured_at.tzinfo and not is_future(captured_at) else None
    )


def _statement(
    capture: dict[str, Any], options: dict[str, str], setup_id: int | None
) -> dict[str, Any]:
    stated: dict[str, Any] = capture | options | {"setup": setup_id}
    if (moment := capture["captured_at"]) and moment.tzinfo:
        stated["captured_at"] = moment.astimezone(UTC)
    return dict(to_jsonable_python({k: v for k, v in stated.items() if v is not None}))


def _repeat(
    db: Session, original: Original, string: String, sent: dict[str, Any]
) -> Recording | None:
    for earlier in db.scalars(sa.select(Recording).filter_by(original=original, string=string)):
        capture = {name: getattr(earlier, name) for name in CaptureIn.model_fields}
        present = _statement(capture, earlier.options, earlier.setup_id)
        if sent in (earlier.as_uploaded, present):
            return earlier
        if all(sent.get(name) == present.get(name) for name in PART_OF_FILE):
            differing = sorted(
                name for name in sent | present if sent.get(name) != present.get(name)
            )
            raise ConflictError(
                f"This file is already recording {earlier.id} of {string.label}, with another "
                f"{', '.join(differing)}. To correct it, open that recording or call "
                f"PATCH /api/v1/recordings/{earlier.id}."
            )
    return None


def correct(db: Session, recording_id: int, typed: Correction) -> bool:
    """Change what was said about a recording and grade it again. False if nothing differs."""
    recording = fetch(db, Recording, recording_id, lock=True)
    was_on = recording.string
    wanted = typed.model_dump(include=set(CaptureIn.model_fields), exclude_unset=True)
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
    # The old verdict rested on what has just been withdrawn. Its row stays.
    recording.assessment_id, recording.corrected = None, True
    queue(db, recording, typed.why)
    if recording.flight_id:  # It may have been the one that showed the camera to work.
        jobs.enqueue(db, SETTLE_FLIGHT_JOB, {"flight_id": recording.flight_id})
    changes.mark(db, [was_on.id, recording.string_id])
    return True


def queue(db: Session, recording: Recording, why: str | None = None) -> None:
    """Have a worker measure and grade it. Any job that it already has is superseded.

    One with no capture time is read too, since an alarm must not wait for the answer.
    """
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
