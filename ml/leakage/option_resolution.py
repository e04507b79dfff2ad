"""Decides how to read a channel, from what the file states and what the user said."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ml.errors import InputError, MissingOptionsError
from ml.leakage import units
from ml.leakage.rates import RateSchedule
from ml.leakage.readers.source import SignalChannel, SignalSource, are_whole
from ml.leakage.timeline import changing_rates, regular_rate_hz, usual_step_s
from ml.leakage.waveforms import MIN_RATE_HZ, check_rate
from ml.reading.options import ReadingOptions, SignalKind

MAX_LOG_RATE_HZ = 50
_LISTED_CHANNELS = 12
_RMS = re.compile(r"rms|(?<![a-z])i?eff(?![a-z])", re.IGNORECASE)
_PEAK = re.compile(r"peak|(?<![a-z])i?(pk|max)(?![a-z])", re.IGNORECASE)
_QUESTIONS = {
    "rate_hz": "It does not say how often it was sampled: give the sample rate.",
    "unit": "It does not say what unit the values are in: give the unit.",
    "shunt_ohms": "The values are in volts: give the shunt resistance, to get the current.",
    "full_scale_ma": "A WAV file has no unit: give the current at full scale.",
    "ma_per_count": "The values are raw counts, not a current: give the mA per count.",
    "date_order": "Its dates read both day first and month first: give the date order.",
}


@dataclass(frozen=True)
class ResolvedChannel:
    position: int
    channel: SignalChannel
    kind: SignalKind
    unit: str | None
    ma_per_value: float
    rates: RateSchedule | None
    """None only for a log with irregular times."""
    uses_stamps: bool
    stamp_unit_s: float

    @property
    def rate_hz(self) -> float | None:
        """The fastest, where it changes."""
        return self.rates.fastest_hz if self.rates else None


@dataclass(frozen=True)
class _Timing:
    rate_hz: float | None
    mean_rate_hz: float | None
    uses_stamps: bool
    stamp_unit_s: float = 1.0
    changing: RateSchedule | None = None


def resolve_options(source: SignalSource, options: ReadingOptions) -> ResolvedChannel:
    """Raises one error that names every option still needed."""
    position, channel_question = _choose_channel(source, options.channel)
    if position is None:
        raise _missing(channel_question, _needed_by_all(source, options))
    channel = source.channels[position]
    if units.is_other_quantity(channel.unit):
        message = f"“{channel.name}” is in {channel.unit}, so it is not a leakage current."
        if _candidates(source):
            raise MissingOptionsError(f"{message} Choose another channel.", ("channel",))
        raise InputError(f"{message} Check that this is the right file.")
    if channel.refusal:
        raise InputError(f"“{channel.name}” {channel.refusal}")
    timing = _timing(source, position, options)
    kind = _kind(channel, timing.mean_rate_hz, options)
    if kind is SignalKind.WAVEFORM and timing.mean_rate_hz:
        check_rate(timing.mean_rate_hz)
    unit = _unit(source, position, options)
    if needed := _needed(source, channel, unit, timing, options):
        raise _missing("", needed)
    scale = _ma_per_value(channel, unit, options) * channel.to_primary
    rates = timing.changing or (RateSchedule((timing.rate_hz,)) if timing.rate_hz else None)
    return ResolvedChannel(
        position, channel, kind, unit, scale, rates, timing.uses_stamps, timing.stamp_unit_s
    )


def _missing(channel_question: str, needed: list[str]) -> MissingOptionsError:
    message = " ".join([channel_question, *(_QUESTIONS[name] for name in needed)]).strip()
    return MissingOptionsError(message, (*(["channel"] if channel_question else []), *needed))


def _candidates(source: SignalSource) -> list[int]:
    return [n for n, each in enumerate(source.channels) if not units.is_other_quantity(each.unit)]


def _choose_channel(source: SignalSource, typed: str | None) -> tuple[int | None, str]:
    """Its position, or else the question to ask. A name outranks a number."""
    names = [channel.name for channel in source.channels]
    if typed is None and (len(names) == 1 or not _candidates(source)):
        return 0, ""
    if typed is None and len(left := _candidates(source)) == 1:
        return left[0], ""  # The others state units such as kV or °C.
    if typed is not None:
        wanted = " ".join(typed.split()).casefold()
        folded = [name.casefold() for name in names]
        if wanted in folded:
            return folded.index(wanted), ""
        with suppress(ValueError):
            if 1 <= int(wanted) <= len(names):
                return int(wanted) - 1, ""
        short = re.compile(rf"(.*/)?{re.escape(wanted)}( ?[(\[].*[)\]])?")
        if len(matches := [n for n, name in enumerate(folded) if short.fullmatch(name)]) == 1:
            return matches[0], ""
    listed = ", ".join(f"{n} “{name}”" for n, name in enumerate(names[:_LISTED_CHANNELS], 1))
    if len(names) > _LISTED_CHANNELS:
        listed += f" and {len(names) - _LISTED_CHANNELS} more"
    opening = f"{len(names)} channels" if typed is None else f"no channel “{typed[:40]}”"
    return None, f"It has {opening}: choose one of {listed}."


def _needed_by_all(source: SignalSource, options: ReadingOptions) -> list[str]:
    """What will be needed whichever current is chosen."""
    candidates = _candidates(source)[:_LISTED_CHANNELS] or [0]
    needs = [
        _needed(
            source,
            source.channels[n],
            _unit(source, n, options),
            _timing(source, n, options),
            options,
        )
        for n in candidates
    ]
    return [name for name in _QUESTIONS if all(name in needed for needed in needs)]


def _needed(
    source: SignalSource,
    channel: SignalChannel,
    unit: str | None,
    timing: _Timing,
    options: ReadingOptions,
) -> list[str]:
    is_waveform = _kind(channel, timing.mean_rate_hz, options) is SignalKind.WAVEFORM
    lacking = {
        "rate_hz": timing.rate_hz is None and (is_waveform or not timing.uses_stamps),
        "unit": unit is None and not channel.is_full_scale,
        "shunt_ohms": unit in units.VOLTS_PER_UNIT and options.shunt_ohms is None,
        "full_scale_ma": channel.is_full_scale and options.full_scale_ma is None,
        "ma_per_count": unit == units.COUNTS and options.ma_per_count is None,
        "date_order": source.date_order_is_open,
    }
    return [name for name, is_lacking in lacking.items() if is_lacking]


def _timing(source: SignalSource, position: int, options: ReadingOptions) -> _Timing:
    channel = source.channels[position]
    stated_hz = None if channel.timing_is_assumed and options.rate_hz else channel.rate_hz
    rate_hz = stated_hz or options.rate_hz
    first = next(source.read([position]), None) if channel.is_timed else None
    if first is None or first.stamps is None:
        return _Timing(rate_hz, rate_hz, uses_stamps=False)
    time_s = first.stamps.every_s()
    seen = channel.rates or changing_rates([time_s])
    if seen and _kind(channel, seen.fastest_hz, options) is SignalKind.WAVEFORM:
        stamps = (block.stamps.every_s() for block in source.read([position]) if block.stamps)
        if not (rates := channel.rates or changing_rates(stamps)):
            raise InputError(
                "The sample rate changes along this recording, and its times are uneven too. "
                "Save each stretch as a file of its own."
            )
        return _Timing(rates.fastest_hz, rates.fastest_hz, uses_stamps=False, changing=rates)
    if regular_hz := regular_rate_hz(time_s):
        if channel.timing_is_assumed and options.rate_hz and options.rate_hz >= MIN_RATE_HZ:
            # The user's rate shows that the times are in ms or µs, or only count the samples.
            for unit_s in (1e-3, 1e-6, 1 / options.rate_hz):
                if math.isclose(regular_hz / unit_s, options.rate_hz, rel_tol=0.01):
                    return _Timing(options.rate_hz, options.rate_hz, True, unit_s)
        return _Timing(regular_hz, regular_hz, uses_stamps=True)
    if (step_s := usual_step_s(time_s)) is None:
        return _Timing(rate_hz, rate_hz, uses_stamps=np.isfinite(time_s).sum() == 1)
    if _kind(channel, 1 / step_s, options) is SignalKind.WAVEFORM and step_s < 2 / MIN_RATE_HZ:
        # A converter's clock is steady, so uneven times are the computer's: it needs a rate.
        return _Timing(rate_hz, rate_hz, uses_stamps=False)
    return _Timing(None, 1 / step_s, uses_stamps=True)


def _kind(channel: SignalChannel, rate_hz: float | None, options: ReadingOptions) -> SignalKind:
    if options.kind:
        return options.kind
    if rate_hz is None or rate_hz < 0.999 * MIN_RATE_HZ:
        if _RMS.search(channel.name):
            return SignalKind.RMS
        if _PEAK.search(channel.name) or rate_hz is None or rate_hz < MAX_LOG_RATE_HZ:
            return SignalKind.PEAK
    return SignalKind.WAVEFORM


def _unit(source: SignalSource, position: int, options: ReadingOptions) -> str | None:
    channel = source.channels[position]
    if channel.is_full_scale:
        return None
    if units.is_electrical(channel.unit):
        return channel.unit
    if units.is_unscaled(channel.unit, channel.name):
        return units.COUNTS
    is_hinted = units.hints_at_counts(channel.name)
    if is_hinted or options.ma_per_count:
        first = next(source.read([position]), None)
        if first and are_whole(first.values):
            if is_hinted or not options.unit:
                return units.COUNTS
            raise InputError(
                f"“{channel.name}” holds whole numbers with no unit, and both a unit and the mA "
                "per count are given, here or in the setup. Clear the one that does not apply."
            )
    return options.unit.value if options.unit else None


def _ma_per_value(channel: SignalChannel, unit: str | None, options: ReadingOptions) -> float:
    if channel.is_full_scale and options.full_scale_ma:
        return options.full_scale_ma
    if unit == units.COUNTS and options.ma_per_count:
        return options.ma_per_count
    if unit in units.VOLTS_PER_UNIT and options.shunt_ohms:
        return 1e3 * units.VOLTS_PER_UNIT[unit] / options.shunt_ohms
    return units.MA_PER_UNIT[str(unit)]
