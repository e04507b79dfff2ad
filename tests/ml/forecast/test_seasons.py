from datetime import date

import pytest

from ml.forecast.calendars import WashCalendar
from ml.forecast.due import Cause
from ml.forecast.seasons import RiskSeason, YearlyDay, propose_seasons
from tests.support.forecasts import TODAY, judge, seen

WINTER = RiskSeason(YearlyDay(11, 1), YearlyDay(2, 29))


def day(text):
    return date.fromisoformat(text).toordinal()


def in_season(first, last, *readings, **details):
    calendar = WashCalendar(seasons=(RiskSeason(YearlyDay(*first), YearlyDay(*last)),))
    return judge(*readings, calendar=calendar, **details)


@pytest.mark.parametrize(
    ("on", "first", "last"),
    [
        ("2026-06-01", "2026-11-01", "2027-02-28"),
        ("2027-02-28", "2026-11-01", "2027-02-28"),
        ("2027-03-01", "2027-11-01", "2028-02-29"),
    ],
)
def test_a_season_may_run_over_new_year(on, first, last):
    assert WINTER.around(day(on)) == (day(first), day(last))


def test_a_string_that_will_not_last_the_season_is_washed_as_it_starts():
    reading, washed = seen(0, 0.048), {"washed": (200,)}
    plain = judge(reading, calendar=WashCalendar(), **washed).due
    assert day("2027-11-01") < plain < day("2028-04-30")
    judged = in_season((11, 1), (4, 30), reading, **washed)
    assert (judged.due, judged.cause) == (day("2027-11-01"), Cause.SEASON)
    assert in_season((7, 1), (8, 31), reading, **washed).due > plain


def test_in_the_dry_months_a_wash_waits_until_the_chance_is_one_in_three():
    reading = seen(0, 0.07)
    judged = in_season((5, 1), (5, 20), reading)
    assert judged.due > judge(reading, calendar=WashCalendar()).due
    assert judged.shown.track.dry(judged.due).chance_over(0.1) == pytest.approx(1 / 3, abs=0.01)


def test_a_string_just_washed_for_the_season_is_not_washed_again_as_it_starts():
    judged = in_season((6, 10), (12, 31), seen(20, 0.1), washed=(150, 5))
    assert (judged.cause, judged.due > TODAY + 30) == (Cause.LIMIT, True)


@pytest.mark.parametrize(
    ("washed", "due"),
    [
        ("2026-08-20", "2026-10-31"),
        ("2026-10-20", "2027-04-18"),
        ("2027-04-18", "2027-09-01"),
    ],
)
def test_a_wash_meets_one_deadline_and_the_interval_still_holds(washed, due):
    calendar = WashCalendar(180, (YearlyDay(9, 1), YearlyDay(10, 31)))
    assert calendar.after_wash(day(washed)) == day(due)


def test_no_evidence_postpones_a_firm_deadline():
    july, clean = (YearlyDay(7, 1),), seen(1, 0.005)
    assert judge(clean, calendar=WashCalendar(None, july), washed=(200,)).postponed
    for washed in ((200,), ()):
        judged = judge(clean, calendar=WashCalendar(365, (), july), washed=washed)
        assert (judged.due, judged.cause) == (day("2027-07-01"), Cause.FIRM_DEADLINE)


def test_seasons_are_proposed_only_where_wet_hours_gather():
    assert propose_seasons([0.3, 0.3, *[0.01] * 8, 0.3, 0.3]) == (WINTER,)
    assert len(propose_seasons([0.3, 0, 0, 0, 0, 0, 0.3, 0, 0, 0, 0, 0])) == 2
    assert propose_seasons([0.1, 0.12] * 6) == propose_seasons([0] * 12) == ()
