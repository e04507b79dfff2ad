"""COMTRADE (IEEE C37.111): a CFG file with its DAT file, or both in one CFF file."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ml.errors import InputError
from ml.leakage import units
from ml.leakage.readers.comtrade_header import AnalogueLine, ComtradeHeader, read_header
from ml.leakage.readers.formats import partner
from ml.leakage.readers.series import Series, read_strided, series_source
from ml.leakage.readers.source import SampleBlock, SignalChannel, SignalSource, Values, stamps_of
from ml.measurements.series import Seconds

_MAX_HEADER_BYTES = 4 << 20
_SECTION = re.compile(
    rb"(?:^[^\w\n]{0,20}|--- ?)file[ _]?type[^\w\n]{0,9}(CFG|INF|HDR|DAT)(?![a-z])[^\n]{0,80}\n",
    re.IGNORECASE | re.MULTILINE,
)
_BINARY_TYPES = {"BINARY": "<i2", "BINARY32": "<i4", "FLOAT32": "<f4"}
_MISSING_IN_1991, _MISSING_SINCE_1999 = 999_999, 99_999
_STAMP = np.dtype("<u4")
_MISSING_STAMP = 0xFFFFFFFF


def open_comtrade(path: Path, stack: ExitStack) -> SignalSource:
    """A CFF file, or a CFG file whose DAT file lies beside it."""
    head = _head(path)
    sections = list(_SECTION.finditer(head))
    if not sections:
        if (data := partner(path, ".cfg", ".dat")) is None:
            raise InputError(
                "This is the header of a COMTRADE record, and its DAT file is not with it. "
                "Put the CFG and DAT files in one ZIP file."
            )
        return open_pair(path, data, stack)
    # The notes in an HDR section may speak of file types too, but not between dashes.
    marked = [each for each in sections if each[1].upper() == b"DAT"]
    if (marker := max(marked, key=lambda each: b"--" in each[0], default=None)) is None:
        raise InputError("This COMTRADE file has no DAT section, so no samples. Export it again.")
    start = next((each.end() for each in sections if each[1].upper() == b"CFG"), 0)
    stop = next((each.start() for each in sections if each.start() >= start), start)
    return _open(read_header(head[start:stop]), path, marker.end(), stack)


def open_pair(cfg_path: Path, dat_path: Path, stack: ExitStack) -> SignalSource:
    return _open(read_header(_head(cfg_path)), dat_path, 0, stack)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_MAX_HEADER_BYTES)


def _open(header: ComtradeHeader, path: Path, origin: int, stack: ExitStack) -> SignalSource:
    if header.data_type == "ASCII":
        return _open_ascii(header, path, origin)
    dtype = np.dtype(_BINARY_TYPES[header.data_type])
    stride = 8 + len(header.channels) * dtype.itemsize + 2 * math.ceil(header.status_count / 16)
    stored = (path.stat().st_size - origin) // stride
    declared = header.samples or stored
    if not stored:
        raise EOFError
    file = stack.enter_context(path.open("rb"))

    def fetch(column: int, start: int, stop: int) -> Values:
        position = origin + start * stride + 8 + column * dtype.itemsize
        return _scaled(header, column, read_strided(file, position, dtype, stride, stop - start))

    def time_s(start: int, stop: int) -> Seconds:
        stamps = read_strided(file, origin + start * stride + 4, _STAMP, stride, stop - start)
        return _time_s(header, start, stamps)

    clock = None if _one_rate_hz(header) else time_s
    found = [
        Series(_describe(header, line), min(stored, declared), partial(fetch, column), clock)
        for column, line in enumerate(header.channels)
    ]
    return series_source("comtrade", found, stored < declared)


def _open_ascii(header: ComtradeHeader, path: Path, origin: int) -> SignalSource:
    from ml.tables.cells import Dialect
    from ml.tables.text import TextTable

    table = TextTable(
        path, origin, Dialect(","), width=2 + len(header.channels) + header.status_count
    )
    last = next((row for row in reversed(table.last_rows()) if row[0].isdigit()), ["0"])
    # Some recorders count their samples from 0.
    is_cut = (
        int(last[0]) < header.samples - _starts_at_zero(path, origin) or len(last) < table.width
    )
    if is_cut:
        table = table.without_last_line()
    is_timed = not _one_rate_hz(header)

    def read(wanted: Sequence[int]) -> Iterator[SampleBlock]:
        start = 0
        for chunk in table.chunks():
            numbers, stamps, *columns = chunk.numbers([0, 1, *(n + 2 for n in wanted)])
            if not (rows := np.isfinite(numbers)).any():
                continue
            clock = stamps_of(_time_s(header, start, stamps[rows])) if is_timed else None
            start += int(rows.sum())
            for column, counts in zip(wanted, columns, strict=True):
                yield SampleBlock(
                    column, _scaled(header, column, counts[rows]), chunk.share_read, clock
                )

    channels = [
        replace(_describe(header, line), length=int(last[0]), is_timed=is_timed)
        for line in header.channels
    ]
    if last == ["0"]:
        raise EOFError
    return SignalSource("comtrade", channels, read, is_cut)


def _starts_at_zero(path: Path, origin: int) -> bool:
    with path.open("rb") as file:
        file.seek(origin)
        return bool(re.match(rb"\s*0+ *,", file.read(64)))


def _one_rate_hz(header: ComtradeHeader) -> float | None:
    return header.rates.fastest_hz if header.rates and not header.rates.changes else None


def _time_s(header: ComtradeHeader, start: int, stamps: Values) -> Seconds:
    if header.rates:
        return header.rates.time_s(start + np.arange(len(stamps)))
    return np.where(stamps == _MISSING_STAMP, np.nan, stamps * header.stamp_s)


def _has_multiplier(line: AnalogueLine) -> bool:
    return abs(line.multiplier) > 0


def _describe(header: ComtradeHeader, line: AnalogueLine) -> SignalChannel:
    unit = units.standard_unit(line.unit)
    if not _has_multiplier(line) and not units.is_other_quantity(unit):
        unit = units.COUNTS
    channel = SignalChannel(line.name, unit, _one_rate_hz(header))
    if header.rates and header.rates.changes:
        channel = replace(channel, rates=header.rates)
    if not math.isnan(line.to_primary):
        return replace(channel, to_primary=line.to_primary)
    refusal = (
        "holds a transformer's secondary values, and the COMTRADE header gives no ratio. "
        "Fill in the channel's primary and secondary there, or export primary values."
    )
    return replace(channel, refusal=refusal)


def _scaled(header: ComtradeHeader, column: int, counts: Values) -> Values:
    line = header.channels[column]
    with np.errstate(all="ignore"):
        multiplier = line.multiplier if _has_multiplier(line) else 1
        values: Seconds = np.multiply(counts, multiplier, dtype=np.float64)
        values += line.offset
    for code in _missing_codes(header, line):
        values[counts == code] = np.nan
    return values


def _missing_codes(header: ComtradeHeader, line: AnalogueLine) -> list[float]:
    if header.data_type == "ASCII":
        # Recorders mix the editions, so the other's code counts too unless it is in range.
        own = _MISSING_IN_1991 if header.is_1991 else _MISSING_SINCE_1999
        codes = (_MISSING_IN_1991, _MISSING_SINCE_1999)
        return [code for code in codes if code == own or not code < line.most_count]
    if header.data_type == "FLOAT32":
        return [float(np.finfo(np.float32).min)]
    lowest = np.iinfo(_BINARY_TYPES[header.data_type]).min
    # Some recorders use the whole range, and then the code is the lower rail.
    return [] if line.least_count <= lowest else [lowest]
