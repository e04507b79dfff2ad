"""Small simulated files to upload."""

import io

import numpy as np

from ml.measurements.csv_form import write_csv
from ml.simulation.current import current_blocks_ma
from ml.simulation.spot_areas import uv_measurement


def measurement_csv(measurement):
    write_csv(measurement, file := io.BytesIO())
    return file.getvalue()


def uv_csv(esdd_mg_cm2, humidity_pct=85, duration_s=10, seed=0):
    return measurement_csv(
        uv_measurement(esdd_mg_cm2, humidity_pct, duration_s, seed=seed, scatter=0)
    )


def bare_csv(*columns):
    """No header and no time, so the rate and the unit have to be given."""
    np.savetxt(file := io.BytesIO(), np.column_stack(columns), "%.5f", ",")
    return file.getvalue()


def current_ma(esdd_mg_cm2, humidity_pct=85, duration_s=12, seed=0):
    """At 5 kHz."""
    blocks = current_blocks_ma(esdd_mg_cm2, humidity_pct, duration_s, seed=seed, scatter=0)
    return np.concatenate(list(blocks))


def flashover_log():
    """Peaks that rise for half an hour, and then a dead circuit."""
    rising = np.linspace(2, 40, 1800) * np.random.default_rng(0).lognormal(0, 0.1, 1800)
    peaks = np.concatenate([rising, np.zeros(600)])
    return b"time_s,peak_ma\n" + bare_csv(np.arange(peaks.size), peaks)
