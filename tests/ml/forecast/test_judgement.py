import math
from datetime import date

import pytest

from ml.forecast import judgement
from ml.forecast.calendars import WashCalendar
from ml.forecast.deposit import Rain
from ml.forecast.due import Cause
from ml.forecast.judgement import as_it_stood
from ml.forecast.readings import EsddReading
from ml.forecast.risk import accepted_chance
from ml.forecast.rules import Criticality, Rules, limit_mg_cm2, nsdd_factor, um_kv
from ml.forecast.seasons import YearlyDay
from ml.forecast.sources import EvidenceBasis
from ml.forecast.strings import Lapse
from ml.forecast.wash_checks import WashEffect, check_wash
from ml.forecast.zones import station_reference
from ml.grading.assessment import HazardKind
from tests.support.forecasts import NOW, RULES, TODAY, case, judge, requested, seen, tower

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


def test_a_wash_is_due_on_the_last_day_under_the_chance_that_the_price_accepts():
    judged = judge(seen(10, 0.063), calendar=WashCalendar())
    track, washed = judged.shown.track, TODAY - 350
    on_the_day, next_day = (
        track.dry(day).chance_over(0.1) / accepted_chance(day - washed, RULES)
        for day in (judged.due, judged.due + 1)
    )
    assert judged.cause is Cause.LIMIT
    assert on_the_day < 1 <= next_day
    assert track.at(judged.limit_day).high < 0.1 <= track.at(judged.limit_day + 1).high
    assert judge(seen(10, 0.063), rules=Rules(risk_price=10)).due < judged.due


def test_a_string_that_dirties_fast_is_allowed_a_higher_chance_than_a_slow_one():
    def chance_when_due(washed):
        judged = judge(seen(0, 0.06), washed=washed)
        return judged.shown.track.dry(judged.due).chance_over(0.1)

    assert 1.3 * chance_when_due((700, 350)) < chance_when_due((90, 40)) <= 1 / 3


def test_an_untrusted_result_is_acted_on_at_its_upper_end():
    judged = judge(seen(10, 0.03, trusted=False, reach=2), washed=(100,))
    assert (judged.cause, judged.due) == (Cause.LIMIT, judged.limit_day)


def test_clean_neighbours_cannot_outvote_a_reading_over_the_limit():
    mates = [case(seen(1, 0.02)) for _ in range(5)]
    judged = tower(case(seen(1, 0.102)), *mates, zone=mates, rules=Rules(risk_price=0.1))[0]
    assert judged.due < TODAY
    assert judged.interval.high > 0.102


def test_readings_of_its_mates_narrow_a_strings_interval():
    def reach(*mates):
        interval = tower(case(CLEAN), *mates)[0].interval
        return interval.high / interval.mid

    assert reach(case(CLEAN), case(CLEAN)) < reach(case(CLEAN)) < reach()


def test_a_surge_on_one_tower_brings_forward_and_calls_for_the_towers_not_read_since():
    near, calm = case(seen(20, 0.064)), case(seen(90, 0.03), seen(2, 0.035))
    stormy = case(seen(90, 0.03), seen(2, 0.11))
    assert tower(near, zone=[stormy])[0].due < TODAY < tower(near, zone=[calm])[0].due
    assert requested(near, zone=[stormy])[0].day <= TODAY < requested(near, zone=[calm])[0].day
    assert tower(case(seen(1, 0.04)), zone=[stormy])[0].postponed


def test_a_monitoring_station_informs_its_zone_but_is_not_one_of_its_three_towers():
    def station(esdd):
        return [station_reference([seen(5, esdd)], case().history, RULES, NOW)]

    two = [case(CLEAN)] * 2
    assert not tower(case(), zone=two, stations=station(0.02))[0].postponed
    (alone,) = tower(case(), stations=station(0.2))
    assert (alone.shown.basis, alone.cause) == (EvidenceBasis.ZONE, Cause.LIMIT)
    assert alone.interval.mid == pytest.approx(0.2, rel=0.02)


def test_a_past_day_is_judged_by_what_was_known_then():
    early, late, then = seen(200, 0.03), seen(20, 0.2), TODAY - 100

    def on_that_day(readings, washed):
        string = as_it_stood(case(*readings, washed=washed), readings, then, RULES)
        return judgement.judge(judgement.in_one_zone([[string]], RULES), RULES, then)[0][0]

    with_later, without = on_that_day([early, late], (350, 50)), on_that_day([early], (350,))
    assert (with_later.interval, with_later.due) == (without.interval, without.due)
    assert 0.03 < without.interval.mid < 0.05


