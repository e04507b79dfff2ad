"""One estimate of all a tower's strings, from all their trusted readings.

A reading of ln equilibrium ESDD is the sum of the tower's part, which drifts; the present spell;
the string's part; the luck of its last wash; and an error, some of which repeats. Each estimate is
the weighted mean of the readings that has the least variance under that model, except that no
weight may be negative. Weights never depend on values, so a dirtier reading cannot lower anything.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ml.forecast.deposit import DRIFT_PER_DAY, SPELL_DAYS, Day
from ml.forecast.intervals import LogEstimate
from ml.forecast.readings import (
    CALIBRATION_ERROR_SHARE,
    REPEATING_SHARE,
    STRING_ERROR_SHARE,
    DailyReading,
)
from ml.forecast.rules import Rules
from ml.forecast.strings import StringCase, StringEvidence

MOST_OF_ONE_INSTRUMENT, MOST_READINGS = 8, 60
"""The latest on each string, and on the tower. Older ones would have almost no weight."""


class StringFit(NamedTuple):
    level: LogEstimate
    usual: LogEstimate
    """As in `DepositTrack`."""
    low_reach: float = 0.0


class TowerFit(NamedTuple):
    day: Day
    """Of the latest reading."""
    usual: LogEstimate
    """The tower's own part."""
    rain_gain: float
    spell_sd: float
    """Of the string that was read last."""
    unread: StringFit
    """For a string with no reading of its own, leaving out the luck of its last wash."""
    read: Mapping[StringEvidence, StringFit]


def fit_tower(strings: Sequence[StringCase], rules: Rules) -> TowerFit | None:
    cases = [case for case in strings if case.evidence.trusted]
    if not cases:
        return None
    rows = [(seen, at) for at, case in enumerate(cases) for seen in _latest(case.evidence.trusted)]
    rows = sorted(rows)[-MOST_READINGS:]
    day, between = rows[-1][0].day, rules.string_variance
    instruments = [seen.instrument for seen, _ in rows]
    string, cycle, instrument, age, luck, spell, sd, ln, low_reach, gain = np.array(
        [
            (
                *(at, seen.share.washes, instruments.index(seen.instrument), day - seen.day),
                *(seen.share.sd, seen.share.spell_sd, seen.variance**0.5, seen.ln_equilibrium),
                *(seen.low_reach, cases[at].history.rain_gain(seen.day)),
            )
            for seen, at in rows
        ]
    ).T
    same_string = string[:, None] == string
    repeating = STRING_ERROR_SHARE * same_string + CALIBRATION_ERROR_SHARE
    covariance = (
        DRIFT_PER_DAY * np.minimum(age[:, None], age)
        + spell[:, None] * spell * np.exp(-abs(age[:, None] - age) / SPELL_DAYS)
        + same_string * (between + (cycle[:, None] == cycle) * luck[:, None] * luck)
        + (instrument[:, None] == instrument) * repeating * sd[:, None] * sd
        + np.diag((1 - REPEATING_SHARE) * sd**2)
    )

    # What is wanted, as its covariance with each reading and its own variance.
    spell_sd, spell = rows[-1][0].share.spell_sd, spell * np.exp(-age / SPELL_DAYS)
    wanted = [(0 * age, 0.0), (spell * spell_sd, spell_sd**2 + between)]
    for at, case in enumerate(cases):
        own, share = string == at, case.history.share(day)
        level = spell * share.spell_sd + own * (between + (cycle == share.washes) * luck * share.sd)
        wanted += [(level, share.spell_sd**2 + between + share.sd**2), (own * between, between)]
    shared, own_variance = (np.array(part) for part in zip(*wanted, strict=True))

    solved = np.linalg.solve(covariance, np.vstack([np.ones(len(rows)), shared]).T).T
    even, leaning = solved[0] / solved[0].sum(), solved[1:]
    weights = np.maximum(leaning + (1 - leaning.sum(1, keepdims=True)) * even, 0)
    weights /= weights.sum(1, keepdims=True)
    variances = own_variance + ((weights @ covariance - 2 * shared) * weights).sum(1)
    usual, unread, *found = map(LogEstimate, (weights @ ln).tolist(), variances.tolist())
    reaches = (weights @ low_reach).tolist()
    return TowerFit(
        day,
        usual,
        float(weights[0] @ gain),
        spell_sd,
        StringFit(unread, LogEstimate(usual.ln, usual.variance + between), reaches[1]),
        {
            case.evidence: StringFit(found[2 * at], found[2 * at + 1], reaches[2 + 2 * at])
            for at, case in enumerate(cases)
        },
    )


def _latest(readings: Sequence[DailyReading]) -> list[DailyReading]:
    """Counted by instrument, so that a sensor's daily readings do not crowd out a swab."""
    counts, kept = Counter[str](), []
    for seen in reversed(readings):
        counts[seen.instrument] += 1
        if counts[seen.instrument] <= MOST_OF_ONE_INSTRUMENT:
            kept.append(seen)
    return kept
