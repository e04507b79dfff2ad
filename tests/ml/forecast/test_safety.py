"""The rules that keep a dirty string from being called clean, over any history."""

import math
from collections import Counter
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from ml.forecast.calendars import WashCalendar
from ml.forecast.intervals import Interval
from ml.forecast.readings import EsddReading
from ml.forecast.seasons import RiskSeason, YearlyDay
from ml.forecast.sources import EvidenceBasis
from ml.forecast.strings import Lapse
from ml.grading.assessment import HazardKind
from tests.support.forecasts import RULES, TODAY, case, judge, requested, seen, tower

DISAGREEMENTS = (Lapse.CONFLICT, Lapse.WORSE)
quick = settings(max_examples=100, derandomize=True, deadline=None)
# Few distinct days, so that readings and washes often share one.
days_ago = st.sampled_from([0, 1, 1, 9, 25, 40, 120, 179, 200, 400, 900]).flatmap(
    lambda day: st.sampled_from([day, day - 0.25, day - 0.5])
)
esdd = st.sampled_from([0.004, 0.01, 0.015, 0.02, 0.03, 0.05, 0.09, 0.3])


def graded(trusted):
    return st.builds(seen, days_ago, esdd, trusted, st.sampled_from("ab"), st.floats(1.1, 2.5))


inconclusive = st.builds(
    EsddReading,
    days_ago.map(lambda ago: TODAY - ago),
    st.just("a"),
    saturated=st.booleans(),
    hazard=st.sampled_from([None, None, *HazardKind]),
    unread=st.booleans(),
)
untrusted = st.one_of(graded(st.just(False)), graded(st.just(False)), inconclusive)
histories = st.lists(st.one_of(graded(st.just(True)), graded(st.booleans()), untrusted), max_size=4)
clean = st.builds(seen, st.sampled_from([0, 9, 40, 120]), st.sampled_from([0.004, 0.01, 0.02]))
promising = st.one_of(histories, st.lists(clean, min_size=1, max_size=2))
"""Often enough to postpone a wash, which a history drawn at random seldom is."""
unseen = st.builds(list)
factors = st.sampled_from([1.2, 2, 3, 5, 9])
zones = st.lists(promising, max_size=4) | st.lists(st.tuples(clean), min_size=2, max_size=4)
rains = st.dictionaries(st.integers(1, 500), st.floats(0, 200), max_size=8)
details = st.fixed_dictionaries(
    {
        "washed": st.one_of(st.just([350]), st.lists(days_ago, max_size=3)),
        "calendar": st.sampled_from(
            [
                *(WashCalendar(365), WashCalendar(30), WashCalendar()),
                WashCalendar(None, (YearlyDay(7, 1),)),
                WashCalendar(365, seasons=(RiskSeason(YearlyDay(8, 1), YearlyDay(10, 31)),)),
            ]
        ),
        "rain": rains,
    }
)


def due(judged):
    return judged.due or math.inf


def neighbourhood(own, mate, far, shared):
    return tower(case(*own, **shared), case(*mate, **shared), zone=[case(*far, **shared)] * 3)[0]


@settings(quick, max_examples=300)
@given(promising, promising, promising, untrusted, st.integers(0, 2), details)
def test_untrusted_evidence_anywhere_never_postpones(own, mate, far, extra, where, shared):
    before = neighbourhood(own, mate, far, shared)
    (own, mate, far)[where].append(extra)
    assert due(neighbourhood(own, mate, far, shared)) <= due(before)


def test_a_dirtier_reading_never_postpones_unless_it_ends_a_disagreement():
    tried = Counter()

    @settings(quick, max_examples=300)
    @given(promising, promising, clean | graded(st.booleans()), factors, st.booleans(), details)
    def check(own, mate, reading, factor, on_mate, shared):
        def with_reading(interval):
            lists = [[*own], [*mate]]
            lists[on_mate].append(replace(reading, interval=interval))
            cases = [case(*each, **shared) for each in lists]
            judged = tower(*cases)[0]
            weighed = cases[on_mate].evidence
            # By each mark of a disagreement, since a later warning hides it from `sign`.
            marks = {(each.day, each.instrument, each.trusted) for each in weighed.unanswered}
            marks |= {"conflict"} if weighed.conflict else set()
            marks |= {"lapse"} if judged.lapse in DISAGREEMENTS else set()
            return judged, marks

        before, disagreements = with_reading(reading.interval)
        after, left = with_reading(Interval(*(end * factor for end in reading.interval)))
        ended = disagreements - left
        tried["later" if due(after) > due(before) else "sooner"] += due(after) != due(before)
        assert ended or due(after) <= due(before)

    check()
    assert tried["sooner"] >= 30
    assert tried["later"] <= 30


@quick
@given(histories.flatmap(lambda h: st.tuples(st.just(h), st.permutations(h))), details)
def test_the_order_of_arrival_does_not_matter(orders, shared):
    first, second = (judge(*order, **shared) for order in orders)
    assert (first.interval, first.due, first.trusted) == (
        second.interval,
        second.due,
        second.trusted,
    )


