"""Times leakage-current measuring beside its baselines, on inputs made afresh.

    python benchmarks/leakage.py [--hours 5] [parameters] [tdms] [csv] [formats] [day]

With no part named, all run. Five hours take about 2 GB of scratch space and a few minutes.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import polars as pl
import pywt
import soundfile
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from ml.leakage.parameters import waveform_parameters

PARTS = ("parameters", "tdms", "csv", "formats", "day")

PLAIN_SCRIPT = """
import sys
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
np.savetxt(sys.argv[2], rows, delimiter=",", fmt="%.7g")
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
# A forked child starts out as large as its parent, so a small process stands between.
MEASURED_RUN = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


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


def run(*arguments: object, repeats: int = 1) -> tuple[float, float]:
    """The best seconds of a whole Python process, and its peak size in MB."""
    command = [sys.executable, "-c", MEASURED_RUN, sys.executable, *map(str, arguments)]
    runs = [subprocess.check_output(command).split() for _ in range(repeats)]
    return min((float(seconds), float(megabytes)) for seconds, megabytes in runs)


def measure(path: Path, repeats: int = 3) -> tuple[float, float]:
    options = ("--rate", 5000, "--unit", "mA", "--full-scale-ma", 100)
    out = path.with_name("out.csv")
    return run("-m", "cli", "measure", path, "--out", out, *options, repeats=repeats)


def best_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return min(once() for _ in range(5))


def compare_parameters() -> None:
    waveforms = np.concatenate(list(minutes_ma(0.5))).reshape(-1, 1000)

    def loop() -> None:
        for waveform in waveforms:
            _, _, d6, d5, d4, d3, _, _ = pywt.wavedec(waveform, "db4", level=7)
            magnitude = np.abs(waveform)
            magnitude.max(), magnitude.mean(), (d3.std() + d4.std() + d5.std()) / d6.std()

    plain, ours = best_seconds(loop), best_seconds(lambda: waveform_parameters(waveforms))
    each = 1e6 / len(waveforms)
    print(f"parameters: {ours * each:.1f} µs, the loop {plain * each:.0f} µs: {plain / ours:.0f}x")


def compare_with_plain_script(name: str, path: Path, hours: float) -> None:
    {"tdms": write_tdms, "csv": write_csv}[name](path, hours)
    seconds, megabytes = measure(path)
    script = PLAIN_SCRIPT.format(read=READ[name])
    plain_seconds, plain_megabytes = run("-c", script, path, path.with_name("plain.csv"))
    print(
        f"{name}, {hours:g} h: {seconds:.2f} s, {megabytes:.0f} MB; the plain script "
        f"{plain_seconds:.2f} s, {plain_megabytes:.0f} MB: {plain_seconds / seconds:.1f}x"
    )


def compare_formats(path: Path, hours: float) -> None:
    write_tdms(path, hours)
    tdms_seconds, _ = measure(path)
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
        seconds, megabytes = measure(path)
        read_seconds, _ = run("-c", f"import sys; {READ[reader]}", path, repeats=2)
        allowed = 2 * read_seconds + tdms_seconds
        print(
            f"{name}, {hours:g} h: {seconds:.2f} s, {megabytes:.0f} MB; "
            f"twice reading it plus TDMS {allowed:.2f} s: {seconds / allowed:.2f} of that"
        )


def measure_a_day(path: Path) -> None:
    write_tdms(path, 24)
    print("tdms, 24 h: {:.2f} s, {:.0f} MB".format(*measure(path, repeats=1)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS))
    parser.add_argument("--hours", type=float, default=5)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        path = Path(folder) / "recording"
        parts = {
            "parameters": compare_parameters,
            "tdms": partial(compare_with_plain_script, "tdms", path, arguments.hours),
            "csv": partial(compare_with_plain_script, "csv", path, arguments.hours),
            "formats": partial(compare_formats, path, arguments.hours),
            "day": partial(measure_a_day, path),
        }
        for name in arguments.parts or PARTS:
            parts[name]()


if __name__ == "__main__":
    main()
