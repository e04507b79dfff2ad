"""No unit, from the file or from the user, turns a converter's counts into a current."""

import struct

import h5py
import numpy as np
import pytest
import soundfile
from nptdms import ChannelObject, GroupObject, TdmsWriter
from scipy.io import savemat

from ml.errors import InputError, MissingOptionsError
from ml.leakage.waveforms import measure_waveforms
from tests.ml.leakage.recordings import arcing_ma, assert_same, channels, measured, table_text

COUNTS = np.rint(arcing_ma(1) * 1000).astype("<i2")
EXPECTED = measure_waveforms([COUNTS / 1000], 5000)
RECIPROCAL = {"NI_Number_Of_Scales": 1, "NI_Scale[0]_Scale_Type": "Reciprocal"}


def table(heading):
    return lambda path: path.write_text(table_text(COUNTS, 5000, heading, "{:.4f},{}"))


def tdms(properties, of_group=None):
    def write(path):
        channel = ChannelObject("g", "LC", COUNTS, {"unit_string": "mA"} | properties)
        with TdmsWriter(path) as writer:
            writer.write_segment([GroupObject("g", of_group), channel])

    return write


def daqmx(path):
    """Raw DAQmx data with its unit, but with no scale."""

    def text(value):
        return struct.pack("<I", len(value)) + value

    meta = struct.pack("<I", 1) + text(b"/'g'/'LC'")
    meta += struct.pack("<IIIQ8I", 0x1269, 0xFFFFFFFF, 1, len(COUNTS), 1, 3, 0, 0, 0, 0, 1, 2)
    meta += struct.pack("<I", 1) + text(b"unit_string") + struct.pack("<I", 32) + text(b"Amps")
    lead_in = struct.pack("<IIQQ", 0b10001110, 4713, len(meta) + COUNTS.nbytes, len(meta))
    path.write_bytes(b"TDSm" + lead_in + meta + COUNTS.tobytes())


def mat(**beside):
    return lambda path: savemat(str(path), {"rig": {"i": COUNTS * 1.0}} | beside, appendmat=False)


def hdf5(path):
    with h5py.File(path, "w") as file:
        file["current_ma"] = COUNTS
        file["current_ma"].attrs["scale_factor"] = 0.001


WRITERS = {
    "heading": table("time_s,LC (counts)"),
    "name": table("time_s,adcValue"),
    "units row": table("time,LC\ns,LSB"),
    "unscaled TDMS": tdms({"NI_Scaling_Status": "unscaled"}),
    "TDMS whose scale does nothing": tdms({"NI_Scale[0]_Scale_Type": "AdvancedAPI"}),
    "TDMS with a gain": tdms({}, {"Gain": 0.001}),
    "DAQmx": daqmx,
    "MAT with a scale": mat(unit="mA", scale=0.001),
    "MAT in counts": mat(units="ADC counts"),
    "HDF5": hdf5,
    "WAV": lambda path: soundfile.write(path, COUNTS * 1.0, 5000, "FLOAT", format="WAV"),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_counts_need_their_own_scale(tmp_path, writer):
    WRITERS[writer](path := tmp_path / "original")
    with pytest.raises(MissingOptionsError, match="raw counts") as refusal:
        measured(path, unit="mA", rate_hz=5000)
    assert refusal.value.options == ("ma_per_count",)
    assert channels(path)[0].unit not in ("mA", "A")
    found = measured(path, unit="mA", rate_hz=5000, ma_per_count=0.001)
    assert_same(found.measurement, EXPECTED, rtol=1e-4)


@pytest.mark.parametrize("write", [tdms(RECIPROCAL), tdms({}, RECIPROCAL)])
def test_a_tdms_scale_that_cannot_be_applied_is_refused_by_name(tmp_path, write):
    write(path := tmp_path / "original")
    assert channels(path)[0].unit == "counts"
    with pytest.raises(InputError, match="Reciprocal"):
        measured(path, rate_hz=5000, ma_per_count=0.001)


@pytest.mark.parametrize(
    "write",
    [
        tdms({"unit_string": "uA"}),
        tdms({"unit_string": "uA", "NI_Scaling_Status": "scaled"} | RECIPROCAL),
        mat(unit="uA", gain=1),
        table("time_s,raw (uA)"),
        table("time_s,LC"),
    ],
)
def test_whole_microamps_are_not_counts(tmp_path, write):
    write(path := tmp_path / "original")
    assert_same(measured(path, unit="uA", rate_hz=5000).measurement, EXPECTED, rtol=1e-4)


def test_bare_whole_numbers_take_a_scale_or_a_unit_but_not_both(tmp_path):
    table("time_s,LC")(path := tmp_path / "original")
    assert_same(measured(path, ma_per_count=0.001).measurement, EXPECTED, rtol=1e-4)
    with pytest.raises(InputError, match="Clear the one"):
        measured(path, ma_per_count=0.001, unit="mA")


def test_a_setups_scale_for_counts_never_shrinks_a_current(tmp_path):
    (path := tmp_path / "original").write_text(table_text(COUNTS / 1000, heading="time_s,LC"))
    with pytest.raises(MissingOptionsError, match="give the unit"):
        measured(path, ma_per_count=0.001)
