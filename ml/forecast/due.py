"""Every rule that sets a due date, and every rule that ends a postponement.

Any evidence may bring a wash forward. Only trusted, recent evidence may postpone one.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from ml.forecast import calendars
from ml.forecast.deposit import Day, DepositTrack
from ml.forecast.intervals import LogEstimate
from ml.forecast.risk import LimitDays
from ml.forecast.rules import Rules
from ml.forecast.seasons import season_around
from ml.forecast.sources import EvidenceBasis, EvidenceSource, StringSources, TowerCase
from ml.forecast.strings import Lapse, StringCase, is_worse

OWN, TOWER, ZONE = EvidenceBasis


class Cause(StrEnum):
    """What set a due date."""

    HAZARD = "hazard"
    FIRM_DEADLINE = "firm_deadline"
    CALENDAR = "calendar"
    BACKLOG = "backlog"
    GOES_STALE = "goes_stale"
    LONGEST_POSTPONEMENT = "longest_postponement"
    READ_OVER_LIMIT = "read_over_limit"
    LIMIT = "limit"
    REWASH = "rewash"
    SEASON = "season"
    NEVER = "never"


class DueDate(NamedTuple):
    day: int
    cause: Cause
    source: EvidenceSource | None = None


class FreshEvidence(NamedTuple):
    """Trusted evidence that is recent enough to postpone a wash."""

    basis: EvidenceBasis
    day: Day
    lapse: Lapse | None
    """What stops it from doing so."""
    lapse_seen_on: EvidenceBasis


class DueFacts(NamedTuple):
    case: StringCase
    sources: StringSources
    limit_days: Mapping[DepositTrack, LimitDays]
    fresh: list[FreshEvidence]
    calendar_due: int | None
    rules: Rules


def due_date(facts: DueFacts) -> DueDate | None:
    """The earliest date that any rule gives. Of equal dates, the first in `RULES` is the cause."""
    due = min((date for rule in RULES for date in rule(facts)), key=_day, default=None)
    if due and facts.case.evidence.hazard:
        return DueDate(due.day, Cause.HAZARD)  # It may be overdue already, but this matters more.
    return due


def _day(due: DueDate) -> int:
    return due.day


def _hazard(facts: DueFacts) -> Iterator[DueDate]:
    if day := facts.case.evidence.first_hazard_on:
        yield DueDate(int(day), Cause.HAZARD)


def _firm_deadline(facts: DueFacts) -> Iterator[DueDate]:
    case = facts.case
    if day := case.calendar.firm(case.history.last_wash, case.known_since):
        yield DueDate(day, Cause.FIRM_DEADLINE)


def _calendar(facts: DueFacts) -> Iterator[DueDate]:
    """A postponement ends no later than its evidence, so it lapses even if nothing reruns."""
    if (due := facts.calendar_due) is None:
        return
    read_on = max((int(each.day) for each in facts.fresh if not each.lapse), default=0)
    longest = due + facts.rules.max_postponement_days
    if (until := min(read_on + facts.rules.fresh_days, longest)) > due:
        yield DueDate(until, Cause.LONGEST_POSTPONEMENT if until == longest else Cause.GOES_STALE)
    else:
        yield DueDate(due, Cause.CALENDAR if facts.case.history.washes else Cause.BACKLOG)


def _season(facts: DueFacts) -> Iterator[DueDate]:
    """A string that will not last out a season is washed before it starts."""
    case, joint = facts.case, facts.sources.joint
    for source in facts.sources.acting if case.calendar.seasons else ():
        days = facts.limit_days[source.track]
        day = days.priced if source is joint else days.upper_end
        if day and (season := season_around(case.calendar.seasons, day)):
            earliest = (case.history.last_wash or 0) + facts.rules.rewash_days
            if earliest < season[0]:
                yield DueDate(season[0], Cause.SEASON, source)


def _limit(facts: DueFacts) -> Iterator[DueDate]:
    """A single reading is acted on at its upper end, and the joint estimate at the priced chance.

    Outside a line's risk seasons the price is nil, which leaves the cap of one in three.
    """
    for source in facts.sources.alone:
        yield from _not_too_soon(facts, source, facts.limit_days[source.track].upper_end)
    if joint := facts.sources.joint:
        days, seasons = facts.limit_days[joint.track], facts.case.calendar.seasons
        day = days.priced
        if day and (season := season_around(seasons, day)):
            day = min(max(day, season[0]), days.latest or math.inf)
        yield from _not_too_soon(facts, joint, day)


def _read_over_limit(facts: DueFacts) -> Iterator[DueDate]:
    """Neighbours and earlier readings cannot outvote the string's own latest one."""
    case, readings = facts.case, facts.case.evidence.trusted
    for seen in reversed(readings):
        if int(seen.day) < int(readings[-1].day) or case.history.washed_since(seen.day):
            return
        if seen.interval.mid > case.limit_mg_cm2:
            source = EvidenceSource(seen.track(case.history), OWN, True, seen.day)
            yield DueDate(int(seen.day), Cause.READ_OVER_LIMIT, source)