@pytest.mark.parametrize(
    ("later", "lapse"),
    [
        (EsddReading(TODAY, "uv", saturated=True), Lapse.SATURATED),
        (EsddReading(TODAY, "uv", hazard=HazardKind.HEAVY_ACTIVITY), Lapse.HAZARD),
        (seen(0, 0.035, trusted=False, reach=2), Lapse.WORSE),
        (seen(0, 0.035), Lapse.WORSE),
    ],
)
def test_a_later_warning_ends_the_postponement_for_all_that_leaned_on_it(later, lapse):
    assert all(each.postponed for each in tower(case(CLEAN), case()))
    own, mate = tower(case(CLEAN, later), case())
    (far,) = tower(case(), zone=[case(CLEAN, later)])
    assert own.lapse is lapse
    assert not any(each.postponed or each.trusted for each in (own, mate, far))


def test_a_flashover_does_not_move_a_date_set_by_earlier_heavy_activity():
    heavy = EsddReading(TODAY - 3, "uv", hazard=HazardKind.HEAVY_ACTIVITY)
    assert judge(heavy, EsddReading(TODAY, "report", hazard=HazardKind.FLASHOVER)).due == TODAY - 3


def test_a_saturated_string_does_not_keep_or_inherit_a_low_grade():
    saturated = EsddReading(TODAY, "uv", saturated=True)
    assert judge(CLEAN, saturated).interval is None
    assert tower(case(saturated), case(CLEAN))[0].interval is None


def test_a_trusted_reading_on_a_later_day_answers_a_warning():
    assert judge(CLEAN, EsddReading(TODAY - 5, "uv", saturated=True), seen(1, 0.02)).postponed


def test_two_sources_that_agree_narrow_the_interval_and_the_surer_counts_for_more():
    uv, swab = seen(0, 0.04, reach=1.5), seen(-0.1, 0.03, instrument="swab", reach=1.28)
    interval = judge(uv, swab).interval
    assert 0.03 < interval.mid < math.sqrt(0.03 * 0.04)
    assert interval.high / interval.mid < 1.28


def test_the_newer_reading_counts_for_more():
    assert judge(seen(150, 0.05), seen(0, 0.04), washed=(900,)).interval.mid < 0.045


@pytest.mark.parametrize("trusted", [True, False])
@pytest.mark.parametrize("dirty_days_ago", [3, 20])
def test_when_sources_conflict_the_worse_governs(trusted, dirty_days_ago):
    string = case(CLEAN, seen(dirty_days_ago, 0.3, trusted, "current"))
    (judged,) = tower(string)
    assert string.evidence.conflict
    assert judged.interval.mid >= 0.3
    assert judged.due <= TODAY


def test_salt_that_vanishes_with_no_wash_is_a_conflict_whatever_rain_fell():
    monsoon = dict.fromkeys(range(20, 90), 100.0)
    judged = judge(seen(100, 0.3), CLEAN, rain=monsoon)
    assert judged.interval.high > 0.3
    assert not case(seen(100, 0.3), CLEAN, washed=(50,)).evidence.conflict


def test_a_wash_cleans_only_partly_and_rain_lowers_only_the_estimate():
    low, mid, high = judge(seen(1, 0.4), washed=(300, 0)).interval
    reach = math.exp(math.hypot(math.log(1.4), math.log(0.5 / 0.3)))
    assert (low, mid, high) == pytest.approx((0.12 / reach, 0.12, 0.12 * reach), rel=0.06)
    dry, wet = judge(seen(30, 0.05)).interval, judge(seen(30, 0.05), rain={5: 100.0}).interval
    assert wet.mid < 0.93 * dry.mid
    assert wet.high == dry.high


def test_build_up_is_learnt_from_how_soon_it_got_dirty_and_from_the_neighbours():
    def equilibrium(judged):
        return judged.shown.track.equilibrium

    alone = equilibrium(judge(seen(0, 0.04)))
    assert equilibrium(judge(seen(0, 0.04), washed=(60,))) > 1.5 * alone
    assert equilibrium(tower(case(seen(0, 0.04)), zone=[case(seen(0, 0.3))] * 3)[0]) > 1.2 * alone


