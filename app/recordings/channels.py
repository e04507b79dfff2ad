"""One file of many channels, as the recordings of many strings."""

from collections.abc import Sequence

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from app.assets import register
from app.assets.models import String
from app.assets.schemas import StringAddress
from app.core.errors import ConflictError, FieldError
from app.recordings import service
from app.recordings.models import CONFIRMED, NOT_VOIDED, Original, Recording
from app.recordings.schemas import CaptureIn, ChannelMap, Correction, Upload
from ml.reading.contents import FileContents

_CONTENTS = TypeAdapter(FileContents)


def contents_of(recording: Recording) -> FileContents | None:
    """Known only if a worker has had to ask how to read the file."""
    stored = recording.original.contents
    return _CONTENTS.validate_python(stored) if stored else None


def mapped(db: Session, original_id: int) -> dict[str, Recording]:
    """A file's recordings, by the name of their channel."""
    found = db.scalars(
        sa.select(Recording).filter_by(original_id=original_id).where(CONFIRMED, NOT_VOIDED)
    )
    return {name: each for each in found if (name := _channel_of(each))}


def _channel_of(recording: Recording) -> str | None:
    if "channel" in recording.needs:
        return None
    measurement = service.reusable_measurement(recording)
    return measurement.read_as.get("channel") if measurement else recording.options.get("channel")


def last_wiring(db: Session, recording: Recording) -> dict[str, String]:
    """How the channels of this setup's last file for this string were mapped."""
    earlier = db.scalar(
        sa.select(Recording.original_id)
        .filter_by(string_id=recording.string_id, setup_id=recording.setup_id)
        .join(Recording.original)
        .where(Original.id != recording.original_id, Original.contents.is_not(None))
        .order_by(Recording.id.desc())
        .limit(1)
    )
    return {name: each.string for name, each in mapped(db, earlier).items()} if earlier else {}


def assign(db: Session, recording_id: int, typed: ChannelMap) -> Sequence[Recording]:
    """All or nothing. A recording that is waiting for its channel becomes one of them."""
    recording = service.find(db, recording_id, lock=True)
    strings = _strings(db, recording, typed)
    capture = {name: getattr(recording, name) for name in CaptureIn.model_fields}
    options = typed.options(over=recording.options)
    own = [name for name, string in strings.items() if string.id == recording.string_id]
    first = (own or list(strings))[0] if "channel" in recording.needs else None
    made = []
    for name, string in strings.items():
        said = options | service.address_of(string) | {"channel": name}
        if name == first:
            service.correct(db, recording_id, Correction.model_validate(said))
            made.append(recording)
        else:
            setup = recording.setup.name if recording.setup else None
            upload = Upload.model_validate(
                said | capture | {"filename": recording.filename, "setup": setup}
            )
            made.append(service.add(db, upload, recording.original, recording.flight_id)[0])
    return made


def _strings(db: Session, recording: Recording, typed: ChannelMap) -> dict[str, String]:
    if (contents := contents_of(recording)) is None:
        raise ConflictError("This file's channels have not been listed. Clear its channel first.")
    names = [channel.name for channel in contents.channels]
    taken, tower = mapped(db, recording.original_id), recording.string.tower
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
