"""One condition and one due date for each string: the deposit model, and then the rules."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ml.forecast import due as rules_table
from ml.forecast import zones
from ml.forecast.deposit import Day, DepositTrack
from ml.forecast.due import Cause, DueDate, DueFacts, FreshEvidence
from ml.forecast.intervals import Interval
from ml.forecast.readings import EsddReading
from ml.forecast.risk import LimitDays, limit_days
from ml.forecast.rules import Rules
from ml.forecast.sources import (
    EvidenceBasis,
    EvidenceSource,
    StringSources,
    TowerCase,
    sources_of,
    worst_case,
)
from ml.forecast.strings import NOTHING, Lapse, StringCase, weigh
from ml.forecast.towers import fit_tower
from ml.grading.assessment import WASH_NOW

RISK_DAYS = 30
HAZARD_RISKS = dict(zip(WASH_NOW, (20.0, 15.0, 10.0), strict=True))


@dataclass(frozen=True, slots=True, eq=False)
class Judgement:
    sources: StringSources
    interval: Interval | None
    shown: EvidenceSource | None
    """The source that governs the interval."""
    fresh: FreshEvidence | None
    """The nearest that lasts until the due date."""
    calendar_due: int | None
    due: int | None
    cause: Cause
    due_source: EvidenceSource | None
    limit_day: int | None
    """When an upper end first reaches the limit."""
    risk: float
    worst_case: float | None
    """The highest upper end today. Only trusted evidence can lower it."""

    @property
    def lapse(self) -> Lapse | None:
        return self.fresh.lapse if self.fresh else None

    @property
    def trusted(self) -> bool:
        return bool(self.shown and self.shown.trusted and self.fresh and not self.lapse)

    @property
    def postponed(self) -> bool:
        return bool(self.due and self.calendar_due and self.due > self.calendar_due)


def in_one_zone(
    towers: Sequence[Sequence[StringCase]],
    rules: Rules,
    stations: Sequence[zones.ZoneReference] = (),
) -> list[TowerCase]:
    """Estimate a zone from scratch. A site keeps each tower's reference and the pool instead."""
    fitted = [(strings, fit_tower(strings, rules)) for strings in towers]
    references = filter(None, (zones.tower_reference(*each) for each in fitted))
    pooled = zones.pool([*references, *stations], rules)
    return [TowerCase(strings, fit, pooled) for strings, fit in fitted]


def as_it_stood(
    case: StringCase, readings: Sequence[EsddReading], day: Day, rules: Rules
) -> StringCase:
    """A string with only what had happened by this day. Judge it with that day as `now`."""
    history, known = case.history.until(day), [each for each in readings if each.day <= day]
    return case._replace(evidence=weigh(known, history, rules, day), history=history)


def judge(towers: Sequence[TowerCase], rules: Rules, now: Day) -> list[list[Judgement]]:
    """Equal cases with the same neighbours share one judgement."""
    distinct: dict[tuple[StringCase, int], TowerCase] = {}
    keys = []
    for tower in towers:
        is_unseen = all(case.evidence is NOTHING for case in tower.witnesses)
        keys.append([(case, id(tower.zone if is_unseen else tower)) for case in tower.strings])
        distinct.update(dict.fromkeys(keys[-1], tower))
    sources = {key: sources_of(key[0], tower, rules, now) for key, tower in distinct.items()}
    limits = {
        each.track: case.limit_mg_cm2
        for (case, _), found in sources.items()
        for each in found.acting
    }
    days = dict(zip(limits, limit_days(list(limits), list(limits.values()), rules), strict=True))
    judged = {
        key: _judge(key[0], tower, sources[key], days, rules, now)
        for key, tower in distinct.items()
    }
    return [[judged[key] for key in tower] for tower in keys]


def _judge(
    case: StringCase,
    tower: TowerCase,
    sources: StringSources,
    days: Mapping[DepositTrack, LimitDays],
    rules: Rules,
    now: Day,
) -> Judgement:
    calendar_due = rules_table.calendar_due(case, rules)
    fresh = rules_table.fresh_evidence(case, tower, sources, rules, now)
    due = rules_table.due_date(DueFacts(case, sources, days, fresh, calendar_due, rules))
    shown, interval = _present(case, sources, now)
    ahead = [each.track.dry(now + RISK_DAYS) for each in sources.shown]
    ahead = ahead or [rules_table.assumed(case, now + RISK_DAYS)]
    risk = max(each.chance_over(case.limit_mg_cm2) for each in ahead) * case.weight
    upper_ends = filter(None, (days[each.track].upper_end for each in sources.acting))
    return Judgement(
        sources,
        interval,
        shown,
        _relied_on(fresh, due, calendar_due, rules),
        calendar_due,
        due.day if due else None,
        due.cause if due else Cause.NEVER,
        due.source if due else None,
        min(map(int, upper_ends), default=None),
        risk + (HAZARD_RISKS[case.evidence.hazard[1]] if case.evidence.hazard else 0),
        worst_case(case, sources, tower.zone, now),
    )


def _relied_on(
    fresh: Sequence[FreshEvidence], due: DueDate | None, calendar_due: int | None, rules: Rules
) -> FreshEvidence | None:
    if due and calendar_due and due.day > calendar_due:
        return next(each for each in fresh if not each.lapse and rules.is_fresh(each.day, due.day))
    return fresh[0] if fresh else None


def _present(
    case: StringCase, sources: StringSources, now: Day
) -> tuple[EvidenceSource | None, Interval | None]:
    own, found = case.evidence, [(each, each.track.at(now)) for each in sources.shown]
    if not found:
        return None, None
    shown = max(found, key=lambda each: each[1].high)[0]
    interval = Interval(*map(max, zip(*(each for _, each in found), strict=True)))
    if shown.basis is EvidenceBasis.OWN and not (own.estimate or own.conflict):
        # Several untrusted readings give a better estimate than the worst of them does.
        blended = [
            (1 / source.track.dry(now).variance, math.log(each.mid))
            for source, each in found
            if source.basis is EvidenceBasis.OWN
        ]
        if len(blended) > 1:
            mid = math.exp(sum(w * ln for w, ln in blended) / sum(w for w, _ in blended))
            interval = Interval(min(interval.low, mid), mid, interval.high)
    is_saturated = own.sign and own.sign.lapse is Lapse.SATURATED
    is_saturated = is_saturated and own.sign and not case.history.washed_since(own.sign.day)
    if (own.hazard or is_saturated) and interval.mid < case.limit_mg_cm2:
        return None, None  # It has been seen to be anything but clean, so no grade is better.
    return shown, interval
