import subprocess
import sys

import numpy as np
import pytest

from ml.errors import InputError
from ml.grading.assessment import Capture
from ml.grading.grader import assess
from ml.leakage.waveforms import measure_waveforms
from ml.measurements.series import Quality
from ml.reading import files
from ml.reading.options import ReadingOptions
from ml.simulation.current import current_blocks_ma
from tests.ml.leakage import recordings
from tests.ml.leakage.recordings import (
    UNSTATED,
    WRITERS,
    arcing_ma,
    assert_same,
    channels,
    measured,
)

CURRENT_MA = arcing_ma(1)
EXPECTED = measure_waveforms([CURRENT_MA], 5000)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "original"


@pytest.mark.parametrize("write", WRITERS)
def test_every_format_is_told_by_content_and_gives_the_same_measurement(path, write):
    write(path, CURRENT_MA)
    found = measured(path, **UNSTATED)
    assert (found.format, found.rate_hz, found.mains_hz) == (WRITERS[write], 5000, 50)
    assert_same(found.measurement, EXPECTED, rtol=1e-3)
    assert [channel.samples for channel in channels(path)] == [5000]


@pytest.mark.parametrize("esdd_mg_cm2", [0.03, 0.1, 0.3])
def test_the_same_current_at_any_rate_or_mains_frequency_has_the_same_esdd(path, esdd_mg_cm2):
    def esdd(write, cycle_samples, mains_hz):
        # A spectrum cut short or padded is the same current, sampled at another rate.
        samples = round(len(current_ma) * cycle_samples / 100)
        saved_ma = np.fft.irfft(np.fft.rfft(current_ma), samples) * samples / len(current_ma)
        write(path, saved_ma, round(cycle_samples * mains_hz))
        return assess(measured(path, **UNSTATED).measurement, Capture(92)).esdd_mg_cm2

    current_ma = np.concatenate(list(current_blocks_ma(esdd_mg_cm2, 92, 60, seed=3)))
    expected = esdd(recordings.write_tdms, 100, 50)
    assert esdd(recordings.write_npy, 5000 / 60, 60) == pytest.approx(expected, rel=0.05)
    assert esdd(recordings.write_mat73, 128, 60) == pytest.approx(expected, rel=0.05)
    assert esdd(recordings.write_tdms, 400, 50) == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("write", WRITERS)
def test_a_file_cut_short_is_flagged_or_refused(path, write):
    write(path, CURRENT_MA)
    kept = path.read_bytes()[: path.stat().st_size * 2 // 3]
    # Text that ends with a whole line cannot be told from a shorter recording.
    path.write_bytes(kept[: kept.rfind(b"\n") - 2] if kept.isascii() else kept)
    if WRITERS[write] in ("mat", "xlsx", "npz") or write is recordings.write_comtrade_zip:
        with pytest.raises(InputError, match="cut short"):
            measured(path, **UNSTATED)
    else:
        assert list(measured(path, **UNSTATED).measurement.quality) == [0, 0, Quality.TRUNCATED]


def test_damaged_files_never_crash_hang_or_escape_as_a_librarys_own_error(tmp_path, pytestconfig):
    command = [sys.executable, "-m", "tests.ml.fuzzing", tmp_path, "0", "190"]
    run = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert (run.returncode, run.stdout) == (0, ""), run.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\r\n", "empty"),
        (b"time_s,current_ma\n", "no table of numbers"),
        (b"Dear crew,\nwash tower 12 on 3 May.\n", "no table of numbers"),
        (b"%PDF-1.7\n1 0 obj", "PDF"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "picture"),
        (b"line,tower,string\nNorth,12,A\nNorth,13,A\n", "register"),
        (b"#EXTM3U\nother.mp4\n", "playlist"),
        (bytes(range(256)), "not in a format"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        measured(path, **UNSTATED)


@pytest.mark.parametrize("write", [recordings.write_csv, recordings.write_tdms])
def test_a_span_is_timed_from_the_start_of_the_file(path, write):
    write(path, CURRENT_MA)
    found = measured(path, start_s=0.4, end_s=0.8).measurement
    assert list(found.time_s) == [0.4, 0.6]
    np.testing.assert_allclose(found.d6_ma, EXPECTED.d6_ma[2:4], rtol=1e-4)
    with pytest.raises(InputError, match="ends at 1 s"):
        measured(path, start_s=5)


def test_a_span_before_the_cut_is_whole(path):
    recordings.write_tdms(path, CURRENT_MA)
    path.write_bytes(path.read_bytes()[:-100])
    assert list(measured(path, end_s=0.4).measurement.quality) == [0, 0]


def test_a_flat_or_very_short_channel_is_measured(path):
    recordings.write_csv(path, 0 * CURRENT_MA)
    assert list(measured(path).measurement.quality) == [Quality.NO_SIGNAL] * 5
    recordings.write_csv(path, CURRENT_MA[:20])
    assert not measured(path).measurement.time_s.size


def test_over_a_day_is_refused_before_any_of_it_is_measured(path):
    with path.open("wb") as file:
        header = {"descr": "|i1", "fortran_order": False, "shape": (25 * 3600_000,)}
        np.lib.format.write_array_header_1_0(file, header)
        file.truncate(file.tell() + 25 * 3600_000)
    shares = []
    with pytest.raises(InputError, match="over 24 hours"):
        files.measure(path, ReadingOptions.parse({"rate_hz": 1000, "unit": "mA"}), shares.append)
    assert not shares
    assert len(measured(path, rate_hz=1000, unit="mA", start_s=89_000).measurement.time_s) == 5000


def test_progress_reaches_the_end_and_may_stop_the_work(path):
    def stop(share):
        raise TimeoutError(share)

    recordings.write_tdms(path, CURRENT_MA)
    with pytest.raises(TimeoutError, match=r"1\.0"):
        files.measure(path, ReadingOptions(), stop)


def test_the_envelope_shows_peaks_and_gaps_in_their_places(path):
    current_ma = np.zeros(2_000_000)
    current_ma[1_500_000], current_ma[:200_000] = 9, np.nan
    recordings.write_tdms(path, 1000 * current_ma)
    envelope = channels(path)[0].envelope
    assert 256 <= len(envelope) <= 512
    assert envelope.index((0, 9)) / len(envelope) == pytest.approx(0.75, abs=0.01)
    assert envelope.count(None) / len(envelope) == pytest.approx(0.1, abs=0.01)


def test_importing_loads_no_formats_library():
    heavy = {"av", "comtrade", "h5py", "nptdms", "polars", "scipy", "soundfile"}
    script = (
        f"import sys, ml.reading.files, ml.measurements.csv_form; print({heavy} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
