from pydantic import Field

from app.core.fields import Input, Sentence
from ml.measurements.series import MeasurementKind


class Training(Input):
    kind: MeasurementKind | None = Field(
        default=None, description="Needed only if the setup has recorded several kinds."
    )


class Promotion(Input):
    why: Sentence | None = None
