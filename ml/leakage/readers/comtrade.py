"""COMTRADE (IEEE C37.111): a CFG file with its DAT file, or both in one CFF file.

The comtrade package reads the header. It would load all the data and pad a short file with zeros,
so the data is read here.
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from comtrade import AnalogChannel, Cfg

from ml.errors import InputError
from ml.leakage.readers.series import Series, read_strided, series_source
from ml.leakage.readers.source import Block, Channel, Source, Values, stamps_of
from ml.leakage.units import standard_unit
from ml.measurements.series import Seconds
from ml.reading.text import decode

_MAX_HEADER_BYTES = 4 << 20
_SECTION = re.compile(rb"--- *file type: *([a-z]+)[^\n]*\n", re.IGNORECASE)
_COUNTS = re.compile(r"[^\n]*\n *\d+ *, *\d{1,4} *A *, *\d{1,5} *D\s", re.IGNORECASE)
_BINARY_TYPES = {"BINARY": "<i2", "BINARY32": "<i4", "FLOAT32": "<f4"}
_MISSING = {"ASCII": 99999, "BINARY": -(2**15), "BINARY32": -(2**31), "FLOAT32": math.nan}
_STAMP = np.dtype("<u4")


def sibling_dat(path: Path) -> Path:
    """Only a file that is itself named .cfg has one, so a stored upload never leads to another."""
    if path.suffix.casefold() == ".cfg":
        for suffix in (".dat", ".DAT", ".Dat"):
            if path.with_suffix(suffix).is_file():
                return path.with_suffix(suffix)
    raise InputError(
        "This is the header of a COMTRADE record, and its DAT file is not with it. "
        "Put the CFG and DAT files in one ZIP file."
    )


def open_pair(cfg_path: Path, dat_path: Path, stack: ExitStack) -> Source:
    with cfg_path.open("rb") as file:
        return _open(file.read(_MAX_HEADER_BYTES), dat_path, 0, stack)


def open_cff(path: Path, stack: ExitStack) -> Source:
    with path.open("rb") as file:
        head = file.read(_MAX_HEADER_BYTES)
    sections = list(_SECTION.finditer(head))
    data = [section for section in sections if section[1].upper() == b"DAT"]
    if not data:
        raise EOFError
    return _open(head[sections[0].end() : sections[1].start()], path, data[0].end(), stack)


def _open(header: bytes, path: Path, origin: int, stack: ExitStack) -> Source:
    text = decode(header)
    if not _COUNTS.match(text):
        raise InputError("The COMTRADE header has no valid channel counts. Export it again.")
    cfg = Cfg(ignore_warnings=True)
    cfg.read(text)
    if cfg.ft.upper() == "ASCII":
        return _open_ascii(cfg, path, origin)
    dtype = np.dtype(_BINARY_TYPES[cfg.ft.upper()])
    stride = 8 + cfg.analog_count * dtype.itemsize + 2 * math.ceil(cfg.status_count / 16)
    stored = (path.stat().st_size - origin) // stride
    declared = cfg.sample_rates[-1][1] or stored
    if not stored:
        raise EOFError
    file = stack.enter_context(path.open("rb"))

    def fetch(column: int, start: int, stop: int) -> Values:
        position = origin + start * stride + 8 + column * dtype.itemsize
        return _scaled(cfg, column, read_strided(file, position, dtype, stride, stop - start))

    def time_s(start: int, stop: int) -> Seconds:
        stamps = read_strided(file, origin + start * stride + 4, _STAMP, stride, stop - start)
        return _time_s(cfg, start, stamps)

    clock = None if _one_rate_hz(cfg) else time_s
    found = [
        Series(_describe(cfg, analog), min(stored, declared), partial(fetch, column), clock)
        for column, analog in enumerate(cfg.analog_channels)
    ]
    return series_source("comtrade", found, stored < declared)


def _open_ascii(cfg: Cfg, path: Path, origin: int) -> Source:
    from ml.leakage.readers.tables.cells import Dialect
    from ml.leakage.readers.tables.text import Table

    table = Table(path, origin, Dialect(","), width=2 + cfg.analog_count + cfg.status_count)
    last = next((row for row in reversed(table.last_rows()) if row[0].isdigit()), ["0"])
    is_cut = int(last[0]) < cfg.sample_rates[-1][1] or len(last) < table.width
    if is_cut:
        table = table.without_last_line()
    is_timed = not _one_rate_hz(cfg)

    def read(wanted: Sequence[int]) -> Iterator[Block]:
        start = 0
        for chunk in table.chunks():
            numbers, stamps, *columns = chunk.numbers([0, 1, *(n + 2 for n in wanted)])
            if not (rows := np.isfinite(numbers)).any():
                continue
            clock = stamps_of(_time_s(cfg, start, stamps[rows])) if is_timed else None
            start += int(rows.sum())
            for column, counts in zip(wanted, columns, strict=True):
                yield Block(column, _scaled(cfg, column, counts[rows]), chunk.share_read, clock)

    channels = [
        replace(_describe(cfg, analog), length=int(last[0]), is_timed=is_timed)
        for analog in cfg.analog_channels
    ]
    if last == ["0"]:
        raise EOFError
    return Source("comtrade", channels, read, is_cut)


def _one_rate_hz(cfg: Cfg) -> float | None:
    """The standard makes the timestamps count only where the header gives no rate."""
    rates_hz = {rate_hz for rate_hz, _ in cfg.sample_rates}
    return float(*rates_hz) if len(rates_hz) == 1 and 0 < min(rates_hz) < math.inf else None


def _time_s(cfg: Cfg, start: int, stamps: Values) -> Seconds:
    rates_hz, ends = np.array(cfg.sample_rates).T
    if not (rates_hz > 0).all():
        return np.asarray(stamps * float(cfg.time_base * cfg.timemult), np.float64)
    ends_s = np.cumsum(np.diff(ends, prepend=0) / rates_hz)
    return np.asarray(np.interp(start + np.arange(len(stamps)), [0, *ends], [0, *ends_s]))


def _describe(cfg: Cfg, analog: AnalogChannel) -> Channel:
    is_secondary = analog.pors.upper() == "S" and analog.primary > 0 and analog.secondary > 0
    ratio = analog.primary / analog.secondary if is_secondary else 1.0
    return Channel(analog.name, standard_unit(analog.uu), _one_rate_hz(cfg), to_primary=ratio)


def _scaled(cfg: Cfg, column: int, counts: Values) -> Values:
    analog = cfg.analog_channels[column]
    with np.errstate(all="ignore"):
        values: Seconds = np.multiply(counts, analog.a, dtype=np.float64)
        values += analog.b
    missing = _MISSING[cfg.ft.upper()]
    # Some recorders use the whole range, and then the code for a missing value is the lower rail.
    if not analog.cmin <= missing <= analog.cmax or missing > 0:
        values[counts == missing] = np.nan
    return values
