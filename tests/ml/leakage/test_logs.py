from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from ml.errors import InputError, MissingOptionsError
from ml.leakage import logs
from ml.measurements.series import MeasurementKind, Quality
from tests.ml.leakage.recordings import arcing_ma, channels, measured, table_text

PEAKS_MA = np.random.default_rng(0).lognormal(1, 0.5, 60).round(3)


def write_log(path, written, first=(2027, 3, 14, 23, 30), heading="Time,Peak (mA)"):
    start = datetime(*first, tzinfo=UTC)
    rows = [f"{start + timedelta(minutes=n):{written}},{peak}" for n, peak in enumerate(PEAKS_MA)]
    path.write_text("\n".join([heading, *rows]))
    return path


@pytest.mark.parametrize(
    "written",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S.%f%z",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M:%S",
        "%m/%d/%y %I:%M:%S %p",
        "%d.%m.%Y %H:%M",
        "%d-%b-%Y %H:%M:%S",
        '"%B %d, %Y %H:%M"',
        "%Y%m%d%H%M%S",
        "%Y%m%dT%H%M%S",
        "%H:%M:%S",
        "%s",
        "%s000",
    ],
)
def test_times_are_read_however_they_are_written(tmp_path, written):
    log = measured(write_log(tmp_path / "log", written)).measurement
    assert log.kind is MeasurementKind.PEAK_LOG
    np.testing.assert_array_equal(log.time_s, 60 * np.arange(60))
    np.testing.assert_allclose(log.current_ma, PEAKS_MA, rtol=1e-6)


def test_date_and_time_may_be_two_columns(tmp_path):
    path = write_log(tmp_path / "log", "%d/%m/%Y,%H:%M", heading="Date,Time,Irms (A)")
    log = measured(path).measurement
    assert (log.kind, log.time_s[-1]) == (MeasurementKind.RMS_LOG, 59 * 60)
    assert log.current_ma[0] == pytest.approx(1000 * PEAKS_MA[0])


def test_the_date_order_is_asked_for_only_when_it_matters(tmp_path):
    path = write_log(tmp_path / "log", "%d/%m/%Y %H:%M", first=(2027, 2, 1, 23, 30))
    with pytest.raises(MissingOptionsError) as refusal:
        measured(path)
    assert refusal.value.options == ("date_order",)
    assert measured(path, date_order="dmy").measurement.time_s[-1] == 59 * 60
    assert measured(path, date_order="mdy").measurement.time_s[-1] == 59 * 60 + 30 * 86400
    assert channels(path)[0].samples == 60
    write_log(path, "%d/%m/%Y %H:%M", first=(2027, 2, 1, 10, 30))
    assert measured(path).measurement.time_s[-1] == 59 * 60


def test_an_offset_carries_a_log_over_a_clock_change(tmp_path):
    path = tmp_path / "log"
    path.write_text("time,peak_ma\n2027-10-31T02:59+02:00,1\n2027-10-31T02:00+01:00,2\n")
    assert list(measured(path).measurement.time_s) == [0, 60]


def test_irregular_times_are_kept_and_put_in_order(tmp_path):
    path = tmp_path / "log"
    path.write_text("time_s,rms_ma\n190,4\n131,OVER\n107,0\n100,-9999\n")
    found = measured(path)
    assert found.rate_hz is None
    assert list(found.measurement.time_s) == [0, 7, 31, 90]
    assert list(found.measurement.quality) == [Quality.GAP, Quality.OK, Quality.GAP, Quality.OK]


def test_readings_whose_seconds_a_spreadsheet_dropped_are_spread_over_their_minute(tmp_path):
    path = tmp_path / "log"
    path.write_text(
        "time,peak_ma\n" + "".join(f"3/14/2027 10:{n // 6:02},{n}\n" for n in range(60))
    )
    np.testing.assert_allclose(measured(path).measurement.time_s, 10 * np.arange(60))


def test_only_a_pinned_log_is_saturated():
    def saturated(values):
        log = logs.measure_log(np.arange(len(values)), values, is_rms=False)
        return log.quality == Quality.SATURATED

    np.testing.assert_array_equal(saturated(PEAKS_MA.clip(max=4)), PEAKS_MA >= 4)
    assert not saturated(PEAKS_MA).any()
    assert not saturated(np.tile([0.035, 0.036, 0.036, 0], 50)).any()


def test_a_log_is_bounded_by_rows_not_hours(tmp_path, monkeypatch):
    path = write_log(tmp_path / "log", "%s")
    path.write_text(table_text(PEAKS_MA, rate_hz=1 / 3600))
    assert measured(path, start_s=30 * 3600).measurement.time_s[0] == 30 * 3600
    monkeypatch.setattr(logs, "MAX_LOG_ROWS", 59)
    with pytest.raises(InputError, match="over 59 rows"):
        measured(path)


def test_a_waveform_timed_in_unlabelled_milliseconds_is_not_taken_for_a_log(tmp_path):
    path = tmp_path / "log"
    path.write_text(table_text(arcing_ma(1), rate_hz=5, heading="time,current_ma"))
    with pytest.raises(MissingOptionsError, match="like a waveform"):
        measured(path)
    assert list(measured(path, rate_hz=5000).measurement.quality) == [Quality.OK] * 5


def test_a_log_that_keeps_overloading_is_saturated_not_missing(tmp_path):
    path = tmp_path / "log"
    path.write_text("time_s,peak_ma\n0,4\n1,OL\n2,OVER\n3,9\n4,9.9e37\n")
    log = measured(path).measurement
    assert list(log.quality == Quality.SATURATED) == [False, True, True, False, True]
    assert list(log.current_ma) == [4, 9, 9, 9, 9]


@pytest.mark.parametrize("name", ["Data.csv", "Data.mat"])
def test_the_real_salt_fog_log_keeps_its_dead_rows_as_zeros(samples, name):
    log = measured(samples / "lc-furb-saltfog" / name, channel=4, rate_hz=1, unit="A").measurement
    assert (len(log.time_s), log.time_s[-1]) == (96_816, 96_815)
    assert set(log.quality) == {Quality.OK}
    assert np.flatnonzero(log.current_ma)[-1] == 67_247
