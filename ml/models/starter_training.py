"""Rebuilding the starter models from the simulators."""

from dataclasses import replace

from ml.kinds import RULES
from ml.measurements.series import MeasurementKind
from ml.models.model import Model
from ml.models.training import train
from ml.simulation.campaign import Campaign

STRINGS = 240
UNKNOWN_INSTRUMENT_SD = 0.4
"""In ln ESDD. A starter has never met the user's instrument, so its own error would flatter it."""
LACKS = "It is a starter model, trained on simulated recordings. Swab 12 strings to calibrate."


def train_starter(kind: MeasurementKind, seed: int = 0) -> Model:
    campaign = Campaign(
        kind,
        esdd_range_mg_cm2=(0.015, 0.6),
        humidity_range_pct=(76, RULES[kind].most_humidity_pct),
        clip_s=24,
    )
    model = train(campaign.examples(STRINGS, seed), seed=seed)
    card = replace(
        model.card,
        name=f"starter-{model.card.name}".replace(f"-{model.card.method}", ""),
        starter=True,
        calibrated=False,
        lacks=(LACKS,),
        predictions=(),
    )
    spread = replace(model.spread, below=UNKNOWN_INSTRUMENT_SD, above=UNKNOWN_INSTRUMENT_SD)
    return replace(model, card=card, spread=spread)
