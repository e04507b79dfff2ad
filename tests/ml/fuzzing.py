"""Damages small files of every format and reads them, under caps on memory and time.

    python -m tests.ml.fuzzing FOLDER FIRST_SEED LAST_SEED

Prints a line for each fault, and keeps its file in FOLDER. After a crash or a hang, the file that
caused it is FOLDER/upload.
"""

import faulthandler
import gzip
import io
import json
import random
import re
import resource
import sys
import warnings
import zipfile
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import savemat

from ml.errors import InputError
from ml.grading.assessment import Capture
from ml.grading.grader import assess
from ml.measurements.csv_form import write_csv
from ml.reading import files
from ml.reading.options import ReadingOptions
from ml.simulation.current import log_measurement, waveform_measurement
from ml.simulation.spot_areas import uv_measurement
from ml.simulation.video import write_clip
from tests.ml.leakage import recordings

MAX_ALLOCATED_BYTES = 4 << 30
MAX_RESIDENT_KB = 1 << 20
MAX_SECONDS = 20
OPTIONS = ReadingOptions.parse({"channel": 1, "rate_hz": 5000, **recordings.UNSTATED})
NUMBERS = b"0 -1 1e-300 1e30 1e999 nan 4294967296 99999999 0.0000001 1,5".split()
WORDS = [b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\x40", b"\1\0\0\0"]
MARKS = [bytes([mark]) for mark in b'\n\r\t",;:/ .-e\0']


def write_measurement(measurement, path, _):
    with path.open("wb") as file:
        write_csv(measurement, file)


def write_dated_log(path, current_ma):
    rows = (f"{13 + n // 24}/03/2027;{n % 24}:00:00;{abs(current_ma[n]):.3f}" for n in range(72))
    path.write_text("\n".join(["Logger 7", "Date;Time;Peak (mA)", *rows, ""]))


def write_plain_mat5(path, current_ma):
    with path.open("wb") as file:
        savemat(file, {"rig": {"Fs": 5000, "c": np.array([1, "x"], object), "i": current_ma}})


def write_video(path, _):
    write_clip(path.with_suffix(".mp4"), np.full(6, 40.0), seed=0, size=(96, 64))
    path.with_suffix(".mp4").replace(path)


WRITERS = [
    *recordings.WRITERS,
    partial(recordings.write_cff, kind="ASCII", rates="0\n0"),
    partial(write_measurement, uv_measurement(0.1, 85, 5)),
    partial(write_measurement, waveform_measurement(0.1, 85, 12)),
    partial(write_measurement, log_measurement(0.1, 85, 600)),
    write_dated_log,
    write_plain_mat5,
    write_video,
]


def damaged(data, chance):
    """Archives are mostly damaged inside, since a checksum would stop anything else."""
    if data.startswith(b"\x1f\x8b") and chance.random() < 0.7:
        return gzip.compress(damaged(gzip.decompress(data), chance), 1)
    if data.startswith(b"PK") and chance.random() < 0.7:
        packed = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed, "w") as new:
            victim = chance.choice(old.namelist())
            for name in old.namelist():
                member = old.read(name)
                new.writestr(name, damaged(member, chance) if name == victim else member)
        return packed.getvalue()
    for _ in range(chance.choice([1, 1, 2, 5])):
        # Most of a format's structure lies at its two ends.
        at = chance.randint(0, min(len(data), chance.choice([120, 500, 3000, len(data)])))
        head, tail = (data[:at], data[at:]) if chance.random() < 0.8 else (data[:-at], data[-at:])
        data = head + chance.choice(
            [
                b"",
                chance.randbytes(1) + tail[1:],
                chance.randbytes(1) + tail[1:],
                chance.choice(WORDS) + tail[4:],
                chance.choice(MARKS) * chance.choice([1, 1, 3000]) + tail,
                tail[chance.randint(1, 40) :],
                re.sub(rb"[\d.]+", chance.choice(NUMBERS), tail, count=1),
            ]
        )
    return data


@contextmanager
def refusals_allowed():
    try:
        yield
    except InputError as error:
        if isinstance(error.__cause__, MemoryError):
            raise


def read(path):
    with refusals_allowed():
        json.dumps(asdict(files.inspect(path, OPTIONS)), allow_nan=False)
    with refusals_allowed():
        result = assess(files.measure(path, OPTIONS).measurement, Capture(85))
        json.dumps(asdict(result), allow_nan=False)
    # getrusage would start from the size of the process that ran this one.
    peak_kb = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    if int(peak_kb) > MAX_RESIDENT_KB:
        sys.exit("Reading it took too much memory.")


def main(folder, seeds):
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_ALLOCATED_BYTES, MAX_ALLOCATED_BYTES))
    faulthandler.enable()
    warnings.simplefilter("error", RuntimeWarning)
    path, originals = folder / "upload", []
    for write in WRITERS:
        write(path, recordings.arcing_ma(0.22))
        originals.append(path.read_bytes())
    for seed in seeds:
        path.write_bytes(damaged(originals[seed % len(originals)], random.Random(seed)))
        (folder / "seed").write_text(str(seed))
        faulthandler.dump_traceback_later(MAX_SECONDS, exit=True)
        try:
            read(path)
        except Exception as error:
            print(f"{path.replace(folder / str(seed))}: {error!r}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), range(int(sys.argv[2]), int(sys.argv[3]) + 1))
