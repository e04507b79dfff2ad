from datetime import date, datetime
from typing import Annotated

from pydantic import BeforeValidator, Field

from app.assets.schemas import StringAddress
from app.core.fields import AnyCase, FileName, Input, Output, PastMoment, RowId, Sentence, Typed
from app.core.paging import Paging
from app.imports.schemas import Imported, ImportOptions
from app.swabs.models import Surface
from ml.grading.grades import Grade
from ml.models.examples import MAX_ESDD_MG_CM2

_SURFACE_SPELLINGS = {
    "both": Surface.WHOLE,
    "all": Surface.WHOLE,
    "total": Surface.WHOLE,
    "upper": Surface.TOP,
    "lower": Surface.BOTTOM,
    "underside": Surface.BOTTOM,
}


def _surface(value: object) -> object:
    return _SURFACE_SPELLINGS.get(value, value) if isinstance(value, str) else value


class SwabIn(Input):
    """Give the ESDD, or the conductivity with its correction or temperature, volume and area."""

    taken_at: PastMoment
    esdd_mg_cm2: Annotated[float, Field(gt=0, le=MAX_ESDD_MG_CM2), Typed] | None = None
    conductivity_us_cm: Annotated[float, Field(gt=0, le=1e6), Typed] | None = None
    blank_us_cm: Annotated[float, Field(ge=0, le=1e6), Typed] | None = Field(
        default=None, description="The clean water's conductivity, at the same temperature."
    )
    corrected_to_25c: bool | None = Field(
        default=None,
        description="Whether the meter has already corrected both readings to 25 °C. "
        "Needed to work out the ESDD, unless the water was at 25 °C.",
    )
    temperature_c: Annotated[float, Field(ge=0, le=100), Typed] | None = Field(
        default=None,
        description="The water's, from 5 to 30. Not needed for a reading corrected to 25 °C. "
        "Give 20 if the meter corrects to 20 °C.",
    )
    # These limits catch litres, square metres and square millimetres.
    volume_ml: Annotated[float, Field(ge=20, le=20_000), Typed] | None = None
    area_cm2: Annotated[float, Field(ge=10, le=30_000), Typed] | None = None
    nsdd_mg_cm2: Annotated[float, Field(ge=0, le=100), Typed] | None = None
    disc: Annotated[int, Field(ge=1, le=200), Typed] | None = Field(
        default=None, description="Counted from the tower end."
    )
    surface: Annotated[Surface, BeforeValidator(_surface), AnyCase] = Surface.WHOLE
    note: Sentence | None = None


class SwabRow(SwabIn, StringAddress):
    before_wash: bool | None = None


class Placing(Input):
    before_wash: bool


class SwabQuery(Paging):
    string_id: RowId | None = None
    line_id: RowId | None = None
    voided: bool | None = None


class SwabFacts(Output):
    id: int
    string_id: int
    taken_at: datetime
    taken_on: date | None = Field(description="Set if only its day is known.")
    esdd_mg_cm2: float
    grade: Grade
    nsdd_mg_cm2: float | None
    disc: int | None
    surface: Surface
    conductivity_us_cm: float | None
    blank_us_cm: float | None
    corrected_to_25c: bool | None
    temperature_c: float | None
    volume_ml: float | None
    area_cm2: float | None
    note: str | None
    created_at: datetime
    created_by: str
    voided_at: datetime | None
    void_reason: str | None


class SwabOut(SwabFacts):
    line: str
    tower: str
    string: str
    recording_ids: list[int] = Field(description="The recordings that it pairs with now.")
    unpaired_because: str | None
    precedes_wash: bool | None = Field(
        description="For a swab known only by its day, if the string was washed on that day."
    )


class SwabImportQuery(ImportOptions):
    filename: FileName = "swabs"
    corrected_to_25c: bool | None = Field(
        default=None, description="The answer for rows that do not give their own."
    )
    replace: bool | None = Field(
        default=None,
        description="Whether a new value for a disc and day that has a swab replaces it, or adds "
        "to it. Needed only if the file has such a value.",
    )
    before_wash: bool | None = Field(
        default=None,
        description="Whether swabs with no time came before that day's wash. Needed only if "
        "there was one, and its work order did not ask for a swab.",
    )


class SwabImportSummary(Imported):
    swabs_added: int
    swabs_replaced: int
    already_known: int
    not_paired_with_a_recording: int | None = Field(description="Null in a preview.")
