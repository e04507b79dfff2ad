"""A clip's way from a file name to a recording. Every change holds its flight's lock."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from itertools import pairwise
from pathlib import PurePosixPath

import sqlalchemy as sa
from pydantic_core import to_jsonable_python
from sqlalchemy.orm import Session

from app.assets import register
from app.assets.models import String
from app.core import audit, changes, clock, jobs
from app.core.database import SYSTEM, actor_of, on_behalf_of
from app.core.errors import ConflictError, FieldError, NotFoundError, TooLargeError
from app.core.orm import fetch
from app.core.storage import Checksummed
from app.recordings import service as recordings
from app.recordings.flights import sources
from app.recordings.flights.models import Clip
from app.recordings.flights.proposals import Proposal, propose
from app.recordings.flights.route import Route
from app.recordings.flights.schemas import (
    MAX_CLIPS,
    ClipChanges,
    ClipConfirmation,
    Cuts,
    FileIn,
    TagBasis,
)
from app.recordings.models import CONFIRMED, NOT_VOIDED, Flight, Original, Recording, State
from app.recordings.schemas import CaptureIn, Correction

MEASURE_JOB, WARN_JOB = "measure_clip", "warn_of_clip"
CONFIRM_WITHIN = timedelta(hours=1)
CHANGED_IN_TABLE = "Changed in the flight's table."


def hold(db: Session, flight_id: int) -> Flight:
    """Lock it for a change. That may alter the string proposed for a clip that shows a hazard."""
    flight = fetch(db, Flight, flight_id, lock=True)
    if clip_id := db.scalar(overdue(flight_id).with_only_columns(Clip.id).limit(1)):
        jobs.enqueue(db, WARN_JOB, {"clip_id": clip_id})
    return flight


def overdue(flight_id: int) -> sa.Select[Recording]:
    """Its recordings that have waited too long for a string."""
    waiting = sa.select(Recording).join(Clip).where(Clip.flight_id == flight_id)
    is_late = Recording.created_at <= clock.now() - CONFIRM_WITHIN
    return waiting.where(
        ~CONFIRMED, NOT_VOIDED, is_late | Recording.proposed_string_id.is_not(None)
    )


def await_confirmation(db: Session, recording: Recording) -> None:
    """For an unconfirmed recording that shows a hazard."""
    clip_id = db.scalar(sa.select(Clip.id).filter_by(recording_id=recording.id))
    jobs.enqueue(
        db, WARN_JOB, {"clip_id": clip_id}, run_after=recording.created_at + CONFIRM_WITHIN
    )


def held(db: Session, clip_id: int) -> tuple[Flight, Clip]:
    flight = hold(db, fetch(db, Clip, clip_id).flight_id)
    return flight, fetch(db, Clip, clip_id, lock=True)


def of_flight(db: Session, flight_id: int) -> Sequence[Clip]:
    return db.scalars(sa.select(Clip).filter_by(flight_id=flight_id).order_by(Clip.id)).all()


def proposals(
    db: Session,
    flight: Flight,
    route: Route | None = None,
    known: sources.Sources | None = None,
    *,
    afresh: Collection[Clip] = (),
) -> list[Proposal]:
    """The clips in `afresh` are taken as if nobody had confirmed them."""
    stored = of_flight(db, flight.id)
    confirmed = {clip.id: clip.confirmed_string_id for clip in stored if clip not in afresh}
    route, known = route or Route.of_line(db, flight.line_id), known or sources.load(db, flight)
    return propose(stored, confirmed, known, route, flight.shooting_order)


@contextmanager
def watching_order(db: Session, flight: Flight) -> Iterator[None]:
    """Takes back each confirmation that rested on the shooting order, if a change shifts that."""
    guessed = db.scalars(sa.select(Clip).filter_by(flight_id=flight.id, by_order=True))
    taken = {each for each in guessed if each.counts and each.string_id}
    taken = {each for each in taken if each.string_id == each.confirmed_string_id}

    def strings() -> dict[Clip, int | None]:
        found = proposals(db, flight, afresh=taken) if taken else ()
        return {each.clip: each.string.id if each.string else None for each in found}

    before = strings()
    yield
    db.flush()
    for clip, string_id in strings().items():
        if clip in taken and clip.counts and string_id not in (before[clip], clip.string_id):
            changes.mark(db, [clip.string_id])
            clip.string_id = None
            _keep_corrections(db, flight, clip)
            record(db, flight, clip)
            jobs.enqueue(db, WARN_JOB, {"clip_id": clip.id})


def _keep_corrections(db: Session, flight: Flight, clip: Clip) -> None:
    """What was corrected on its recording's page becomes the clip's own word."""
    if recording := clip.confirmed:
        given = sources.load(db, flight, clip.filename).details(clip)
        own = {name: getattr(recording, name) for name in CaptureIn.model_fields}
        own = {name: value for name, value in own.items() if value != getattr(given, name)}
        read = dict(recording.options.items() - given.options().items())
        clip.details = clip.details | to_jsonable_python(own) | read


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
    spare, why = _repeated(db, clip, original)
    for each in (clip, *_parts_of(db, clip)):
        each.original_id, each.message = original.id, None
    if spare:
        with watching_order(db, flight):
            for each in (spare, *_parts_of(db, spare)):
                each.is_repeat, each.message = True, why
                record(db, flight, each)
    for each in (clip, *_parts_of(db, clip)):
        record(db, flight, each)
    audit.record(db, "uploaded a clip", f"flight {flight.id}", file=clip.filename)


def _repeated(db: Session, clip: Clip, original: Original) -> tuple[Clip | None, str | None]:
    """The clip that is one too many, and why. A copy may have arrived before the file itself."""
    same = sa.select(Clip).filter_by(flight_id=clip.flight_id, original_id=original.id)
    if earlier := db.scalar(same.order_by(Clip.is_repeat, Clip.id).limit(1)):
        is_open = earlier.counts and not earlier.string_id
        if is_open and (clip.string_id or len(clip.filename) < len(earlier.filename)):
            return earlier, f"It is the same file as {clip.name}."
        return clip, f"It is the same file as {earlier.name}."
    for known in recordings.of_file(db, original.id):
        return clip, f"It is already recording {known.id}, of {known.string.label}."
    return None, None


def record(db: Session, flight: Flight, clip: Clip, *, again: bool = False) -> None:
    """Make its recording once its file is here, and keep that in step until it is confirmed.

    With `again`, it is graded again though nothing has changed.
    """
    changes.mark(db, [clip.string_id])
    recording = fetch(db, Recording, clip.recording_id, lock=True) if clip.recording_id else None
    is_idle = clip.is_cut or clip.set_aside or clip.is_repeat
    if recording and (is_idle or recording.string_id != clip.string_id):
        recordings.unconfirm(db, recording)
    if recording and is_idle:
        recordings.void(db, recording, "Its clip was cut, set aside or a repeat.")
    if is_idle or not clip.original_id:
        return
    details = sources.load(db, flight, clip.filename).details(clip)
    if recording is None:
        original, again = fetch(db, Original, clip.original_id), True
        clip.recording = recording = recordings.create(
            db, original, clip.name, details, None, flight.id
        )
        if clip.parent_id and (whole := fetch(db, Clip, clip.parent_id).recording):
            recording.created_at = whole.created_at  # Cutting must not put off a hazard's alarm.
    elif not recording.string_id:
        before = recording.as_uploaded
        recordings.describe(db, recording, details)
        again |= recording.as_uploaded != before
    if again or recording.voided_at:
        recording.voided_at = recording.void_reason = None
        recordings.queue(db, recording)
    if clip.string_id and not recording.string_id:
        _give_string(db, flight, clip, recording, fetch(db, String, clip.string_id))


def _give_string(
    db: Session, flight: Flight, clip: Clip, recording: Recording, string: String
) -> None:
    try:
        earlier = recordings.repeat(db, recording.original, string, recording.as_uploaded)
        clip.message = f"It is already recording {earlier.id}." if earlier else None
    except ConflictError as conflict:
        clip.message = str(conflict)
    if clip.message:
        clip.is_repeat = True
        record(db, flight, clip)
    else:
        with on_behalf_of(db, clip.confirmed_by or SYSTEM):
            recordings.confirm(db, recording, string)


def confirm(db: Session, flight_id: int, confirmations: Sequence[ClipConfirmation]) -> None:
    flight = hold(db, flight_id)
    proposed = {each.clip.id: each for each in proposals(db, flight)}
    for wanted in confirmations:
        if (proposal := proposed.get(wanted.clip_id)) is None:
            raise NotFoundError(f"This flight has no clip number {wanted.clip_id}.")
        clip = proposal.clip
        if not clip.counts:
            raise ConflictError(f"{clip.name} is cut, set aside or a repeat, so it has no string.")
        string = fetch(db, String, wanted.string_id)
        if string.tower.line_id != flight.line_id or string.retired_at:
            raise FieldError(
                "string_id", f"{string.label} is not in service on this flight's line."
            )
        changes.mark(db, [clip.string_id])
        if string.id != clip.confirmed_string_id:
            is_guess = TagBasis.SHOOTING_ORDER in (proposal.tower_from, proposal.string_from)
            clip.by_order = bool(is_guess and proposal.string and proposal.string.id == string.id)
        clip.string_id, clip.confirmed_by = string.id, actor_of(db)
        if clip.confirmed:
            retagged = Correction(**recordings.address_of(string), why=CHANGED_IN_TABLE)
            recordings.correct(db, clip.confirmed.id, retagged)
        else:
            record(db, flight, clip)
    audit.record(db, "confirmed clips", f"flight {flight_id}", clips=len(confirmations))


def has_result(clip: Clip) -> bool:
    """From then on it is corrected or voided as a recording, with a reason."""
    return bool(clip.confirmed and (clip.confirmed.measurement_id or clip.confirmed.voided_at))


def change(db: Session, clip_id: int, typed: ClipChanges) -> None:
    flight, clip = held(db, clip_id)
    capture = typed.model_dump(mode="json", exclude={"tower", "set_aside"}, exclude_unset=True)
    if capture.get("captured_at", "") is None:
        raise FieldError("captured_at", recordings.NEEDS_TIME)
    changes_use = typed.set_aside is not None and typed.set_aside == clip.counts
    if has_result(clip) and (typed.tower or changes_use):
        raise ConflictError(
            f"{clip.name} is now recording {clip.recording_id}. Change it on its own page."
        )
    clip.details = clip.details | capture
    told = typed.model_dump(exclude_unset=True)
    audit.record(db, "changed a clip", f"flight {flight.id}", file=clip.filename, **told)
    if clip.confirmed and capture:
        recordings.correct(db, clip.confirmed.id, Correction(**capture, why=CHANGED_IN_TABLE))
    if has_result(clip):
        return
    changes.mark(db, [clip.string_id])
    clip.string_id = clip.confirmed_string_id
    if "tower" in told:
        tower = register.find_tower(db, flight.line.name, typed.tower) if typed.tower else None
        clip.tower_id, clip.string_id, clip.by_order = tower.id if tower else None, None, False
    # A file that could not be read was still a filming of its string.
    is_bad = clip.is_refused or (clip.recording and clip.recording.state is State.FAILED)
    with nullcontext() if is_bad or typed.set_aside is None else watching_order(db, flight):
        if typed.set_aside is not None:
            clip.set_aside = typed.set_aside
        if typed.set_aside is False and clip.is_repeat:
            clip.is_repeat, clip.message = False, None
        record(db, flight, clip, again=typed.set_aside is False)


def cut(db: Session, clip_id: int, typed: Cuts) -> None:
    """Replace a file's parts, even before it arrives."""
    flight, clip = held(db, clip_id)
    if clip.parent_id:
        raise ConflictError("This is already a part. Cut the whole file again instead.")
    if any(has_result(each) for each in (clip, *_parts_of(db, clip))):
        raise ConflictError(f"{clip.name} already has a recording. Trim that on its own page.")
    wanted = [part.options() for part in typed.parts]
    _check_parts(wanted)
    with watching_order(db, flight):
        _replace_parts(db, flight, clip, wanted)
    _check_count(db, flight.id)
    audit.record(db, "cut a clip", f"flight {flight.id}", file=clip.filename, parts=len(wanted))


def _replace_parts(db: Session, flight: Flight, clip: Clip, wanted: list[dict[str, str]]) -> None:
    earlier = _parts_of(db, clip)
    for each in (clip, *earlier):
        each.is_cut = True
        record(db, flight, each)
    for each in earlier:
        db.delete(each)
    clip.is_cut, clip.string_id = bool(wanted), None
    clip.is_repeat = clip.by_order = False
    shared = ("flight_id", "filename", "size_bytes", "original_id", "details")
    for options in wanted:
        part = Clip(
            parent_id=clip.id, part=options, **{name: getattr(clip, name) for name in shared}
        )
        db.add(part)
        db.flush()
        record(db, flight, part)
    record(db, flight, clip)


def _check_parts(parts: Sequence[dict[str, str]]) -> None:
    """The same frames cannot show two different strings alone."""
    spans = sorted(
        (part.get("channel", ""), float(part.get("start_s", 0)), float(part.get("end_s", "inf")))
        for part in parts
    )
    for (channel, _, end_s), (next_channel, start_s, _) in pairwise(spans):
        if channel == next_channel and start_s < end_s:
            raise FieldError("parts", f"Two parts overlap at {start_s:g} s. Move one of them.")
