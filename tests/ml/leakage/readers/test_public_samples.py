"""`inspect` beside an independent reading of files that other people's instruments wrote."""

import comtrade
import numpy as np
import pandas as pd
import pytest
from nptdms import TdmsFile
from scipy.io import loadmat, wavfile

from ml.errors import InputError
from tests.ml.leakage.recordings import channels

# Lines above the data, the channels' columns, the first one's unit, and the rate.
TABLES = {
    "lc-furb-saltfog/Data.csv": (0, range(6), None, None),
    "lvm-ladisk/long_single_header_multi_ch.lvm": (22, [1, 2, 3], "g", 1024),
    "lvm-ladisk/multi_time_column.lvm": (23, [1, 3], "V", 51_200),
    "lvm-ladisk/no_decimal_separator.lvm": (22, [1, 3, 5], "g", 4000),
    "lvm-ladisk/short.lvm": (23, [1, 2], "Newtons", 25_600),
    "lvm-ladisk/with_comments.lvm": (23, [1, 2, 3], "MPa", None),
    "lvm-ladisk/with_empty_fields.lvm": (23, [1, 2, 7], None, 1000),
    "scope-keysight/scope_0.csv": (2, [1, 2], "V", 1e6),
    "scope-pico/PicoScopeData.txt": (3, [1, 2], "V", 1000 / 2.62144),
    "scope-pico/Wellenform.csv": (3, [1], "V", 1000 / 0.00128),
    "scope-rigol-rs/DS1052E.csv": (16, [1, 2], "V", 5e8),
    "scope-rigol-rs/DS1054Z-A.csv": (2, [1, 2, 3, 4], "V", 2e9),
    "scope-rigol-rs/DS1102D-A.csv": (1, [1, 2], "V", 1023 / 0.01024),
    "scope-rigol-rs/DS1102E-B.csv": (2, [1], "V", 5e7),
    "scope-rigol-rs/rs_rtp_01.Wfm.csv": (0, [0], None, None),
    "scope-rigol-rs/rs_rtp_02.Wfm.csv": (0, [0, 1], None, None),
    "scope-tek-mso/tek0000.csv": (21, [1, 2], "V", 2.5e7),
}


def assert_agree(found, expected):
    assert len({channel.name for channel in found}) == len(expected) > 0
    for channel, values in zip(found, map(np.asarray, expected), strict=True):
        finite = values[np.isfinite(values)]
        assert channel.samples == len(finite)
        assert (channel.min, channel.max) == pytest.approx((finite.min(), finite.max()), rel=1e-6)


@pytest.mark.parametrize("name", TABLES)
def test_tables(samples, name):
    skipped, columns, unit, rate_hz = TABLES[name]
    table = pd.read_csv(
        samples / name,
        sep="," if name.endswith(".csv") else "\t",
        decimal="," if "short" in name else ".",
        header=None,
        skiprows=skipped,
        encoding="latin-1",
    )
    found = channels(samples / name)
    assert_agree(found, [table[column] for column in columns])
    assert (found[0].unit, found[0].sample_rate_hz) == (
        unit,
        rate_hz and pytest.approx(rate_hz, rel=1e-4),
    )


def test_tdms(samples):
    paths = list(samples.glob("tdms-*/*.tdms"))
    assert len(paths) == 7
    for path in paths:
        every = [channel for group in TdmsFile.read(path).groups() for channel in group.channels()]
        numeric = [c for c in every if len(c) and c.dtype.kind in "iuf" and c.name != "Time"]
        assert_agree(channels(path), [channel[:] for channel in numeric])


def test_comtrade(samples):
    paths = list(samples.glob("comtrade-*/*.cf[gf]"))
    assert len(paths) == 7
    for path in paths:
        record = comtrade.load(str(path), encoding="latin-1", ignore_warnings=True)
        found = channels(path)
        assert_agree(found, record.analog)
        rate_hz = (len(record.time) - 1) / (record.time[-1] - record.time[0])
        assert found[0].sample_rate_hz == pytest.approx(rate_hz, rel=1e-3)


def test_wav(samples):
    for name in ("001_ref.wav", "002_ref.wav"):
        rate_hz, counts = wavfile.read(samples / "wav-enf-whu" / name)
        found = channels(samples / "wav-enf-whu" / name)
        assert_agree(found, [counts / 2**15])
        assert (found[0].unit, found[0].sample_rate_hz) == (None, rate_hz)


def test_mat(samples):
    log = samples / "lc-furb-saltfog" / "Data.mat"
    assert_agree(channels(log), [loadmat(log)[f"Y{n}"] for n in range(1, 7)])
    motor = samples / "mains-itsc" / "Data_ITSC.mat"
    faults = loadmat(motor, simplify_cells=True)["itsc"].values()
    assert_agree(
        channels(motor), [phase for runs in faults for run in runs.values() for phase in run.T]
    )


@pytest.mark.parametrize(
    ("pattern", "what"),
    [
        ("*.jpg", "picture"),
        ("*.srt", "telemetry"),
        ("*register.csv", "register"),
        ("*.geojson", "JSON"),
    ],
)
def test_other_files_are_refused_for_what_they_are(samples, pattern, what):
    with pytest.raises(InputError, match=what):
        channels(min(samples.glob(f"*/{pattern}")))
