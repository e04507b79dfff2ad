import re
from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import BeforeValidator, Field

from app.core.fields import FileName, Input, Name, Output, PastMoment, RowId, Sentence
from app.core.paging import Paging
from app.recordings.models import HumiditySource
from app.recordings.schemas import Conditions, Details, Option, OptionsIn

MAX_CLIPS = 1000


class TagBasis(StrEnum):
    """What a clip's tower or string rests on."""

    PERSON = "person"
    MANIFEST = "manifest"
    FILE_NAME = "file_name"
    POSITION = "position"
    SHOOTING_ORDER = "shooting_order"


def _listed(value: object) -> object:
    if isinstance(value, str):
        return [name for name in re.split(r"[,;\n]", value) if name.strip()]
    return value


class FlightChanges(Conditions):
    """Only the fields sent change. Its recordings follow, unless corrected on their own."""

    line: Name | None = Field(default=None, description="Only until it has recordings.")
    flown_at: PastMoment | None = None
    setup: Name | None = None
    crew: Name | None = None
    shooting_order: (
        Annotated[list[Name], Field(max_length=100), BeforeValidator(_listed)] | None
    ) = Field(default=None, description="String names. Left out, it is the crew's last order.")
    why: Sentence | None = Field(default=None, description="Needed once it has results.")


class FlightIn(FlightChanges):
    line: Name
    flown_at: PastMoment = Field(description="When filming began.")
    as_usual: bool = Field(
        default=False,
        description="Whatever is left out: the circuit was live, humidity was measured at the "
        "tower, and each clip shows one string from below, at the setup's standard distance.",
    )


class FlightOut(Output):
    id: int
    line_id: int
    setup_id: int | None
    crew: str
    shooting_order: list[str]
    flown_at: datetime
    humidity_pct: float | None
    humidity_source: HumiditySource | None
    temperature_c: float | None
    energised: bool | None
    distance_m: float | None
    undersides_seen: bool | None
    several_strings: bool | None
    notes: str | None
    discharge_seen: bool
    created_at: datetime
    created_by: str


class FileIn(Input):
    filename: FileName = Field(description="With its folders, if they name the tower.")
    size_bytes: int = Field(ge=0, le=2**53)
    fingerprint: Name | None = Field(
        default=None, description="Any text that tells apart files of one name and size."
    )


class Announcement(Input):
    files: list[FileIn] = Field(max_length=MAX_CLIPS)


class Announced(Output):
    clip_id: int
    is_wanted: bool = Field(description="False for a file that has arrived, or was refused.")
    upload_url: str | None = Field(description="An upload of it that can be resumed.")


class ClipConfirmation(Input):
    clip_id: RowId
    string_id: RowId


class Confirmations(Input):
    clips: list[ClipConfirmation] = Field(max_length=MAX_CLIPS)


class ClipChanges(Conditions):
    """Only the fields that are sent change."""

    tower: Name | None = Field(default=None, description="Its string is then proposed afresh.")
    captured_at: PastMoment | None = None
    set_aside: bool | None = Field(
        default=None, description="False also takes back a repeat, and tries a failed clip again."
    )


class ClipPart(Input):
    start_s: Option = None
    end_s: Option = None
    channel: Name | None = None

    def options(self) -> dict[str, str]:
        return OptionsIn(**self.model_dump()).options()


class Cuts(Input):
    parts: list[ClipPart] = Field(
        max_length=MAX_CLIPS, description="None at all joins it up again."
    )


class ManifestRow(Details):
    file: FileName
    line: Name | None = None
    tower: Name | None = None
    string: Name | None = None


class ManifestOut(Output):
    files: int
    unmatched: list[str] = Field(
        description="Files that it lists and the flight does not have yet."
    )
    ignored_columns: list[str]


class TrackOut(Output):
    started_at: datetime | None = Field(description="By the drone's clock, with no time zone.")
    positions: int
    hovers: list[tuple[float, float]]
    warning: str | None = Field(
        description="Given when it has no position, or fits several videos."
    )


class FlightQuery(Paging):
    line_id: RowId | None = None
    crew: Name | None = None
