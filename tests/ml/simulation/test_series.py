import numpy as np
import pytest

from ml.leakage.waveforms import measure_with_mains
from ml.simulation.current import current_blocks_ma, log_measurement, waveform_measurement
from ml.simulation.spot_areas import spot_areas_px
from ml.simulation.surface import Instrument


def peaks_ma(*conditions, **options):
    return waveform_measurement(*conditions, 20, **options).peak_ma


@pytest.mark.parametrize("readings", [spot_areas_px, peaks_ma])
def test_activity_rises_with_salt_humidity_and_scale_and_repeats_by_seed(readings):
    usual = readings(0.1, 85)
    assert readings(0.05, 85).mean() < usual.mean() < readings(0.1, 90).mean()
    assert readings(0.3, 60).mean() < usual.mean() / 4
    assert readings(0.1, 85, instrument=Instrument(scale=3)) == pytest.approx(3 * usual, rel=0.02)
    assert np.array_equal(usual, readings(0.1, 85))


@pytest.mark.parametrize("readings", [spot_areas_px, peaks_ma])
def test_specimens_differ_so_that_grades_overlap(readings):
    cleaner, dirtier = ([readings(e, 85, seed=s).mean() for s in range(20)] for e in (0.09, 0.11))
    assert max(cleaner) > min(dirtier)


def test_distortion_rises_with_short_arcs_and_falls_again_with_long_ones():
    clean, short, long = (
        waveform_measurement(esdd, 90, scatter=0).distortion_ratio_pct
        for esdd in (0.005, 0.12, 0.6)
    )
    assert np.median(short) > 1.2 * np.median(clean)
    assert np.quantile(long, 0.2) < np.quantile(short, 0.2)


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_blocks_join_without_a_jump_in_phase(mains_hz):
    blocks = list(current_blocks_ma(0.0, 85, 25, mains_hz=mains_hz))
    assert [block.size for block in blocks] == [50_000, 50_000, 25_000]
    assert np.abs(np.diff(np.concatenate(blocks))).max() < 0.06
    assert measure_with_mains(blocks, 5000)[1] == mains_hz


def test_a_clean_logs_peak_is_about_root_two_times_its_rms():
    peak, rms = (log_measurement(0.0, 85, 600, is_rms=is_rms) for is_rms in (False, True))
    assert peak.time_s.tolist() == list(range(0, 600, 10))
    assert peak.current_ma / rms.current_ma == pytest.approx(2**0.5, rel=0.08)
