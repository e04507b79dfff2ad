"""What both simulators share: how wet salt drives discharge, and how instruments differ."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Seed = int | np.random.Generator

REFERENCE_ESDD_MG_CM2 = 0.1
REFERENCE_HUMIDITY_PCT = 85.0
# Salt takes up little water below about 75%, so the layer stops conducting around here.
WETTING_MIDPOINT_PCT = 72.0
WETTING_WIDTH_PCT = 1.5
SPECIMEN_SCATTER = 0.1


@dataclass(frozen=True)
class Instrument:
    """A camera or current sensor on one type of string. The defaults made the starter models."""

    scale: float = 1.0
    """Multiplies every reading."""
    exponent: float = 1.0
    """Multiplies the power by which readings grow with the drive."""
    humidity_slope: float = 0.08
    """Rise in ln drive per point of humidity, at 85%."""
    humidity_curve: float = 0.0
    """Rise in ln drive per squared point away from 85%."""
    burstiness: float = 1.0
    """Multiplies the spread of readings from moment to moment."""


STANDARD = Instrument()


def drive(esdd_mg_cm2: float, humidity_pct: float, instrument: Instrument = STANDARD) -> float:
    """The layer's conductance, as a multiple of that at 0.1 mg/cm² and 85% humidity."""
    above_pct = humidity_pct - REFERENCE_HUMIDITY_PCT
    response = instrument.humidity_slope * above_pct + instrument.humidity_curve * above_pct**2
    wetted = 1 / (1 + math.exp((WETTING_MIDPOINT_PCT - humidity_pct) / WETTING_WIDTH_PCT))
    return esdd_mg_cm2 / REFERENCE_ESDD_MG_CM2 * math.exp(response) * wetted


def specimen_factor(scatter: float, rng: np.random.Generator) -> float:
    """How much more one string discharges than another that has the same ESDD."""
    return math.exp(scatter * rng.standard_normal())


def wander(count: int, memory_rows: float, rng: np.random.Generator) -> NDArray[np.float64]:
    """Slow noise of unit variance: dry bands forming and wetting again."""
    position = np.arange(count) / max(memory_rows, 1.0) + rng.random()
    knot, share = position.astype(int), position % 1
    knots = rng.standard_normal(int(count / max(memory_rows, 1.0)) + 3)
    return np.asarray(np.sqrt(1 - share) * knots[knot] + np.sqrt(share) * knots[knot + 1])
