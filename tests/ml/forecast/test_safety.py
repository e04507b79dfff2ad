"""The rules that keep a dirty string from being called clean, over any history."""

import math
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from ml.forecast import inspections
from ml.forecast.bands import Band
from ml.forecast.calendars import Calendar
from ml.forecast.readings import Reading
from ml.grading.assessment import HazardKind
from tests.support.forecasts import NOW, RULES, TODAY, case, judge, seen, tower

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
rains = st.dictionaries(st.integers(1, 500), st.floats(0, 200), max_size=8)
details = st.fixed_dictionaries(
    {
        "washed": st.lists(days_ago, max_size=3),
        "calendar": st.sampled_from(
            [Calendar(30), Calendar(365), Calendar(), Calendar(None, (7, 1))]
        ),
        "rain": rains,
    }
)


def due(judged):
    return judged.due or math.inf


def neighbourhood(own, mate, far, shared):
    return tower(case(*own, **shared), case(*mate, **shared), zone=[case(*far, **shared)])[0]


@settings(quick, max_examples=300)
@given(histories, histories, histories, untrusted, st.integers(0, 2), details)
def test_untrusted_evidence_anywhere_never_postpones(own, mate, far, extra, where, shared):
    before = neighbourhood(own, mate, far, shared)
    (own, mate, far)[where].append(extra)
    assert due(neighbourhood(own, mate, far, shared)) <= due(before)


@settings(quick, max_examples=200)
@given(histories, histories, graded(st.booleans()), st.floats(1, 5), st.integers(0, 1), details)
def test_a_dirtier_reading_never_postpones_unless_it_ends_a_disagreement(
    own, mate, reading, factor, where, shared
):
    def with_reading(band):
        lists = [[*own], [*mate]]
        lists[where].append(replace(reading, band=band))
        cases = [case(*each, **shared) for each in lists]
        return tower(*cases)[0], cases[where].own

    before, weighed = with_reading(reading.band)
    after, _ = with_reading(Band(*(end * factor for end in reading.band)))
    assert due(after) <= due(before) or weighed.doubt or before.grounds.lapse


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


@quick
@given(histories, histories, histories, details)
def test_only_fresh_trusted_evidence_postpones_and_never_past_its_own_end(own, mate, far, shared):
    judged = neighbourhood(own, mate, far, shared)
    assert due(judged) <= (judged.calendar_due or math.inf) or judged.postponed
    if judged.postponed:
        latest = max(each.day for each in (*own, *mate, *far) if each.trusted)
        assert TODAY <= int(latest) + RULES.fresh_days >= judged.due
        assert judged.due <= judged.calendar_due + RULES.max_postponement_days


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
