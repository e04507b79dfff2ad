import math
from datetime import date

import pytest

from ml.forecast import inspections
from ml.forecast.calendars import Calendar
from ml.forecast.deposit import Rain
from ml.forecast.fusion import Lapse
from ml.forecast.grounds import Basis
from ml.forecast.inspections import Outcome
from ml.forecast.judgement import Cause
from ml.forecast.readings import Reading
from ml.forecast.rules import Criticality, Rules, limit_mg_cm2, nsdd_factor, um_kv
from ml.grading.assessment import HazardKind
from tests.support.forecasts import NOW, RULES, TODAY, case, judge, seen, tower

CLEAN = seen(10, 0.02)


def test_the_limit_follows_creepage_per_phase_to_earth_kv_material_and_criticality():
    at_reference = 35 * 220 / math.sqrt(3)
    assert limit_mg_cm2(RULES, at_reference, 220) == pytest.approx(0.1)
    assert limit_mg_cm2(RULES, 5500, 220) == pytest.approx(0.1 * (43.301 / 35) ** (1 / 0.3), 1e-3)
    assert limit_mg_cm2(RULES, None, 220, 1.25, Criticality.CRITICAL) == pytest.approx(0.08)
    assert limit_mg_cm2(RULES, 5500, 0.22) == pytest.approx(0.4)


def test_summed_rain_agrees_with_stepping_through_the_days():
    falls, esdd = {103: 25.0, 110: 4.0, 140: 55.0}, 0.05
    for day in range(100, 200):
        esdd = 0.2 + (esdd - 0.2) * math.exp(-1 / 365)
        esdd *= 0.99 ** (max(falls.get(day, 0) - 5, 0) / 10)
    assert Rain(RULES, {50: 80.0} | falls).grown(0.05, 0.2, 100, 200) == pytest.approx(esdd)


def test_a_clean_trusted_reading_postpones_until_it_goes_stale():
    judged = judge(CLEAN)
    assert (judged.calendar_due, judged.due) == (TODAY + 15, TODAY + 170)
    assert judged.cause is Cause.GOES_STALE
    assert not judge(seen(181, 0.02)).postponed
    assert not judge(seen(10, 0.02, trusted=False)).postponed


def test_a_postponement_has_a_longest_length():
    assert judge(CLEAN, rules=Rules(max_postponement_days=20)).due == TODAY + 35


def test_a_wash_is_due_on_the_day_that_the_upper_end_reaches_the_limit():
    judged = judge(seen(10, 0.063))
    track = judged.shown.track
    assert track.high_at(judged.due) <= 0.1 < track.high_at(judged.due + 1)


@pytest.mark.parametrize(
    ("later", "lapse"),
    [
        (Reading(TODAY, "uv", saturated=True), Lapse.SATURATED),
        (Reading(TODAY, "uv", hazard=HazardKind.HEAVY_ACTIVITY), Lapse.HAZARD),
        (seen(0, 0.035, trusted=False, reach=2), Lapse.WORSE),
        (seen(0, 0.035), Lapse.WORSE),
    ],
)
def test_a_later_warning_ends_the_postponement_for_all_that_leaned_on_it(later, lapse):
    assert all(each.postponed for each in tower(case(CLEAN), case()))
    own, mate = tower(case(CLEAN, later), case())
    (far,) = tower(case(), zone=[case(CLEAN, later)])
    assert own.grounds.lapse is lapse
    assert not any(each.postponed or each.trusted for each in (own, mate, far))


def test_a_flashover_does_not_move_a_date_set_by_earlier_heavy_activity():
    heavy = Reading(TODAY - 3, "uv", hazard=HazardKind.HEAVY_ACTIVITY)
    assert judge(heavy, Reading(TODAY, "report", hazard=HazardKind.FLASHOVER)).due == TODAY - 3


def test_a_saturated_string_does_not_keep_or_inherit_a_low_grade():
    saturated = Reading(TODAY, "uv", saturated=True)
    assert judge(CLEAN, saturated).band is None
    assert tower(case(saturated), case(CLEAN))[0].band is None


