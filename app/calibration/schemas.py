from pydantic import Field

from app.core.fields import Input, Sentence
from ml.measurements.series import MeasurementKind
from ml.models.methods import TrainingMethod


class Training(Input):
    kind: MeasurementKind | None = Field(
        default=None, description="Needed only if the setup has recorded several kinds."
    )
    method: TrainingMethod = Field(
        default=TrainingMethod.DEFAULT,
        description="`sae-dbn` and `ae-dbn` are for UV, and `random-forest` for waveforms.",
    )


class Promotion(Input):
    why: Sentence | None = None
