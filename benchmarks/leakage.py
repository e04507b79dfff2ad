"""Times leakage-current grading beside its baselines, on inputs made afresh.

    python -m benchmarks.leakage [--hours 5]

It needs about 2 GB of scratch space.
"""

import argparse
import pickle
import timeit
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import polars as pl
import pywt
import soundfile
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat
from sklearn.ensemble import RandomForestClassifier

from benchmarks.processes import Cost, creepage, python
from benchmarks.table import Row, faster, print_markdown, within
from ml.leakage.parameters import waveform_parameters

MAX_MB = 300
PLAIN_SCRIPT = """
import pickle, sys
import numpy as np, pywt
{read}
rows = []
for start in range(0, len(current) - 999, 1000):
    waveform = current[start : start + 1000]
    waveform = waveform - waveform.mean()
    _, _, d6, d5, d4, d3, _, _ = pywt.wavedec(waveform, "db4", level=7)
    d3, d4, d5, d6 = d3.std(), d4.std(), d5.std(), d6.std()
    magnitude = np.abs(waveform)
    rows.append((magnitude.max(), magnitude.mean(), d5, d6, 100 * (d3 + d4 + d5) / d6))
features = []
for column, bins in zip(np.array(rows).T, (5, 6, 4, 6, 7)):
    features += [column.min(), column.max(), column.mean(), (column > column.mean()).mean()]
    features += list(np.histogram(column, bins)[0] / len(column))
print(pickle.load(sys.stdin.buffer).predict([features]))
"""
READ = {
    "tdms": "import nptdms; current = nptdms.TdmsFile.read(sys.argv[1])['log']['LC'][:]",
    "csv": "import pandas; current = pandas.read_csv(sys.argv[1])['current_ma'].to_numpy()",
    "npy": "import numpy; numpy.load(sys.argv[1])",
    "wav": "import soundfile; soundfile.read(sys.argv[1], dtype='int16')",
    "mat": "import scipy.io; scipy.io.loadmat(sys.argv[1])",
    "mat73": "import h5py; h5py.File(sys.argv[1])['current_ma'][:]",
    "cff": "import numpy; numpy.fromfile(sys.argv[1], 'u1')",
}


