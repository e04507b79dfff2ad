"""National Instruments TDMS. npTDMS reads the metadata and applies the scaling."""

import logging
from bisect import bisect_right
from collections import Counter
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import IO, Any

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
            position, dtype, stride = runs[run]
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
    def _runs(self) -> tuple[list[int], list[tuple[int, np.dtype[Any], int]]]:
        """The sample that each run of values starts at, and its place, type and stride."""
        firsts, runs, path = [0], [], self._channel.path
        for segment in self._segments:
            mine = segment.get_segment_object(path)
            if mine is None or not mine.has_data or not mine.number_values:
                continue
            objects = [each for each in segment.ordered_objects if each.has_data]
            before = objects[: objects.index(mine)]
            is_big_endian = segment.toc_mask & toc_properties["kTocBigEndian"]
            dtype = np.dtype(mine.data_type.nptype).newbyteorder(">" if is_big_endian else "<")
            counts = [mine.number_values] * segment.num_chunks
            if (last_counts := segment.final_chunk_lengths_override) is not None:
                counts[-1] = last_counts.get(path, 0)
            if len(objects) == 1 or segment.toc_mask & toc_properties["kTocInterleavedData"]:
                offsets, counts = [sum(each.data_type.size for each in before)], [sum(counts)]
                stride = sum(each.data_type.size for each in objects)
            else:
                chunk_bytes, stride = sum(each.data_size for each in objects), dtype.itemsize
                skipped = sum(each.data_size for each in before)
                offsets = [chunk * chunk_bytes + skipped for chunk in range(len(counts))]
                if last_counts:
                    kept = sum(last_counts.get(o.path, 0) * o.data_type.size for o in before)
                    offsets[-1] += kept - skipped
            for offset, count in zip(offsets, counts, strict=True):
                firsts.append(firsts[-1] + count)
                runs.append((segment.data_position + offset, dtype, stride))
        return firsts, runs