def test_a_trusted_reading_on_a_later_day_answers_a_warning():
    assert judge(CLEAN, Reading(TODAY - 5, "uv", saturated=True), seen(1, 0.02)).postponed


def test_two_sources_that_agree_narrow_the_band_and_the_surer_counts_for_more():
    uv, swab = seen(0, 0.04, reach=1.5), seen(-0.1, 0.03, instrument="swab", reach=1.28)
    band = judge(uv, swab).band
    assert 0.03 < band.mid < math.sqrt(0.03 * 0.04)
    assert band.high / band.mid < 1.28


def test_the_newer_reading_counts_for_more():
    assert judge(seen(150, 0.05), seen(0, 0.04), washed=(900,)).band.mid < 0.045


@pytest.mark.parametrize("trusted", [True, False])
@pytest.mark.parametrize("dirty_days_ago", [3, 20])
def test_when_sources_conflict_the_worse_governs(trusted, dirty_days_ago):
    string = case(CLEAN, seen(dirty_days_ago, 0.3, trusted, "current"))
    (judged,) = tower(string)
    assert string.own.conflict
    assert judged.band.mid >= 0.3
    assert judged.due <= TODAY


def test_salt_that_vanishes_with_no_wash_is_a_conflict_whatever_rain_fell():
    monsoon = dict.fromkeys(range(20, 90), 100.0)
    judged = judge(seen(100, 0.3), CLEAN, rain=monsoon)
    assert judged.band.high > 0.3
    assert not case(seen(100, 0.3), CLEAN, washed=(50,)).own.conflict


def test_a_wash_cleans_only_partly_and_rain_lowers_only_the_estimate():
    low, mid, high = judge(seen(1, 0.4), washed=(300, 0)).band
    assert (low, mid, high) == pytest.approx((0.15 * 0.4 / 1.4, 0.12, 0.28), rel=0.06)
    dry, wet = judge(seen(30, 0.05)).band, judge(seen(30, 0.05), rain={5: 100.0}).band
    assert wet.mid < 0.93 * dry.mid
    assert wet.high == dry.high


def test_build_up_is_learnt_from_how_soon_it_got_dirty_and_from_the_neighbours():
    def settled(judged):
        return judged.shown.track.settled.mid

    alone = settled(judge(seen(0, 0.04)))
    assert settled(judge(seen(0, 0.04), washed=(60,))) > 1.5 * alone
    assert settled(tower(case(seen(0, 0.04)), zone=[case(seen(0, 0.3))] * 3)[0]) > 1.2 * alone


def test_inference_widens_the_band_at_each_step_outwards():
    own, mate = tower(case(CLEAN), case())
    (far,) = tower(case(), zone=[case(CLEAN)])
    assert [each.shown.basis for each in (own, mate, far)] == list(Basis)
    assert own.band.high < mate.band.high < far.band.high
    assert far.band.mid == pytest.approx(own.band.mid)


def test_a_zone_is_no_cleaner_than_the_dirtiest_of_its_few_references():
    (far,) = tower(case(), zone=[case(CLEAN)] * 5 + [case(seen(10, 0.12))])
    assert far.band.high > 0.12
    assert not far.postponed


def test_a_clean_zone_does_not_overrule_a_string_once_found_dirty():
    (judged,) = tower(case(seen(300, 0.2)), zone=[case(CLEAN)] * 20)
    assert judged.band.mid >= 0.2
    assert judged.due < TODAY


def test_a_zone_known_only_provisionally_stays_on_the_calendar():
    (far,) = tower(case(), zone=[case(seen(5, 0.3, trusted=False))])
    assert (far.shown.basis, far.cause) == (Basis.ZONE, Cause.CALENDAR)
    assert far.risk > 0.9


