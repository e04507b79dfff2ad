"""A string's estimate on the days before its latest evidence."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ml.forecast.deposit import Day, DepositTrack, WashHistory
from ml.forecast.intervals import Interval, LogEstimate
from ml.forecast.judgement import as_it_stood
from ml.forecast.readings import EsddReading
from ml.forecast.rules import Rules
from ml.forecast.sources import StringSources, TowerCase, sources_of
from ml.forecast.towers import fit_tower

STEP_DAYS, MOMENT_DAYS = 14, 0.01
MOST_STAGES = 40
"""With readings on more days than this, the estimate is worked out afresh on only some."""


def past_estimates(
    tower: TowerCase,
    readings: Sequence[Sequence[EsddReading]],
    at: int,
    present: StringSources,
    span: tuple[Day, Day],
    rules: Rules,
) -> Iterator[tuple[Day, Interval]]:
    """For string `at` of a tower, by the readings that the tower had on each day.

    The zone's past is not kept, so it has no part. Before the tower's first reading, the earliest
    estimate is worked back through the string's washes, as far as the first on record.
    """
    (since, until), history = span, tower.strings[at].history
    times = sorted(seen.day for each in readings for seen in each if seen.interval)
    days = sorted({max(day, since) for day in {int(t): t for t in times}.values() if day < until})
    days = days[:: math.ceil(len(days) / MOST_STAGES) or 1]
    stages = []
    for start, end in pairwise([*days, until]):
        pairs = zip(tower.strings, readings, strict=True)
        known = [(case, [each for each in seen if each.day <= start]) for case, seen in pairs]
        cases = [as_it_stood(case, seen, end, rules) for case, seen in known]
        found = sources_of(cases[at], TowerCase(cases, fit_tower(cases, rules)), rules, start)
        stages.append((start, end, found))
    first, _, earliest = stages[0] if stages else (until, until, present)
    if history.washes:
        for day in _days(max(history.washes[0], since), first, history):
            if back := [_worked_back(each.track, history, day) for each in earliest.shown]:
                yield day, max(back, key=lambda interval: interval.high)
    for start, end, found in stages:
        yield from ((day, seen) for day in _days(start, end, history) if (seen := found.at(day)))


def _days(start: Day, end: Day, history: WashHistory) -> list[Day]:
    """With both sides of each wash, and of the end, where the estimate jumps."""
    washes = history.washed_between(start, end)
    even = (start + step for step in range(0, math.ceil(end - start), STEP_DAYS))
    days = {*even, *washes, *(day - MOMENT_DAYS for day in (*washes, end))}
    return sorted(day for day in days if start <= day < end)


def _worked_back(track: DepositTrack, history: WashHistory, day: Day) -> Interval:
    share = history.share(day)
    variance = track.usual.variance + share.sd**2 + share.spell_sd**2
    return LogEstimate(track.usual.ln + math.log(share.mid), variance).interval