def test_inference_widens_the_interval_at_each_step_outwards():
    own, mate = tower(case(CLEAN), case())
    (far,) = tower(case(), zone=[case(CLEAN)])
    assert [each.shown.basis for each in (own, mate, far)] == list(EvidenceBasis)
    assert own.interval.high < mate.interval.high < far.interval.high
    assert far.interval.mid == pytest.approx(own.interval.mid)


def test_a_zone_is_no_cleaner_than_the_dirtiest_of_its_few_references():
    (far,) = tower(case(), zone=[case(CLEAN)] * 5 + [case(seen(10, 0.12))])
    assert far.interval.high > 0.12
    assert not far.postponed


def test_a_clean_zone_does_not_overrule_a_string_once_found_dirty():
    (judged,) = tower(case(seen(300, 0.2)), zone=[case(CLEAN)] * 20)
    assert judged.interval.mid >= 0.2
    assert judged.due < TODAY


def test_a_zone_known_only_provisionally_stays_on_the_calendar():
    (far,) = tower(case(), zone=[case(seen(5, 0.3, trusted=False))])
    assert (far.shown.basis, far.cause) == (EvidenceBasis.ZONE, Cause.CALENDAR)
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
    due = WashCalendar(deadlines=(YearlyDay(10, 31),)).after_wash(washed.toordinal())
    assert date.fromordinal(due) == date(deadline, 10, 31)


def test_the_backlog_is_staged_by_risk():
    classes = ("Very heavy", "medium", "b", "class a")
    days = [judge(washed=(), site_class=name, place=0.5).due - TODAY for name in classes]
    assert days == sorted(set(days))
    assert days[-1] <= RULES.backlog_days
    assert judge(washed=(), site_class="a", place=0.5, has_flashed_over=True).due == TODAY + days[0]


def test_one_string_is_called_for_an_unseen_tower_and_none_for_a_wash_that_must_happen():
    assert sum(map(bool, requested(case(), case(), case()))) == 1
    assert not any(requested(case(seen(1, 0.3)), case()))
    (again,) = filter(None, requested(case(CLEAN), case()))
    assert TODAY + 170 - 40 <= again.day <= TODAY + 170 - 14


def test_the_string_that_has_gone_longest_unread_is_called_unless_one_must_answer_for_itself():
    assert [bool(each) for each in requested(case(CLEAN), case(seen(150, 0.02)))] == [False, True]
    washed = {"washed": (60, 15)}
    unseen_since = case(seen(20, 0.4), **washed)
    assert tower(unseen_since)[0].cause is Cause.REWASH
    assert requested(case(**washed), unseen_since)[1]


def test_a_tower_that_is_put_off_on_its_zones_evidence_alone_is_called_by_its_calendar_date():
    zone = [case(seen(1, 0.01))] * 3
    assert tower(case(), zone=zone)[0].postponed
    assert requested(case(), zone=zone)[0].day < TODAY + 15


def test_a_dry_spell_calls_for_a_reading_sooner_and_moves_no_date():
    def string(dry_days):
        return case(seen(60, 0.03), washed=(150,), rain=dict.fromkeys(range(dry_days, 400, 5), 20))

    assert requested(string(45))[0].day < requested(string(1))[0].day - 30
    assert tower(string(45))[0].due == tower(string(1))[0].due


def test_inspections_stop_once_they_cost_more_than_they_save():
    def asked(inspection_cost):
        strings = [case(seen(120, 0.04)), case(), case()]
        return sum(map(bool, requested(*strings, rules=RULES.at_costs(100, inspection_cost))))

    assert asked(1) >= asked(25) > asked(500) == 0


def test_a_string_that_may_outgrow_even_a_monthly_calendar_is_called():
    string = case(seen(200, 0.3), washed=range(5, 400, 30), calendar=WashCalendar(30))
    (judged,) = tower(string)
    assert judged.cause is Cause.CALENDAR
    assert requested(string)[0].day < judged.due


@pytest.mark.parametrize(
    ("after", "outcome"),
    [(0.04, WashEffect.WORKED), (0.08, WashEffect.UNCLEAR), (0.14, WashEffect.FAILED)],
)
def test_the_next_inspection_says_whether_a_wash_worked(after, outcome):
    readings, history = [seen(30, 0.15), seen(15, after)], case(washed=(350, 20)).history
    assert check_wash(readings, history, TODAY - 20, 0.1).effect is outcome
    assert check_wash(readings, history, TODAY - 350, 0.1).effect is WashEffect.UNCHECKED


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
