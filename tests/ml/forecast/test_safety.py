"""The rules that keep a dirty string from being called clean, over any history."""

import math
from collections import Counter
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from ml.forecast import inspections
from ml.forecast.bands import Band
from ml.forecast.calendars import Calendar
from ml.forecast.fusion import Lapse
from ml.forecast.grounds import Basis
from ml.forecast.readings import Reading
from ml.grading.assessment import HazardKind
from tests.support.forecasts import NOW, RULES, TODAY, case, judge, seen, tower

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
    Reading,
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
zones = st.lists(promising, max_size=4) | st.lists(st.tuples(clean), min_size=2, max_size=4)
rains = st.dictionaries(st.integers(1, 500), st.floats(0, 200), max_size=8)
details = st.fixed_dictionaries(
    {
        "washed": st.one_of(st.just([350]), st.lists(days_ago, max_size=3)),
        "calendar": st.sampled_from(
            [Calendar(365), Calendar(30), Calendar(), Calendar(None, (7, 1))]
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
    @given(
        promising, promising, clean | graded(st.booleans()), st.floats(1, 5), st.booleans(), details
    )
    def check(own, mate, reading, factor, on_mate, shared):
        def with_reading(band):
            lists = [[*own], [*mate]]
            lists[on_mate].append(replace(reading, band=band))
            cases = [case(*each, **shared) for each in lists]
            judged = tower(*cases)[0]
            weighed = cases[on_mate].own
            return judged, (judged.grounds.lapse, weighed.doubt, len(weighed.hints))

        before, (lapse, doubt, hints) = with_reading(reading.band)
        after, (still, doubt_after, hints_after) = with_reading(
            Band(*(end * factor for end in reading.band))
        )
        disagreed = doubt and doubt.lapse in DISAGREEMENTS
        ended = (disagreed and (doubt_after != doubt or hints_after < hints)) or (
            lapse in DISAGREEMENTS and not still
        )
        tried["excused" if ended else "sooner" if due(after) < due(before) else "same"] += 1
        assert ended or due(after) <= due(before)

    check()
    assert tried["sooner"] >= 30 >= tried["excused"]


@quick
@given(histories.flatmap(lambda h: st.tuples(st.just(h), st.permutations(h))), details)
def test_the_order_of_arrival_does_not_matter(orders, shared):
    first, second = (judge(*order, **shared) for order in orders)
    assert (first.band, first.due, first.trusted) == (second.band, second.due, second.trusted)


@quick
@given(histories, histories, histories, details)
def test_rain_never_lowers_the_upper_end_or_postpones(own, mate, far, shared):
    dry = neighbourhood(own, mate, far, shared | {"rain": {}})
    wet = neighbourhood(own, mate, far, shared)
    assert due(wet) <= due(dry)
    assert not (wet.band and dry.band) or wet.band.high >= dry.band.high * (1 - 1e-9)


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
        postponed[judged.grounds.fresh.basis] += 1

    check()
    assert postponed.keys() == set(Basis)


@quick
@given(histories, histories, details)
def test_every_band_is_in_order_and_every_inspection_is_worth_something(own, mate, shared):
    cases = [case(*own, **shared), case(*mate, **shared)]
    judged = tower(*cases)
    assert all(0 < each.band.low <= each.band.mid <= each.band.high for each in judged if each.band)
    assert all(call.worth > 0 for call in inspections.calls(cases, judged, RULES, NOW) if call)


@quick
@given(graded(st.booleans()), st.integers(2, 40))
def test_repeats_from_one_instrument_on_one_day_count_once(reading, count):
    assert judge(*[reading] * count).band == judge(reading).band


@quick
@given(graded(st.just(True)), rains)
def test_between_washes_the_band_widens_with_time(reading, rain):
    track = judge(reading, washed=(1000,), rain=rain).shown.track
    early, late = (track.at(reading.day + days) for days in (0, 90))
    assert late.high > early.high
    assert late.high / late.low > early.high / early.low
