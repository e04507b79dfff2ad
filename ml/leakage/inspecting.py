"""What each channel of a source holds, from one pass over its data."""

import numpy as np

from ml.leakage.readers.source import SampleBlock, SignalChannel, SignalSource
from ml.leakage.timeline import changing_rates, regular_rate_hz
from ml.reading.contents import ChannelContents

_MAX_STRETCHES = 512


def inspect_source(source: SignalSource) -> tuple[ChannelContents, ...]:
    summaries = [_Summary(channel) for channel in source.channels]
    for block in source.read(range(len(summaries))):
        summaries[block.channel].add(block)
    return tuple(summary.contents() for summary in summaries if summary.samples)


class _Summary:
    """The length is not known ahead, so the envelope's stretches double as the data comes."""

    def __init__(self, channel: SignalChannel) -> None:
        self.samples = 0
        self._channel = channel
        self._rate_hz = channel.rate_hz
        self._rows = 0
        self._stretch = 1
        self._lows = np.full(_MAX_STRETCHES, np.nan)
        self._highs = np.full(_MAX_STRETCHES, np.nan)

    def add(self, block: SampleBlock) -> None:
        values = block.values
        if not len(values):
            return
        if not self._rows and block.stamps and not self._channel.rates:
            time_s = block.stamps.every_s()
            if len(np.unique(time_s[np.isfinite(time_s)])) > 1:
                self._rate_hz = None if changing_rates([time_s]) else regular_rate_hz(time_s)
        finite = np.isfinite(values)
        self.samples += int(np.count_nonzero(finite))
        if not finite.all():
            values = np.where(finite, values, np.nan)
        while self._rows + len(values) > self._stretch * _MAX_STRETCHES:
            self._stretch *= 2
            spare = np.full(_MAX_STRETCHES // 2, np.nan)
            self._lows = np.append(np.fmin(self._lows[::2], self._lows[1::2]), spare)
            self._highs = np.append(np.fmax(self._highs[::2], self._highs[1::2]), spare)
        first, into = divmod(self._rows, self._stretch)
        starts = np.arange(-into, len(values), self._stretch).clip(0)
        touched = slice(first, first + len(starts))
        self._lows[touched] = np.fmin(self._lows[touched], np.fmin.reduceat(values, starts))
        self._highs[touched] = np.fmax(self._highs[touched], np.fmax.reduceat(values, starts))
        self._rows += len(values)

    def contents(self) -> ChannelContents:
        used = -(-self._rows // self._stretch)
        ranges = zip(self._lows[:used].tolist(), self._highs[:used].tolist(), strict=True)
        return ChannelContents(
            name=self._channel.name,
            unit=self._channel.unit,
            sample_rate_hz=self._rate_hz,
            samples=self.samples,
            min=float(np.nanmin(self._lows)),
            max=float(np.nanmax(self._highs)),
            envelope=tuple(None if np.isnan(low) else (low, high) for low, high in ranges),
        )
