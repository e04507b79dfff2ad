import numpy as np
import pytest

from ml.grading.assessment import Capture, HazardKind, Reason
from ml.grading.grader import assess
from ml.leakage.logs import measure_log
from ml.leakage.waveforms import measure_waveforms
from ml.measurements.series import Quality
from ml.reading import files
from ml.reading.options import ReadingOptions
from ml.simulation.current import current_blocks_ma, log_measurement

HUMID = Capture(85)
CURRENT_MA = np.concatenate(list(current_blocks_ma(0.12, 85, 60)))
LOG = log_measurement(0.15, 85, 3600, interval_s=2)


def blanked_above(values, share):
    return np.where(np.abs(values) > np.quantile(np.abs(values), 1 - share), np.nan, values)


def blanked_at_random(values, share, seed):
    return np.where(np.random.default_rng(seed).random(values.size) < share, np.nan, values)


@pytest.mark.parametrize("share", [0.0005, 0.005, 0.05, 0.5])
def test_a_waveform_whose_peaks_are_blank_is_clipped(share):
    result = assess(measure_waveforms([blanked_above(CURRENT_MA, share)], 5000), HUMID)
    assert (result.reason, result.hazard) == (Reason.SATURATED, HazardKind.HEAVY_ACTIVITY)


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_so_is_a_steady_one_and_one_whose_arcs_last_a_single_sample(mains_hz):
    steady_ma = np.sin(2 * np.pi * (mains_hz + 0.02) * np.arange(100_000) / 5000)
    arcs = (steady_ma > 0.9995) & (np.random.default_rng(0).random(steady_ma.size) < 0.1)
    for samples_ma in (blanked_above(steady_ma, 0.3), np.where(arcs, np.nan, steady_ma)):
        assert assess(measure_waveforms([samples_ma], 5000), HUMID).reason is Reason.SATURATED


@pytest.mark.parametrize("blank", ["", "NaN"])
def test_a_file_with_blank_peaks_gets_no_grade(tmp_path, blank):
    cells = (blank if np.isnan(ma) else f"{ma:.4f}" for ma in blanked_above(CURRENT_MA, 0.005))
    rows = "".join(f"{at / 5000:.4f},{cell}\n" for at, cell in enumerate(cells))
    (path := tmp_path / "logger.csv").write_text(f"time_s,current_ma\n{rows}")
    measured = files.measure(path, ReadingOptions(), lambda share: None)
    assert assess(measured.measurement, HUMID).reason is Reason.SATURATED


@pytest.mark.parametrize("share", [0.03, 0.1, 0.4])
def test_a_log_whose_peaks_are_blank_is_clipped(share):
    log = measure_log(LOG.time_s, blanked_above(LOG.current_ma, share), is_rms=False)
    assert assess(log, HUMID).reason is Reason.SATURATED


@pytest.mark.parametrize("esdd", [0.02, 0.06, 0.12, 0.3])
def test_a_log_blank_in_many_places_gets_no_grade_even_if_the_cause_does_not_show(esdd):
    whole = log_measurement(esdd, 85, 3600)
    log = measure_log(whole.time_s, blanked_above(whole.current_ma, 0.03), is_rms=False)
    assert assess(log, HUMID).reason in (Reason.SATURATED, Reason.OBSCURED)


@pytest.mark.parametrize("seed", range(5))
def test_readings_lost_at_random_stay_gaps(seed):
    for share in (0.00002, 0.0005, 0.01):
        rows = measure_waveforms([blanked_at_random(CURRENT_MA, share, seed)], 5000)
        assert Quality.SATURATED not in rows.quality
        assert np.isnan(rows.peak_ma[rows.quality == Quality.GAP]).all()
        log = measure_log(LOG.time_s, blanked_at_random(LOG.current_ma, 20 * share, seed), False)
        assert Quality.SATURATED not in log.quality
