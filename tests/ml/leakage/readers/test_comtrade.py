import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.errors import InputError
from ml.leakage.readers.comtrade_header import read_header
from ml.measurements.series import Quality
from tests.ml.leakage.recordings import arcing_ma, assert_same, channels, comtrade_parts, measured

CURRENT_MA = arcing_ma(1)
CFG, DAT = comtrade_parts(CURRENT_MA, kind="ASCII")
MARKERS = (b"--- file type: CFG ---\n", b"--- file type: DAT ASCII ---\n")


@pytest.fixture
def record(tmp_path):
    def write(cfg=CFG, dat=DAT, markers=MARKERS):
        (tmp_path / "original").write_bytes(markers[0] + cfg + markers[1] + dat)
        return tmp_path / "original"

    return write


def edited(old, new):
    assert old in CFG
    return CFG.replace(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"00:00:00.000000", b"00:00:00"),
        (b"01/01/2027,00:00:00.000000", b"31/31/27,25:61"),
        (b"01/01/2027,00:00:00.000000", b""),
        (b"01/01/2027,00:00:00.000000", b"20270101,000000"),
        (b"0.00005,0,0,-32767,32767,10,1,S", b"0.0005,0,0,-32767,32767,,,P"),
        (b"0.00005,0,0,-32767,32767,10,1,S", b"5D-4,,,,,,,"),
        (b"0.00005,0,0,-32767,32767,10,1,S", b"0.0005,0,0,-32767,32767"),
        (b"1,LC,", b"A1," + "泄漏电流 亅".encode("gbk") + b","),
        (b"1,LC,", b"1,Tower 12, phase A,"),
        (b"rig,logger,1999", b"North, yard,rig,2019"),
        (b"1,trip,,,0\n50", b"x,trip,?\n50 Hz"),
        (b"1,trip,,,0\n50", b"1,trip,0\n"),
        (b"ASCII\n1\n", b"ascii\n\nUTC\n"),
        (b"\n", b",\r\n"),
    ],
)
def test_a_field_that_grading_does_not_use_changes_nothing(record, old, new):
    expected = measured(record()).measurement
    assert_same(measured(record(edited(old, new))).measurement, expected, 1e-5)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"10,1,S", b",,S", "gives no ratio"),
        (b"0.00005", b"", "raw counts"),
        (b"0.00005", b"1,5", "out of place"),
        (b"1\n5000,5000", b"2\n5000,5000", "as many sample rates"),
        (b"1\n5000,5000", b"2\n5000,3000\n1000,2000", "out of order"),
        (b"ASCII", b"", "ASCII or binary"),
    ],
)
def test_a_field_that_grading_needs_is_not_guessed(record, old, new, cause):
    with pytest.raises(InputError, match=cause):
        measured(record(edited(old, new)), unit="mA")


@pytest.mark.parametrize(
    "markers",
    [
        (b"--- file type  CFG ---\n", b"\n-- file type  INF ---\n\n-- file type  DAT ---\n"),
        (b"\xef\xbb\xbf---File Type: cfg---\r\n", b"FILE TYPE = DAT\r\n"),
        (b"--- file type: HDR ---\nFog test\n" + MARKERS[0], MARKERS[1]),
        (b"", MARKERS[1]),
        (MARKERS[0], b"--- file type: HDR ---\nFile type: DAT\n1,2,3,0\nNotes" + MARKERS[1]),
    ],
)
def test_loosely_marked_sections_are_still_comtrade(record, markers):
    expected = measured(record()).measurement
    assert_same(measured(record(markers=markers), unit="mA").measurement, expected)


def test_the_data_is_never_read_without_its_header(record, tmp_path):
    for cfg, markers in [(b"", (b"", b"")), (CFG, (b"", b"")), (CFG, (MARKERS[0], b"DATA\n"))]:
        with pytest.raises(InputError, match="COMTRADE"):
            measured(record(cfg, markers=markers), unit="mA", rate_hz=5000, channel=2)
    (tmp_path / "r.cfg").write_bytes(CFG.decode().encode("utf-16"))
    (tmp_path / "r.dat").write_bytes(DAT)
    for name in ("r.cfg", "r.dat"):
        assert_same(measured(tmp_path / name).measurement, measured(record()).measurement)


@pytest.mark.parametrize("code", [b"999999", b"99999", b""])
@pytest.mark.parametrize("edition", [b"", b",1999", b",2013"])
def test_each_editions_missing_value_is_a_gap(record, edition, code):
    rows = DAT.splitlines(keepends=True)
    rows[1500] = b"1501,300000," + code + b",0\n"
    path = record(edited(b",1999", edition), b"".join(rows))
    assert list(measured(path).measurement.quality) == [0, Quality.GAP, 0, 0, 0]
    assert channels(path)[0].samples == 4999


def test_samples_counted_from_zero_are_not_cut_short(record):
    rows = (b"%d,%s\n" % (n, row.partition(b",")[2]) for n, row in enumerate(DAT.splitlines()))
    assert not measured(record(dat=b"".join(rows))).measurement.quality.any()


@given(st.integers(0, len(CFG)), st.integers(0, 9), st.text(",.\n-0159AeD", max_size=6))
def test_a_damaged_header_is_read_or_refused(at, lost, noise):
    try:
        header = read_header(CFG[:at] + noise.encode() + CFG[at + lost :])
    except InputError:
        return
    assert header.samples >= 0
    assert header.rates is None or np.isfinite(header.rates.time_s(header.samples))
