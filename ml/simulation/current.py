"""Leakage current: near a sine when clean, spiked by short arcs, then swollen by long ones."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ml.leakage.waveforms import measure_waveforms
from ml.measurements.series import Floats, LogMeasurement, Quality, WaveformMeasurement
from ml.simulation.surface import (
    SPECIMEN_SCATTER,
    STANDARD,
    Instrument,
    Seed,
    drive,
    specimen_factor,
    wander,
)

RATE_HZ = 5000.0
WAVEFORM_CYCLES = 10
BLOCK_SAMPLES = 50_000

CAPACITIVE_MA = 0.3
RESISTIVE_MA = 0.8
NOISE_MA = 0.01
MAINS_DRIFT_HZ = 0.05
WANDER_SD = 0.2
WANDER_S = 2.0
ARC_SD = 0.4
# The drives at which each kind of arc reaches half of its greatest share of the time.
SHORT_ARC_ONSET, SHORT_ARC_SHARE, SHORT_ARC_GAIN = 2.0, 0.5, 3.0
LONG_ARC_ONSET, LONG_ARC_SHARE, LONG_ARC_GAIN = 5.0, 0.4, 4.0
LONG_ARC_HALF_CYCLES = 20


def current_blocks_ma(
    esdd_mg_cm2: float,
    humidity_pct: float,
    duration_s: float = 60.0,
    *,
    seed: Seed = 0,
    instrument: Instrument = STANDARD,
    scatter: float = SPECIMEN_SCATTER,
    mains_hz: int = 50,
) -> Iterator[Floats]:
    """Samples at 5 kHz, ten seconds at a time."""
    rng = np.random.default_rng(seed)
    level = drive(esdd_mg_cm2, humidity_pct, instrument) * specimen_factor(scatter, rng)
    half_cycle = 2 * rng.random()
    samples = round(duration_s * RATE_HZ)
    for start in range(0, samples, BLOCK_SAMPLES):
        count = min(BLOCK_SAMPLES, samples - start)
        step = 2 * (mains_hz + MAINS_DRIFT_HZ * rng.uniform(-1, 1)) / RATE_HZ
        position = (half_cycle + step * np.arange(count)).astype(np.float32)
        half_cycle = (half_cycle + step * count) % 2
        index = position.astype(np.intp)
        steady_ma, spike_ma = _amplitudes_ma(level, index[-1] + 1, mains_hz, instrument, rng)
        angle = position * np.float32(np.pi)
        voltage = np.sin(angle)
        # A short arc strikes only near the crest of the voltage, hence the high odd power.
        crest = np.square(np.square(np.square(voltage)))
        block_ma = voltage * (steady_ma[index] + spike_ma[index] * crest)
        block_ma += CAPACITIVE_MA * np.cos(angle)
        block_ma += (rng.random(count, np.float32) - 0.5) * (NOISE_MA * 12**0.5)
        yield block_ma * np.float32(instrument.scale)


def _amplitudes_ma(
    level: float, count: int, mains_hz: int, instrument: Instrument, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """For each half cycle, the height of the in-phase sine and of the spike on its crest."""
    spread = instrument.burstiness
    wetness = level * np.exp(spread * WANDER_SD * wander(count, WANDER_S * 2 * mains_hz, rng))
    resistive_ma = RESISTIVE_MA * wetness**instrument.exponent
    spells = np.arange(count) // LONG_ARC_HALF_CYCLES
    long_share = LONG_ARC_SHARE * wetness**3 / (wetness**3 + LONG_ARC_ONSET**3)
    short_share = SHORT_ARC_SHARE * wetness**2 / (wetness**2 + SHORT_ARC_ONSET**2)
    long_arc = rng.random(spells[-1] + 1)[spells] < long_share
    short_arc = ~long_arc & (rng.random(count) < short_share)
    long_gain = LONG_ARC_GAIN * rng.lognormal(0, spread * ARC_SD, spells[-1] + 1)[spells]
    short_gain = SHORT_ARC_GAIN * rng.lognormal(0, spread * ARC_SD, count)
    return (
        (resistive_ma * (1 + long_arc * long_gain)).astype(np.float32),
        (resistive_ma * short_arc * short_gain).astype(np.float32),
    )


def waveform_measurement(
    esdd_mg_cm2: float,
    humidity_pct: float,
    duration_s: float = 60.0,
    *,
    seed: Seed = 0,
    instrument: Instrument = STANDARD,
    scatter: float = SPECIMEN_SCATTER,
    waveforms: int | None = None,
) -> WaveformMeasurement:
    """Simulated samples put through the real wavelet analysis.

    With `waveforms`, only that many are made and spread evenly over the duration, as a monitor
    that wakes now and then would keep them. The cost follows the count, at about 30 µs each.
    """
    sampled_s = duration_s if waveforms is None else waveforms * WAVEFORM_CYCLES / 50
    blocks_ma = current_blocks_ma(
        esdd_mg_cm2, humidity_pct, sampled_s, seed=seed, instrument=instrument, scatter=scatter
    )
    measurement = measure_waveforms(blocks_ma, RATE_HZ, 50)
    return replace(measurement, time_s=measurement.time_s * (duration_s / sampled_s))


def log_measurement(
    esdd_mg_cm2: float,
    humidity_pct: float,
    duration_s: float = 3600.0,
    *,
    seed: Seed = 0,
    instrument: Instrument = STANDARD,
    scatter: float = SPECIMEN_SCATTER,
    interval_s: float = 10.0,
    is_rms: bool = False,
) -> LogMeasurement:
    """A monitor that logs the peak or RMS of ten cycles once every `interval_s`."""
    rows = round(duration_s / interval_s)
    sampled_s = rows * WAVEFORM_CYCLES / 50
    blocks_ma = current_blocks_ma(
        esdd_mg_cm2, humidity_pct, sampled_s, seed=seed, instrument=instrument, scatter=scatter
    )
    waveforms_ma = (block.reshape(-1, round(RATE_HZ * WAVEFORM_CYCLES / 50)) for block in blocks_ma)
    current_ma = np.concatenate(
        [np.sqrt(np.square(w).mean(1)) if is_rms else np.abs(w).max(1) for w in waveforms_ma]
    )
    time_s = np.arange(rows, dtype=np.float64) * interval_s
    return LogMeasurement(time_s, np.full(rows, Quality.OK, np.uint8), current_ma, is_rms)
