"""A swabbing campaign: many simulated strings, each recorded once and labelled."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ml.grading.assessment import Capture
from ml.measurements.series import Measurement, MeasurementKind
from ml.models.examples import Example
from ml.simulation.current import log_measurement, waveform_measurement
from ml.simulation.spot_areas import uv_measurement
from ml.simulation.surface import SPECIMEN_SCATTER, STANDARD, Instrument, Seed

CURRENT_S = 3600.0


@dataclass(frozen=True)
class Campaign:
    kind: MeasurementKind
    instrument: Instrument = STANDARD
    scatter: float = SPECIMEN_SCATTER
    humidity_error_pct: float = 0.0
    swab_error: float = 0.0
    """Like `scatter`, a standard deviation in ln ESDD."""
    esdd_range_mg_cm2: tuple[float, float] = (0.02, 0.4)
    humidity_range_pct: tuple[float, float] = (80.0, 90.0)
    clip_s: float = 20.0
    readings: int = 300
    """Waveforms or log rows, spread over an hour."""

    def examples(self, strings: int, seed: Seed = 0) -> list[Example]:
        """ESDD is spread evenly over its range on a log scale, as chosen swabs would be."""
        rng = np.random.default_rng(seed)
        low, high = np.log(self.esdd_range_mg_cm2)
        shares = (rng.permutation(strings) + rng.random(strings)) / strings
        batch = rng.integers(16**6)
        examples = []
        for at, esdd_mg_cm2 in enumerate(np.exp(low + shares * (high - low)).tolist()):
            humidity_pct = rng.uniform(*self.humidity_range_pct)
            read_pct = min(rng.normal(humidity_pct, self.humidity_error_pct), 100.0)
            swab_mg_cm2 = esdd_mg_cm2 * rng.lognormal(0, self.swab_error)
            measurement = self.record(esdd_mg_cm2, humidity_pct, rng)
            name = f"sim-{batch:06x}-{at + 1}"
            examples.append(Example(measurement, Capture(read_pct), name, swab_mg_cm2))
        return examples

    def record(self, esdd_mg_cm2: float, humidity_pct: float, seed: Seed = 0) -> Measurement:
        instrument, scatter = self.instrument, self.scatter
        simulate: Callable[..., Measurement]
        if self.kind is MeasurementKind.UV:
            simulate = partial(uv_measurement, duration_s=self.clip_s)
        elif self.kind is MeasurementKind.WAVEFORM:
            simulate = partial(waveform_measurement, duration_s=CURRENT_S, waveforms=self.readings)
        else:
            simulate = partial(
                log_measurement,
                duration_s=CURRENT_S,
                interval_s=CURRENT_S / self.readings,
                is_rms=self.kind is MeasurementKind.RMS_LOG,
            )
        return simulate(
            esdd_mg_cm2, humidity_pct, seed=seed, instrument=instrument, scatter=scatter
        )
