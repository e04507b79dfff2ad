"""A clip's way from a file name to a recording. Every change holds its flight's lock."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import PurePosixPath

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets import register
from app.assets.models import String
from app.core import audit, changes, jobs
from app.core.database import SYSTEM, actor_of, on_behalf_of
from app.core.errors import ConflictError, FieldError, NotFoundError, TooLargeError
from app.core.orm import fetch
from app.core.storage import Checksummed
from app.recordings import service as recordings
from app.recordings.flights import sources
from app.recordings.flights.models import Clip, ClipState
from app.recordings.flights.schemas import MAX_CLIPS, ClipChanges, Confirmation, Cuts, FileIn
from app.recordings.models import Flight, Original, Recording
from app.recordings.schemas import Correction, Upload

MEASURE_JOB = "measure_clip"
CHANGED_IN_TABLE = "Changed in the flight's table."


def hold(db: Session, flight_id: int) -> Flight:
    return fetch(db, Flight, flight_id, lock=True)


def held(db: Session, clip_id: int) -> tuple[Flight, Clip]:
    flight = hold(db, fetch(db, Clip, clip_id).flight_id)
    return flight, fetch(db, Clip, clip_id, lock=True)


def of_flight(db: Session, flight_id: int) -> Sequence[Clip]:
    return db.scalars(sa.select(Clip).filter_by(flight_id=flight_id).order_by(Clip.id)).all()


def _parts_of(db: Session, clip: Clip) -> Sequence[Clip]:
    return db.scalars(sa.select(Clip).filter_by(parent_id=clip.id)).all()


def _check_count(db: Session, flight_id: int) -> None:
    db.flush()
    if (
        db.execute(sa.select(sa.func.count()).where(Clip.flight_id == flight_id)).scalar_one()
        > MAX_CLIPS
    ):
        raise TooLargeError(f"A flight holds at most {MAX_CLIPS:,} clips. Start another flight.")


def announce(db: Session, flight_id: int, files: Sequence[FileIn]) -> list[Clip]:
    """A clip for each file, so that it can be tagged before it arrives. Harmless to repeat."""
    hold(db, flight_id)
    sizes = {file.size_bytes for file in files}
    alike = sa.select(Clip).filter_by(flight_id=flight_id, parent_id=None)
    stored = db.scalars(alike.where(Clip.size_bytes.in_(sizes)))
    known = {_identity(clip): clip for clip in stored}
    for file in files:
        if _identity(file) not in known:
            known[_identity(file)] = clip = Clip(flight_id=flight_id, **file.model_dump())
            db.add(clip)
    _check_count(db, flight_id)
    return [known[_identity(file)] for file in files]


def _identity(file: Clip | FileIn) -> tuple[str, int, str | None]:
    """With a fingerprint, a file is known again whichever of its folders is dropped."""
    name = PurePosixPath(file.filename).name if file.fingerprint else file.filename
    return name, file.size_bytes, file.fingerprint


def arrive(db: Session, clip_id: int, file: Checksummed) -> None:
    flight, clip = held(db, clip_id)
    original = recordings.original_of(db, file)
    if clip.original_id == original.id:
        return
    if clip.original_id:  # Another file of the same name and size, as from a second card.
        other = Clip(flight_id=flight.id, filename=clip.filename, size_bytes=file.size_bytes)
        db.add(clip := other)
        db.flush()
    repeated = _repeated(db, flight, original)
    for each in (clip, *_parts_of(db, clip)):
        each.original_id = original.id
        if repeated:
            each.state, each.message = ClipState.REPEAT, repeated
        else:
            queue(db, each)
    audit.record(db, "uploaded a clip", f"flight {flight.id}", file=clip.filename)


def _repeated(db: Session, flight: Flight, original: Original) -> str | None:
    same = sa.select(Clip).filter_by(flight_id=flight.id, original_id=original.id).order_by(Clip.id)
    if earlier := db.scalar(same.limit(1)):
        return f"It is the same file as {earlier.name}."
    if known := db.scalar(sa.select(Recording).filter_by(original_id=original.id).limit(1)):
        return f"It is already recording {known.id}, of {known.string.label}."
    return None


def queue(db: Session, clip: Clip) -> None:
    """Have a worker measure it, if its bytes are here. Any job that it has is superseded."""
    if clip.original_id:
        is_quick = clip.measured or clip.size_bytes <= recordings.QUICK_LANE_BYTES
        lane = jobs.Lane.QUICK if is_quick else jobs.Lane.HEAVY
        job = jobs.enqueue(db, MEASURE_JOB, {"clip_id": clip.id}, lane)
        db.flush()
        clip.job_id, clip.state, clip.message = job.id, ClipState.MEASURING, None


def record_if_ready(db: Session, flight: Flight, clip: Clip) -> None:
    """Confirming and measuring go on side by side. Whichever ends last makes the recording."""
    if not (clip.counts and clip.state is ClipState.MEASURED) or clip.recording_id:
        return
    if not (clip.string_id and clip.original_id):
        return
    string, original = fetch(db, String, clip.string_id), fetch(db, Original, clip.original_id)
    details = sources.load(db, flight, sources.stem_of(clip.filename)).details(clip)
    upload = Upload(**recordings.address_of(string), filename=clip.name, **details.model_dump())
    try:
        with on_behalf_of(db, clip.confirmed_by or SYSTEM):
            recording, is_new = recordings.add(db, upload, original, flight.id, clip.measurement())
    except ConflictError as conflict:
        clip.state, clip.message = ClipState.REPEAT, str(conflict)
        return
    if is_new:
        clip.recording_id = recording.id
    else:
        clip.state, clip.message = ClipState.REPEAT, f"It is already recording {recording.id}."


def confirm(db: Session, flight_id: int, confirmations: Sequence[Confirmation]) -> None:
    flight = hold(db, flight_id)
    clips = {clip.id: clip for clip in of_flight(db, flight_id)}
    for wanted in confirmations:
        if (clip := clips.get(wanted.clip_id)) is None:
            raise NotFoundError(f"This flight has no clip number {wanted.clip_id}.")
        if not clip.counts:
            raise ConflictError(f"{clip.name} is cut, set aside or a repeat, so it has no string.")
        string = fetch(db, String, wanted.string_id)
        if string.tower.line_id != flight.line_id or string.retired_at:
            raise FieldError(
                "string_id", f"{string.label} is not in service on this flight's line."
            )
        _mark_if_failed(db, clip)
        clip.tower_id, clip.string_id, clip.confirmed_by = string.tower_id, string.id, actor_of(db)
        _mark_if_failed(db, clip)
        if clip.recording_id:
            retagged = Correction(**recordings.address_of(string), why=CHANGED_IN_TABLE)
            recordings.correct(db, clip.recording_id, retagged)
        record_if_ready(db, flight, clip)
    audit.record(db, "confirmed clips", f"flight {flight_id}", clips=len(confirmations))


def _mark_if_failed(db: Session, clip: Clip) -> None:
    """A confirmed clip that cannot be read keeps its string from being postponed."""
    if clip.state is ClipState.FAILED:
        changes.mark(db, [clip.string_id])


def change(db: Session, clip_id: int, typed: ClipChanges) -> None:
    flight, clip = held(db, clip_id)
    capture = typed.model_dump(mode="json", exclude={"tower", "set_aside"}, exclude_unset=True)
    if capture.get("captured_at", "") is None:
        raise FieldError("captured_at", recordings.NEEDS_TIME)
    if clip.recording_id and (typed.tower or typed.set_aside):
        raise ConflictError(
            f"{clip.name} is now recording {clip.recording_id}. Correct it on its own page."
        )
    clip.details = clip.details | capture
    told = typed.model_dump(exclude_unset=True)
    audit.record(db, "changed a clip", f"flight {flight.id}", file=clip.filename, **told)
    if clip.recording_id:
        recordings.correct(db, clip.recording_id, Correction(**capture, why=CHANGED_IN_TABLE))
        return
    _mark_if_failed(db, clip)
    if "tower" in told:
        tower = register.find_tower(db, flight.line.name, typed.tower) if typed.tower else None
        clip.tower_id, clip.string_id = tower.id if tower else None, None
    if typed.set_aside is not None:
        clip.set_aside = typed.set_aside
    if typed.set_aside is False or (capture and clip.state is ClipState.MEASURED):
        queue(db, clip)


def cut(db: Session, clip_id: int, typed: Cuts) -> None:
    """Replace a file's parts, even before it arrives."""
    flight, clip = held(db, clip_id)
    if clip.parent_id:
        raise ConflictError("This is already a part. Cut the whole file again instead.")
    earlier = _parts_of(db, clip)
    if any(each.recording_id for each in (clip, *earlier)):
        raise ConflictError(f"{clip.name} already has a recording. Trim that on its own page.")
    wanted = [part.options() for part in typed.parts]
    _check_parts(wanted)
    for each in (clip, *earlier):
        _mark_if_failed(db, each)
    for each in earlier:
        db.delete(each)
    clip.is_cut, clip.string_id = bool(wanted), None
    shared = ("flight_id", "filename", "size_bytes", "original_id", "details")
    for options in wanted:
        part = Clip(
            parent_id=clip.id, part=options, **{name: getattr(clip, name) for name in shared}
        )
        db.add(part)
        db.flush()
        queue(db, part)
    if not wanted:
        queue(db, clip)
    _check_count(db, flight.id)
    audit.record(db, "cut a clip", f"flight {flight.id}", file=clip.filename, parts=len(wanted))


def _check_parts(parts: Sequence[dict[str, str]]) -> None:
    """The same frames cannot show two different strings alone."""
    spans = sorted(
        (part.get("channel", ""), float(part.get("start_s", 0)), float(part.get("end_s", "inf")))
        for part in parts
    )
    for (channel, _, end_s), (next_channel, start_s, _) in pairwise(spans):
        if channel == next_channel and start_s < end_s:
            raise FieldError("parts", f"Two parts overlap at {start_s:g} s. Move one of them.")
