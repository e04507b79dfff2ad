"""Simulated current, saved the way a data logger would save it."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl
from nptdms import ChannelObject, RootObject, TdmsWriter

from ml.measurements.series import Floats
from ml.simulation.current import RATE_HZ


def write_csv(path: Path, blocks_ma: Iterable[Floats]) -> None:
    written = 0
    with path.open("wb") as file:
        for block_ma in blocks_ma:
            time_s = (written + np.arange(block_ma.size)) / RATE_HZ
            table = pl.DataFrame({"time_s": time_s, "simulated_current_ma": block_ma})
            table.write_csv(file, include_header=not written, float_precision=6)
            written += block_ma.size


def write_tdms(path: Path, blocks_ma: Iterable[Floats]) -> None:
    properties = {"unit_string": "mA", "wf_increment": 1 / RATE_HZ, "wf_start_offset": 0.0}
    with TdmsWriter(str(path)) as writer:
        writer.write_segment([RootObject({"description": "Simulated by Creepage"})])
        for block_ma in blocks_ma:
            writer.write_segment([ChannelObject("Simulated", "LC", block_ma, properties)])
