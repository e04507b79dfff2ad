"""National Instruments TDMS. npTDMS reads the metadata and applies the scaling."""

import logging
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from nptdms import TdmsChannel, TdmsFile
from nptdms.base_segment import RawChannelDataChunk
from nptdms.common import toc_properties
from nptdms.log import log_manager

from ml.leakage import units
from ml.leakage.readers.series import Series, read_strided, series_source
from ml.leakage.readers.source import Channel, Source, Values
from ml.leakage.timeline import tidy_rate_hz
from ml.measurement import Seconds

_NO_START_TIME = np.datetime64("1904-01-01")

# It would print its own warnings about a file that was cut short, which we report ourselves.
log_manager.set_level(logging.ERROR)


def open_tdms(path: Path, stack: ExitStack) -> Source:
    # Given a path, npTDMS would also read an index file that lies beside it.
    file = stack.enter_context(path.open("rb"))
    tdms = TdmsFile.open(file)
    segments = tdms._reader._segments
    if not segments:
        raise EOFError
    numeric = [
        (group, channel)
        for group in tdms.groups()
        for channel in group.channels()
        if len(channel) and channel.dtype.kind in "iuf" and units.is_analogue_name(channel.name)
    ]
    namesakes = Counter(channel.name for _, channel in numeric)
    found = []
    for group, channel in numeric:
        name = channel.name if namesakes[channel.name] == 1 else f"{group.name}/{channel.name}"
        clocks = [each for each in group.channels() if _is_clock_of(each, channel)]
        values = _Data(file, segments, channel).values
        time_s = _Data(file, segments, clocks[0]).time_s if clocks else None
        found.append(Series(_describe(name, channel), len(channel), values, time_s))
    is_cut = segments[-1].segment_incomplete or segments[-1].next_segment_pos < path.stat().st_size
    return series_source("tdms", found, is_cut)


def _is_clock_of(clock: TdmsChannel, channel: TdmsChannel) -> bool:
    is_time = clock.dtype.kind == "M" or (
        clock.dtype.kind in "iuf" and units.is_time_name(clock.name)
    )
    return is_time and len(clock) == len(channel)


def _unit(channel: TdmsChannel) -> str | None:
    properties = {key.casefold(): value for key, value in channel.properties.items()}
    stated = (properties.get(key) for key in ("unit_string", "ni_unitdescription", "unit", "units"))
    return next(filter(None, map(units.standard_unit, stated)), units.unit_in_name(channel.name))


def _describe(name: str, channel: TdmsChannel) -> Channel:
    step = channel.properties.get("wf_increment")
    if not isinstance(step, int | float) or not 1e-15 < step < 1e15:
        return Channel(name, _unit(channel))
    step_unit = units.standard_unit(channel.properties.get("wf_xunit_string"))
    step_s = step * units.SECONDS_PER_UNIT.get(step_unit or "s", 1)
    has_start = channel.properties.get("wf_start_time", _NO_START_TIME) != _NO_START_TIME
    return Channel(name, _unit(channel), tidy_rate_hz(1 / step_s), step == 1 and not has_start)


class _Run(NamedTuple):
    """Values that lie evenly spaced in the file."""

    length: int
    position: int
    dtype: np.dtype[Any]
    stride: int


class _Data:
    """A channel's values, fetched straight from the file.

    npTDMS loads a whole chunk for any part of it, and a script writes hours as one chunk.
    """

    def __init__(self, file: IO[bytes], segments: list[Any], channel: TdmsChannel) -> None:
        self._file, self._segments, self._channel = file, segments, channel

    def values(self, start: int, stop: int) -> Values:
        if self._channel.scaler_data_types or self._channel.dtype.kind == "M":
            return np.asarray(self._channel.read_data(start, stop - start))
        firsts, runs = self._runs
        parts = []
        run = bisect_right(firsts, start) - 1
        while start < stop:
            _, position, dtype, stride = runs[run]
            count = min(stop, firsts[run + 1]) - start
            position += (start - firsts[run]) * stride
            parts.append(read_strided(self._file, position, dtype, stride, count))
            start, run = start + count, run + 1
        raw = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return np.asarray(self._channel._scale_data(RawChannelDataChunk.channel_data(raw)))

    def time_s(self, start: int, stop: int) -> Seconds:
        times = self.values(start, stop)
        if times.dtype.kind == "M":
            return np.asarray((times - self.values(0, 1)[0]) / np.timedelta64(1, "s"), np.float64)
        return times.astype(np.float64) * units.SECONDS_PER_UNIT.get(_unit(self._channel) or "s", 1)

    @cached_property
    def _runs(self) -> tuple[list[int], list[_Run]]:
        """The sample that each run of values starts at, and the runs."""
        firsts, runs = [0], []
        for segment in self._segments:
            for run in _segment_runs(segment, self._channel.path):
                firsts.append(firsts[-1] + run.length)
                runs.append(run)
        return firsts, runs


def _segment_runs(segment: Any, path: str) -> Iterator[_Run]:
    mine = segment.get_segment_object(path)
    if mine is None or not (mine.has_data and mine.number_values and segment.num_chunks):
        return
    objects = [each for each in segment.ordered_objects if each.has_data]
    before = objects[: objects.index(mine)]
    is_big_endian = segment.toc_mask & toc_properties["kTocBigEndian"]
    dtype = np.dtype(mine.data_type.nptype).newbyteorder(">" if is_big_endian else "<")
    last_counts = segment.final_chunk_lengths_override
    whole_chunks = segment.num_chunks - (last_counts is not None)
    last_count = (last_counts or {}).get(path, 0)
    start = segment.data_position
    if len(objects) == 1 or segment.toc_mask & toc_properties["kTocInterleavedData"]:
        start += sum(each.data_type.size for each in before)
        stride = sum(each.data_type.size for each in objects)
        yield _Run(whole_chunks * mine.number_values + last_count, start, dtype, stride)
        return
    chunk_bytes = sum(each.data_size for each in objects)
    first = start + sum(each.data_size for each in before)
    if mine.number_values == 1:
        yield _Run(whole_chunks, first, dtype, chunk_bytes)
    else:
        for chunk in range(whole_chunks):
            yield _Run(mine.number_values, first + chunk * chunk_bytes, dtype, dtype.itemsize)
    if last_count:
        start += sum(last_counts.get(each.path, 0) * each.data_type.size for each in before)
        yield _Run(last_count, start + whole_chunks * chunk_bytes, dtype, dtype.itemsize)