def _not_too_soon(facts: DueFacts, source: EvidenceSource, day: Day | None) -> Iterator[DueDate]:
    """Only the string's own new reading can hurry a second wash."""
    if day is None:
        return
    washed, own = facts.case.history.last_wash, facts.case.evidence.estimate
    if source is facts.sources.joint:
        read_on = own.day if own else 0
    else:
        read_on = source.day if source.basis is OWN else 0
    if washed and washed > read_on and (earliest := int(washed) + facts.rules.rewash_days) > day:
        yield DueDate(earliest, Cause.REWASH, source)
    else:
        yield DueDate(int(day), Cause.LIMIT, source)


RULES: tuple[Callable[[DueFacts], Iterator[DueDate]], ...] = (
    _hazard,
    _firm_deadline,
    _calendar,
    _season,
    _limit,
    _read_over_limit,
)


def fresh_evidence(
    case: StringCase, tower: TowerCase, sources: StringSources, rules: Rules, now: Day
) -> list[FreshEvidence]:
    """Nearest first. Whatever lapses the nearer lapses those after it too."""
    own = case.evidence.estimate
    days = (own and own.day, tower.fit and tower.fit.day, tower.zone.covered_on)
    return [
        FreshEvidence(basis, day, *next(_lapses(case, tower, sources, basis, day, now, rules)))
        for basis, day in zip(EvidenceBasis, days, strict=True)
        if day and rules.is_fresh(day, now)
    ]


def _lapses(
    case: StringCase,
    tower: TowerCase,
    sources: StringSources,
    basis: EvidenceBasis,
    read_on: Day,
    now: Day,
    rules: Rules,
) -> Iterator[tuple[Lapse | None, EvidenceBasis]]:
    """What stops this evidence from postponing the wash, and where it was seen; gravest first."""
    own, history, recent = case.evidence, case.history, now - rules.fresh_days - 1
    mates = [mate.evidence for mate in tower.witnesses if mate.evidence is not own]
    inherits = basis is not OWN

    def stands(day: Day) -> bool:
        return day > recent or not history.washed_since(day)

    if own.sign and stands(own.sign.day):
        yield own.sign.lapse, OWN
    if inherits and sources.joint:
        expected = sources.joint.track.without_rain
        if any(is_worse(seen.interval, expected.dry(seen.day)) for seen in own.unanswered):
            yield Lapse.WORSE, OWN
    for mate in mates:
        if mate.sign and (mate.hazard or mate.sign.day > (recent if inherits else read_on)):
            yield mate.sign.lapse, TOWER
    if basis is ZONE and (tower.zone.doubted_on or 0) > recent:
        yield Lapse.WORSE, ZONE
    if own.unread_on and stands(own.unread_on):
        yield Lapse.UNREAD, OWN
    if inherits and any((mate.unread_on or 0) > recent for mate in mates):
        yield Lapse.UNREAD, TOWER
    yield None, OWN


def calendar_due(case: StringCase, rules: Rules) -> int | None:
    if case.history.last_wash:
        return case.calendar.after_wash(case.history.last_wash)
    risk = assumed(case, case.known_since).chance_over(case.limit_mg_cm2) * case.weight
    return case.calendar.in_backlog(case.known_since, rules.backlog_days, risk, case.place)


def assumed(case: StringCase, day: Day) -> LogEstimate:
    """The ESDD of a string with no evidence, by its site class."""
    ln, variance = calendars.assumed_equilibrium(case.site_class, case.has_flashed_over)
    share = case.history.share(day).mid if case.history.washes else 1
    return LogEstimate(ln + math.log(share), variance)
