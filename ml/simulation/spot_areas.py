"""The discharge area in each frame of a UV clip."""

import numpy as np

from ml.measurements.series import Floats, Quality, UvMeasurement
from ml.simulation.surface import (
    SPECIMEN_SCATTER,
    STANDARD,
    Instrument,
    Seed,
    drive,
    specimen_factor,
    wander,
)
from ml.uv.samples import FRAME_HEIGHT_PX, FRAME_RATE_HZ, FRAME_WIDTH_PX

CORONA_AREA_PX = 400.0
AREA_EXPONENT = 1.2
IGNITION_RATE = 4.0
FLICKER_SD = 0.35
WANDER_SD = 0.15
WANDER_S = 0.6
BURST_SHARE = 0.08
BURST_GAIN = 1.5
SATURATION_SHARE = 0.25


def spot_areas_px(
    esdd_mg_cm2: float,
    humidity_pct: float,
    duration_s: float = 10.0,
    *,
    seed: Seed = 0,
    instrument: Instrument = STANDARD,
    scatter: float = SPECIMEN_SCATTER,
) -> Floats:
    """Whole pixels per frame, at 25 frames a second in a 720×576 picture.

    Corona at the pin flickers, and goes out more often on a cleaner disc. Dry-band arcs add bursts.
    """
    rng = np.random.default_rng(seed)
    level = drive(esdd_mg_cm2, humidity_pct, instrument) * specimen_factor(scatter, rng)
    frames = round(duration_s * FRAME_RATE_HZ)
    spread = FLICKER_SD * rng.standard_normal(frames)
    spread += WANDER_SD * wander(frames, WANDER_S * FRAME_RATE_HZ, rng)
    lit = rng.random(frames) < -np.expm1(-IGNITION_RATE * level)
    bursting = rng.random(frames) < BURST_SHARE * level / (1 + level)
    bursts = 1 + bursting * rng.exponential(BURST_GAIN * instrument.burstiness, frames)
    corona_px = instrument.scale * CORONA_AREA_PX * level ** (AREA_EXPONENT * instrument.exponent)
    areas_px = corona_px * lit * bursts * np.exp(instrument.burstiness * spread)
    ceiling_px = SATURATION_SHARE * FRAME_WIDTH_PX * FRAME_HEIGHT_PX
    capped_px: Floats = np.minimum(np.round(areas_px), ceiling_px).astype(np.float32)
    return capped_px


def uv_measurement(
    esdd_mg_cm2: float,
    humidity_pct: float,
    duration_s: float = 10.0,
    *,
    seed: Seed = 0,
    instrument: Instrument = STANDARD,
    scatter: float = SPECIMEN_SCATTER,
) -> UvMeasurement:
    """What measuring such a clip would give, without drawing it."""
    areas_px = spot_areas_px(
        esdd_mg_cm2, humidity_pct, duration_s, seed=seed, instrument=instrument, scatter=scatter
    )
    burnt_out = areas_px >= SATURATION_SHARE * FRAME_WIDTH_PX * FRAME_HEIGHT_PX
    quality = np.where(burnt_out, Quality.SATURATED, Quality.OK).astype(np.uint8)
    time_s = np.arange(areas_px.size, dtype=np.float64) / FRAME_RATE_HZ
    return UvMeasurement(time_s, quality, areas_px, FRAME_WIDTH_PX, FRAME_HEIGHT_PX)