@quick
@given(histories, histories, histories, details)
def test_rain_never_lowers_the_upper_end_or_postpones(own, mate, far, shared):
    dry = neighbourhood(own, mate, far, shared | {"rain": {}})
    wet = neighbourhood(own, mate, far, shared)
    assert due(wet) <= due(dry)
    assert not (wet.interval and dry.interval) or wet.interval.high >= dry.interval.high * (
        1 - 1e-9
    )


def test_only_fresh_trusted_evidence_postpones_and_never_past_its_own_end():
    postponed = Counter()

    @settings(quick, max_examples=300)
    @given(unseen | promising, unseen | histories, zones, details)
    def check(own, mate, others, shared):
        zone = [case(*each, **shared) for each in others]
        judged = tower(case(*own, **shared), case(*mate, **shared), zone=zone)[0]
        if judged.calendar_due is None or judged.due <= judged.calendar_due:
            return
        # Worked out here from the readings alone: its own tower's, or the third latest tower's.
        near, *far = (
            max((int(each.day) for each in readings if each.trusted), default=0)
            for readings in ([*own, *mate], *others)
        )
        evidence_on = max(near, sorted([0, 0, near, *far])[-3])
        assert TODAY <= evidence_on + RULES.fresh_days >= judged.due
        assert judged.due <= judged.calendar_due + RULES.max_postponement_days
        warned = [each.day for each in own if each.saturated or each.hazard]
        answered = max((each.day for each in own if each.trusted), default=0)
        washed = TODAY - min(shared["washed"], default=TODAY)
        assert all(day < answered or day < washed <= TODAY for day in warned)
        postponed[judged.fresh.basis] += 1

    check()
    assert postponed.keys() == set(EvidenceBasis)


@quick
@given(histories, histories, details)
def test_every_interval_is_in_order_and_every_inspection_is_worth_something(own, mate, shared):
    cases = [case(*own, **shared), case(*mate, **shared)]
    judged = tower(*cases)
    assert all(
        0 < each.interval.low <= each.interval.mid <= each.interval.high
        for each in judged
        if each.interval
    )
    assert all(call.worth > 0 for call in requested(*cases) if call)


@quick
@given(graded(st.booleans()), st.integers(2, 40))
def test_repeats_from_one_instrument_on_one_day_count_once(reading, count):
    assert judge(*[reading] * count).interval == judge(reading).interval


@quick
@given(graded(st.just(True)), rains)
def test_between_washes_the_interval_widens_with_time(reading, rain):
    track = judge(reading, washed=(1000,), rain=rain).shown.track
    early, late = (track.at(reading.day + days) for days in (0, 90))
    assert late.high > early.high
    assert late.high / late.low > early.high / early.low


trusted_histories = st.lists(clean | graded(st.just(True)), min_size=1, max_size=3)


def test_a_dirtier_reading_elsewhere_in_the_zone_never_postpones():
    tried = Counter()

    @settings(quick, max_examples=150)
    @given(unseen | promising, unseen | trusted_histories, clean, st.floats(2, 20), details)
    def check(own, far, reading, factor, shared):
        def with_reading(interval):
            other = case(*far, replace(reading, interval=interval), **shared)
            rest = [case(seen(9, 0.02), **shared)] * 2
            return tower(case(*own, **shared), zone=[other, *rest])[0], other.evidence

        before, weighed = with_reading(reading.interval)
        after, _ = with_reading(Interval(*(end * factor for end in reading.interval)))
        if not (weighed.sign or weighed.surge_on or before.lapse in DISAGREEMENTS):
            assert due(after) <= due(before)
            tried[due(after) < due(before)] += 1

    check()
    assert tried[True] >= 20


@quick
@given(histories, histories, histories, untrusted, st.integers(0, 2), details)
def test_untrusted_evidence_never_lowers_the_worst_case(own, mate, far, extra, where, shared):
    before = neighbourhood(own, mate, far, shared).worst_case or 0
    (own, mate, far)[where].append(extra)
    assert (neighbourhood(own, mate, far, shared).worst_case or 0) >= before * (1 - 1e-9)


@quick
@given(trusted_histories, histories, histories, details, st.sampled_from([0.1, 1, 20]))
def test_at_any_price_it_is_washed_before_its_chance_passes_a_third(own, mate, far, shared, price):
    rules = replace(RULES, risk_price=price, rewash_days=0)
    first, *others = (case(*each, rules=rules, **shared) for each in (own, mate, far))
    judged = tower(first, others[0], zone=others[1:], rules=rules)[0]
    track = judged.sources.joint.track
    day = min(due(judged), TODAY + 3000)
    assert day <= track.ahead.start or track.dry(day).chance_over(0.1) <= 1 / 3 + 1e-4
