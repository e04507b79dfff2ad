import numpy as np
import pytest

from ml.errors import InputError, MissingOptionsError
from tests.ml.leakage import recordings
from tests.ml.leakage.recordings import arcing_ma, assert_same, measured, table_text


@pytest.fixture
def table(tmp_path):
    def write(heading, row):
        (tmp_path / "table").write_text(table_text(arcing_ma(1), 5000, heading, row))
        return tmp_path / "table"

    return write


def needed(path, **options):
    with pytest.raises(MissingOptionsError) as refusal:
        measured(path, **options)
    assert "--" not in str(refusal.value)
    return refusal.value.options


def test_everything_missing_is_asked_for_at_once(table):
    path = table("", "{1:.4f},{1:.3f}")
    assert needed(path) == ("channel", "rate_hz", "unit")
    assert needed(path, channel=2, unit="V") == ("rate_hz", "shunt_ohms")
    assert needed(path, channel=3, unit="A", rate_hz=5000) == ("channel",)


def test_volts_become_current_across_the_shunt(table):
    expected = measured(table("t,I (mA)", "{},{}")).measurement
    path = table("t,U (mV)", "{},{:.6f}e2")
    assert needed(path) == ("shunt_ohms",)
    assert_same(measured(path, shunt_ohms=100).measurement, expected, rtol=1e-5)


def test_a_wav_file_needs_its_full_scale(tmp_path):
    recordings.write_wav(tmp_path / "wav", arcing_ma())
    assert needed(tmp_path / "wav", unit="mA") == ("full_scale_ma",)


def test_what_the_file_states_outranks_the_options(table):
    found = measured(table("time_s,current_ma", "{},{}"), unit="A", rate_hz=1)
    assert (found.channel, found.unit, found.rate_hz, found.mains_hz) == (
        "current_ma",
        "mA",
        5000,
        50,
    )


@pytest.mark.parametrize("typed", ["2", "south (mA)", "SOUTH"])
def test_a_channel_is_chosen_by_number_or_name(table, typed):
    found = measured(table("time,North (mA),South (mA)", "{},0,{}"), channel=typed)
    assert found.channel == "South (mA)"
    assert np.all(found.measurement.peak_ma > 0.9)


def test_the_only_current_among_other_quantities_needs_no_choosing(table):
    assert measured(table("time,U (kV),I (mA),RH (%)", "{0},{1},{1},90")).channel == "I (mA)"
    assert needed(table("time,CH1,I (mA)", "{0},{1},{1}")) == ("channel",)


def test_a_line_voltage_is_not_measured_as_a_current(table):
    assert needed(table("time,U (kV),I (mA)", "{0},{1},{1}"), channel=1, unit="mA") == ("channel",)
    with pytest.raises(InputError, match="not a leakage current"):
        measured(table("time,U (kV)", "{},{}"), unit="mA")


def test_real_mains_at_400_samples_a_second_is_too_slow(samples):
    with pytest.raises(InputError, match="too slow"):
        measured(samples / "wav-enf-whu" / "001_ref.wav")


def test_real_motor_current_is_found_to_be_at_60_hz(samples):
    found = measured(samples / "mains-itsc" / "Data_ITSC.mat", channel=1, rate_hz=1000, unit="A")
    assert (found.mains_hz, list(found.measurement.quality)) == (60, [0] * 6)
