import base64
from datetime import datetime

from pydantic import Field, ValidationError

from app.core.fields import FileName, Input, Name, Output, RowId, field_error
from app.recordings.flights.schemas import FileIn
from app.recordings.schemas import Upload
from app.recordings.uploads.models import TransferState
from ml.errors import InputError

# Stock clients add these of their own accord.
CLIENTS_KEYS = ("filetype", "name", "type", "relativePath")


class FlightUpload(Input):
    flight_id: RowId
    filename: FileName
    fingerprint: Name | None = None

    def file(self, size_bytes: int) -> FileIn:
        return FileIn(filename=self.filename, size_bytes=size_bytes, fingerprint=self.fingerprint)


def parse_metadata(header: str) -> Upload | FlightUpload:
    pairs = (pair.strip().partition(" ") for pair in header.split(",") if pair.strip())
    try:
        typed = {key: base64.b64decode(value, validate=True).decode() for key, _, value in pairs}
    except ValueError:
        raise InputError("Upload-Metadata must be keys, each with UTF-8 text in Base64.") from None
    given = {key: text for key, text in typed.items() if text and key not in CLIENTS_KEYS}
    try:
        return (FlightUpload if "flight_id" in given else Upload).model_validate(given)
    except ValidationError as error:
        raise field_error(error.errors()) from None


class TransferOut(Output):
    state: TransferState
    size_bytes: int
    received_bytes: int
    message: str | None = Field(description="Why it failed.")
    recording_id: int | None = Field(description="Once it is done, unless it is a flight's.")
    clip_id: int | None
    expires_at: datetime
