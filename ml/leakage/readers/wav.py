"""WAV, as sound cards and some loggers record it. Values are shares of full scale."""

import re
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from ml.leakage import units
from ml.leakage.readers.series import Series, series_source
from ml.leakage.readers.source import SignalChannel, SignalSource, Values, are_whole

_SHORT_DATA = re.compile(r"^data : (\d+) \(should be (\d+)\)", re.MULTILINE)
_LOOKED_AT = 10_000
_UNKNOWN_SIZE = 0x7FFF0000
"""Programs that write to a pipe put this size or more in the header."""


def open_wav(path: Path, stack: ExitStack) -> SignalSource:
    sound = stack.enter_context(soundfile.SoundFile(path))
    is_wide = sound.subtype in ("DOUBLE", "PCM_32")

    def fetch(column: int, start: int, stop: int) -> Values:
        sound.seek(start)
        if sound.subtype == "PCM_16":  # NumPy converts several times faster than libsndfile.
            counts = sound.read(stop - start, "int16", always_2d=True)[:, column]
            return np.asarray(counts * np.float32(2**-15))
        frames = sound.read(stop - start, "float64" if is_wide else "float32", always_2d=True)
        return np.ascontiguousarray(frames[:, column])

    channel = SignalChannel("", rate_hz=float(sound.samplerate), is_full_scale=True)
    if sound.subtype in ("FLOAT", "DOUBLE") and sound.frames:
        # Floats are not scaled on reading, and a script may have saved its counts as they came.
        start = sound.read(_LOOKED_AT)
        if are_whole(start) and (np.abs(start) > 1).any():
            channel = SignalChannel("", units.COUNTS, channel.rate_hz)
    found = [Series(channel, sound.frames, partial(fetch, n)) for n in range(sound.channels)]
    sizes = _SHORT_DATA.search(sound.extra_info)
    is_cut = sizes is not None and int(sizes[2]) < int(sizes[1]) < _UNKNOWN_SIZE
    return series_source("wav", found, is_cut)
