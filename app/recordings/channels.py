"""One file of many channels, as the recordings of many strings."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from app.assets import register
from app.assets.models import String
from app.assets.schemas import StringAddress
from app.core.errors import ConflictError, FieldError
from app.recordings import service
from app.recordings.models import NOT_VOIDED, Recording
from app.recordings.schemas import MAX_MAPPED_CHANNELS, CaptureIn, ChannelMap, Correction, Upload
from ml.reading.contents import FileContents

_CONTENTS = TypeAdapter(FileContents)


def contents_of(recording: Recording) -> FileContents | None:
    """Known only if a worker has had to ask how to read the file."""
    stored = recording.original.contents
    return _CONTENTS.validate_python(stored) if stored else None


def mapped(db: Session, original_id: int) -> dict[str, Recording]:
    """A file's recordings, by the name of their channel."""
    return {name: each for each in service.of_file(db, original_id) if (name := _channel_of(each))}


def _channel_of(recording: Recording) -> str | None:
    if "channel" in recording.needs:
        return None
    measurement = service.reusable_measurement(recording)
    return measurement.read_as.get("channel") if measurement else recording.options.get("channel")


def _names(recording: Recording) -> list[str]:
    return [each.name for each in contents.channels] if (contents := contents_of(recording)) else []


def last_wiring(db: Session, recording: Recording) -> dict[str, String]:
    """How this setup's last file with the same channels was mapped: for its string, or tower."""
    earlier = (
        sa.select(Recording)
        .filter_by(setup_id=recording.setup_id)
        .join(String, String.id == Recording.string_id)
        .where(String.tower_id == recording.string.tower_id, NOT_VOIDED)
        .where(Recording.original_id != recording.original_id)
        .where(Recording.options["channel"].as_string().is_not(None))
        .order_by(Recording.string_id != recording.string_id, Recording.original_id.desc())
    )
    names = _names(recording)
    for each in db.scalars(earlier.limit(MAX_MAPPED_CHANNELS)).all():
        if _names(each) == names and (found := mapped(db, each.original_id)):
            return {name: channel.string for name, channel in found.items()}
    return {}


def assign_as_before(db: Session, recording: Recording) -> None:
    """Ask nothing of a logger that is known by its setup, its channels and one of its strings."""
    if not (recording.string_id and recording.setup_id and "channel" in recording.needs):
        return
    wiring = last_wiring(db, recording)
    if {*recording.needs} <= {"channel", "captured_at"} and recording.string in wiring.values():
        rows = [{"channel": name, **service.address_of(each)} for name, each in wiring.items()]
        typed = ChannelMap.model_validate({"channels": rows})
        with suppress(FieldError, ConflictError):  # As when a string is retired: it asks.
            assign(db, recording.id, typed, "Its channels are mapped as in the logger's last file.")


def assign(
    db: Session, recording_id: int, typed: ChannelMap, why: str | None = None
) -> Sequence[Recording]:
    """All or nothing. A recording that is waiting for its channel becomes one of them."""
    recording = service.find(db, recording_id, lock=True)
    taken = mapped(db, recording.original_id)
    strings = _strings(db, recording, typed, taken)
    capture = {name: getattr(recording, name) for name in CaptureIn.model_fields}
    options = typed.options(over=recording.options)
    free = [name for name in strings if name not in taken]
    first = next((name for name in free if strings[name] is recording.string), [*free, None][0])
    for name in free:
        said = options | service.address_of(strings[name]) | {"channel": name}
        if name == first and "channel" in recording.needs:
            service.correct(db, recording_id, Correction.model_validate(said | {"why": why}))
            taken[name] = recording
        else:
            setup = recording.setup.name if recording.setup else None
            upload = Upload.model_validate(
                said | capture | {"filename": recording.filename, "setup": setup}
            )
            taken[name] = service.add(db, upload, recording.original, recording.flight_id)[0]
    for each in service.of_file(db, recording.original_id):
        if "channel" in each.needs and "channel" not in each.options:
            service.void(db, each, "The same file was sent twice, and its channels are mapped.")
    return [taken[name] for name in strings]


def _strings(
    db: Session, recording: Recording, typed: ChannelMap, taken: Mapping[str, Recording]
) -> dict[str, String]:
    if not (names := _names(recording)):
        raise ConflictError("This file's channels have not been listed. Clear its channel first.")
    tower = recording.string.tower
    strings: dict[str, String] = {}
    for each in typed.channels:
        by_number = names[each.channel - 1 : each.channel] if isinstance(each.channel, int) else []
        if (name := by_number[0] if by_number else str(each.channel)) not in names:
            raise FieldError("channels", f"The file has no channel “{name}”.")
        address = StringAddress(
            line=each.line or tower.line.name, tower=each.tower or tower.name, string=each.string
        )
        try:
            string = register.find_string(db, address)
        except FieldError as error:
            raise FieldError("channels", f"{name}: {' '.join(error.messages.values())}") from None
        if name in strings or string in strings.values():
            raise FieldError("channels", f"{name}: Give each channel and each string once.")
        if name in taken and taken[name].string_id != string.id:
            raise ConflictError(f"{name} is already recording {taken[name].id}. Correct that one.")
        strings[name] = string
    return strings