@pytest.mark.parametrize(
    ("washed", "deadline"),
    [
        (date(2026, 9, 1), 2027),
        (date(2026, 11, 20), 2027),
        (date(2026, 5, 5), 2026),
        (date(2026, 8, 1), 2026),
        (date(2026, 8, 2), 2027),
    ],
)
def test_a_wash_meets_a_yearly_deadline_only_in_the_ninety_days_before_it(washed, deadline):
    due = Calendar(deadline=(10, 31)).after_wash(washed.toordinal())
    assert date.fromordinal(due) == date(deadline, 10, 31)


def test_the_backlog_is_staged_by_risk():
    classes = ("Very heavy", "medium", "b", "class a")
    days = [judge(washed=(), site_class=name, place=0.5).due - TODAY for name in classes]
    assert days == sorted(set(days))
    assert days[-1] <= RULES.backlog_days
    assert judge(washed=(), site_class="a", place=0.5, has_flashed_over=True).due == TODAY + days[0]


def test_one_string_is_called_for_an_unseen_tower_and_none_for_a_wash_that_must_happen():
    def called(*cases):
        return [call for call in inspections.calls(cases, tower(*cases), RULES, NOW) if call]

    assert len(called(case(), case(), case())) == 1
    assert called(case(seen(1, 0.3)), case()) == []
    (again,) = called(case(CLEAN), case())
    assert again.day == TODAY + 170 - 40


def test_a_string_that_the_speaker_cannot_speak_for_is_called_itself():
    def called(*cases):
        return [bool(call) for call in inspections.calls(cases, tower(*cases), RULES, NOW)]

    assert called(case(CLEAN), case(seen(150, 0.02)), case()) == [True, True, False]
    washed = {"washed": (60, 15)}
    unseen_since = case(seen(20, 0.2), **washed)
    assert tower(unseen_since)[0].cause is Cause.REWASH
    assert called(case(seen(1, 0.02), **washed), unseen_since)[1]


def test_a_string_that_may_outgrow_even_a_monthly_calendar_is_called():
    string = case(seen(200, 0.3), washed=range(5, 400, 30), calendar=Calendar(30))
    (judged,) = tower(string)
    assert judged.cause is Cause.CALENDAR
    assert inspections.calls([string], [judged], RULES, NOW)[0].day < judged.due


@pytest.mark.parametrize(
    ("after", "outcome"),
    [(0.04, Outcome.WORKED), (0.08, Outcome.UNCLEAR), (0.14, Outcome.FAILED)],
)
def test_the_next_inspection_says_whether_a_wash_worked(after, outcome):
    readings, upkeep = [seen(30, 0.15), seen(15, after)], case(washed=(350, 20)).upkeep
    assert inspections.check_wash(readings, upkeep, TODAY - 20, 0.1).outcome is outcome
    assert inspections.check_wash(readings, upkeep, TODAY - 350, 0.1).outcome is Outcome.UNCHECKED


@pytest.mark.parametrize(
    ("nominal", "stated", "um"),
    [
        (132, None, 145),
        (145, None, 145),
        (400, None, 420),
        (90, None, 99),
        (132, 170, 170),
        (None, 245, 245),
        (220, 22, 220),
        (None, None, None),
    ],
)
def test_the_highest_voltage_comes_from_the_register_or_the_table(nominal, stated, um):
    assert um_kv(nominal, stated) == pytest.approx(um)


@pytest.mark.parametrize(("nsdd", "factor"), [(None, 1), (0.05, 1), (0.5, 1), (4.0, 0.40613)])
def test_a_heavy_non_soluble_deposit_lowers_the_limit_and_a_light_one_does_not_raise_it(
    nsdd, factor
):
    assert nsdd_factor(RULES, nsdd) == pytest.approx(factor, rel=1e-4)


def test_a_zone_postpones_only_while_three_of_its_towers_have_fresh_evidence():
    def due(*days_ago):
        return tower(case(), zone=[case(seen(days, 0.004)) for days in days_ago])[0].due

    assert due(1, 1) == due(1, 1, 181) == TODAY + 15
    assert due(1, 1, 100) == due(1, 1, 100, 170) == TODAY + 80
