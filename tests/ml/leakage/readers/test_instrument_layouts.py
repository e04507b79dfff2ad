"""What the public samples show, on files written here so that it is checked in every checkout."""

import numpy as np
import pytest
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from ml.errors import InputError
from ml.measurements.series import Quality
from ml.uv.formats import is_video
from tests.ml.leakage import recordings
from tests.ml.leakage.recordings import WRITERS, arcing_ma, channels, measured, table_text

VALUES = np.sin(np.arange(200)).round(4)
LVM = "LabVIEW Measurement\t\nSeparator\tTab\n***End_of_Header***\t\n\t\n{}\n***End_of_Header***\n"

# The lines above the data, a row (time, value), the number of channels and the first one's unit.
LAYOUTS = {
    "LabVIEW, a time for each channel": (
        LVM.format("Channels\t2\nY_Unit_Label\tVolts\t\tg") + "X_Value\tU\tX_Value\tShake\tComment",
        "{0:.6f}\t{1}\t{0:.6f}\t{1}",
        2,
        "V",
    ),
    "LabVIEW, with comments": (
        LVM.format("Channels\t2\nY_Unit_Label\tMPa\t°C") + "X_Value\tPressão\tT\tComment",
        "{0:.6f}\t{1}\t{1}\tLINK DOWN",
        2,
        "MPa",
    ),
    "LabVIEW, with empty channels": (
        LVM.format("Channels\t4") + "X_Value\tAi0\tUntitled\tUntitled 1\tAi1\tComment",
        "{0:.6f}\t{1}\t\t\t{1}",
        2,
        None,
    ),
    "units in brackets, then a blank line": ("Zeit\tKanal A\n(s)\t(V)\n", "{:.6f}\t{}", 1, "V"),
    "quoted settings, and one name twice": (
        '"Number of Data points =",200,\n"Inverted = ","NO","NO"\n'
        '"Time (s)","Voltage (V)","Voltage (V)"',
        "{0:.3E},{1},{1}",
        2,
        "V",
    ),
    "a unit among the settings": (
        "Model,X1\n\nVertical Units,V,\nVertical Scale,0.05,\n,,\nLabel,,\nTIME,CH1,CH2",
        "{0:.4e},{1},{1}",
        2,
        "V",
    ),
}


def assert_holds_the_values(found, count):
    assert len({channel.name for channel in found}) == count
    for channel in found:
        assert channel.samples == len(VALUES)
        assert (channel.min, channel.max) == pytest.approx((VALUES.min(), VALUES.max()), abs=1e-3)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "recording"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_instruments_table_gives_its_channels_unit_and_rate(path, layout):
    heading, row, count, unit = LAYOUTS[layout]
    path.write_text(table_text(VALUES, 1000, heading, row), "latin-1")
    assert_holds_the_values(found := channels(path), count)
    assert (found[0].unit, found[0].sample_rate_hz) == (unit, pytest.approx(1000))


def test_text_time_and_empty_tdms_channels_are_left_out(path):
    series = {"Time": np.arange(200.0), "Note": ["wet"], "Spare": np.empty(0), "LC": VALUES}
    with TdmsWriter(path) as writer:
        writer.write_segment([ChannelObject("log", *each) for each in series.items()])
    assert_holds_the_values(channels(path), 1)


def test_a_comtrade_header_may_be_in_a_legacy_code_page(path):
    recordings.write_cff(path, VALUES * 10)
    path.write_bytes(path.read_bytes().replace(b"rig,", "Estação,".encode("latin-1")))
    assert_holds_the_values(channels(path), 1)


def test_a_wav_file_is_shown_from_minus_one_to_one_and_a_slow_one_is_not_measured(path):
    recordings.write_wav(path, VALUES * 20 * 0.9999, 400)
    assert_holds_the_values(found := channels(path), 1)
    assert (found[0].unit, found[0].sample_rate_hz) == (None, 400)
    with pytest.raises(InputError, match="too slow"):
        measured(path)


def test_60_hz_is_recognised_at_only_1000_samples_a_second(path):
    path.write_text(table_text(arcing_ma(1, 1000, mains_hz=60), 1000))
    found = measured(path)
    assert (found.mains_hz, list(found.measurement.quality)) == (60, [Quality.OK] * 6)


@pytest.mark.parametrize("form", ["csv", "mat"])
def test_a_bare_log_keeps_its_dead_rows_as_zeros(path, form):
    live_a = np.linspace(0.03, 0.2, 500)
    tripped_a = np.where(np.arange(500) < 300, live_a, 0)
    with path.open("wb") as file:
        if form == "csv":
            np.savetxt(file, np.column_stack([live_a[::-1], tripped_a]), "%.3f", ",")
        else:
            savemat(file, {"Y1": live_a[::-1], "Y2": tripped_a}, oned_as="column")
    log = measured(path, channel=2, rate_hz=1, unit="A").measurement
    assert (len(log.time_s), log.time_s[-1], set(log.quality)) == (500, 499, {Quality.OK})
    assert np.flatnonzero(log.current_ma)[-1] == 299


@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("1\n00:00:00,000 --> 00:00:01,000\nGPS(10.5,45.2,17)\n", "telemetry"),
        ('{\n "type": "FeatureCollection",\n "features": []\n}', "JSON"),
    ],
)
def test_a_flights_other_files_are_refused_for_what_they_are(path, text, what):
    path.write_text(text)
    with pytest.raises(InputError, match=what):
        channels(path)


@pytest.mark.parametrize("write", WRITERS)
def test_no_current_file_is_taken_for_a_video(path, write):
    write(path, VALUES)
    assert not is_video(path.read_bytes()[:4096])