def minutes_ma(hours: float, rate_hz: int = 5000, mains_hz: int = 50) -> Iterator[np.ndarray]:
    """Mains current with noise and bursts of arcing, a minute at a time."""
    random = np.random.default_rng(1)
    wave = np.sin(2 * np.pi * mains_hz * np.arange(60 * rate_hz) / rate_hz + 0.4).astype("f4")
    arc = wave**5
    for _ in range(round(hours * 60)):
        bursts = np.repeat(random.exponential(6, 600) * (random.random(600) < 0.2), rate_hz // 10)
        noise = random.standard_normal(len(wave), "f4")
        yield wave + bursts.astype("f4") * arc + 0.02 * noise


def write_tdms(path: Path, hours: float, rate_hz: int = 5000, mains_hz: int = 50) -> None:
    properties = {"wf_increment": 1 / rate_hz, "unit_string": "mA"}
    with TdmsWriter(path) as writer:
        for minute in minutes_ma(hours, rate_hz, mains_hz):
            writer.write_segment([ChannelObject("log", "LC", minute, properties)])


def write_csv(path: Path, hours: float) -> None:
    with path.open("wb") as file:
        for number, minute in enumerate(minutes_ma(hours)):
            time_s = number * 60 + np.arange(len(minute)) / 5000
            table = pl.DataFrame({"time_s": time_s, "current_ma": minute})
            table.write_csv(file, include_header=not number, float_precision=4)


def write_npy(path: Path, hours: float) -> None:
    with path.open("wb") as file:
        np.save(file, np.concatenate(list(minutes_ma(hours))))


def write_wav(path: Path, hours: float) -> None:
    with soundfile.SoundFile(path, "w", 5000, 1, "PCM_16", format="WAV") as sound:
        for minute in minutes_ma(hours):
            sound.write(minute / 100)


def write_mat(path: Path, hours: float) -> None:
    with path.open("wb") as file:
        savemat(file, {"current_ma": np.concatenate(list(minutes_ma(hours)))})


def write_mat73(path: Path, hours: float) -> None:
    with h5py.File(path, "w") as file:
        file["current_ma"] = np.concatenate(list(minutes_ma(hours)))[None]


def write_cff(path: Path, hours: float) -> None:
    start = "01/01/2027,00:00:00.000000"
    header = (
        "--- file type: CFG ---\nrig,logger,1999\n1,1A,0D\n1,LC,,,mA,0.003,0,0,-32767,32767,1,1,P\n"
        f"50\n1\n5000,{round(hours * 60) * 300_000}\n{start}\n{start}\nBINARY\n1\n"
        "--- file type: DAT BINARY ---\n"
    )
    with path.open("wb") as file:
        file.write(header.encode())
        for minute in minutes_ma(hours):
            records = np.zeros(len(minute), "<u4,<u4,<i2")
            records["f2"] = np.rint(minute / 0.003).clip(-32767, 32767)
            file.write(records.tobytes())


def grade(path: Path, repeats: int = 3) -> Cost:
    options = ("--humidity", 90, "--rate", 5000, "--unit", "mA", "--full-scale-ma", 100)
    return creepage("grade", path, *options, repeats=repeats)


@cache
def trained_forest() -> bytes:
    """Of the paper's size. It is piped to the plain script, which so need not train one."""
    grades = np.arange(350) % 4
    features = np.random.default_rng(0).normal(grades[:, None], 0.5, (350, 48))
    return pickle.dumps(RandomForestClassifier(200, max_features=6).fit(features, grades))


def plain_script(name: str, path: Path, repeats: int = 1) -> float:
    script = PLAIN_SCRIPT.format(read=READ[name])
    return python("-c", script, path, repeats=repeats, stdin=trained_forest()).seconds


def parameters_row() -> Row:
    waveforms = np.concatenate(list(minutes_ma(0.5))).reshape(-1, 1000)

    def loop() -> None:
        for waveform in waveforms:
            _, _, d6, d5, d4, d3, _, _ = pywt.wavedec(waveform, "db4", level=7)
            magnitude = np.abs(waveform)
            magnitude.max(), magnitude.mean(), (d3.std() + d4.std() + d5.std()) / d6.std()

    plain, ours = (
        min(timeit.repeat(work, number=1, repeat=3))
        for work in (loop, lambda: waveform_parameters(waveforms))
    )
    return faster("Parameters of 9,000 waveforms in memory", ours, "a call each", plain, 20)


def table_and_tdms_rows(path: Path, hours: float) -> Iterator[Row]:
    for name, write, times in (("csv", write_csv, 4), ("tdms", write_tdms, 6)):
        write(path, 1 / 60)
        ours, plain_s = grade(path), plain_script(name, path, repeats=3)
        yield faster(f"Grade 1 minute of {name.upper()}", ours.seconds, "plain script", plain_s, 2)
        write(path, hours)
        ours, work = grade(path), f"Grade {hours:g} h of {name.upper()}"
        yield faster(work, ours.seconds, "plain script", plain_script(name, path), times)
        yield within(f"{work}: memory", ours.megabytes, "the limit", MAX_MB, 1, "MB")
    yield from format_rows(path, hours, ours.seconds)
    write_tdms(path, 4.8 * hours)
    work = f"Grade {4.8 * hours:g} h of TDMS: memory"
    yield within(work, grade(path, repeats=1).megabytes, "the limit", MAX_MB, 1, "MB")


def format_rows(path: Path, hours: float, tdms_s: float) -> Iterator[Row]:
    for name, reader, write in (
        ("NPY", "npy", write_npy),
        ("WAV", "wav", write_wav),
        ("MAT 5", "mat", write_mat),
        ("MAT 7.3", "mat73", write_mat73),
        ("COMTRADE", "cff", write_cff),
        ("TDMS at 60 Hz", "tdms", partial(write_tdms, mains_hz=60)),
        ("TDMS at 10 kHz", "tdms", partial(write_tdms, rate_hz=10_000)),
    ):
        write(path, hours)
        ours_s = grade(path, repeats=2).seconds
        allowed_s = (
            2 * python("-c", f"import sys; {READ[reader]}", path, repeats=2).seconds + tdms_s
        )
        yield within(f"Grade {hours:g} h of {name}", ours_s, "two reads plus TDMS", allowed_s, 1)


def rows(hours: float = 5) -> list[Row]:
    with TemporaryDirectory() as folder:
        return [parameters_row(), *table_and_tdms_rows(Path(folder) / "recording", hours)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=5)
    print_markdown(rows(parser.parse_args().hours))
