"""Strings for the forecast's arithmetic, with days counted back from now."""

from datetime import date

from ml.forecast.bands import Band
from ml.forecast.calendars import Calendar
from ml.forecast.deposit import Rain, Upkeep
from ml.forecast.fusion import weigh
from ml.forecast.judgement import Case, judge_tower
from ml.forecast.neighbours import Zone, reference_of, zone_of
from ml.forecast.readings import Reading
from ml.forecast.rules import Rules

TODAY = date(2027, 6, 1).toordinal()
NOW = TODAY + 0.999
RULES = Rules()
YEARLY = Calendar(365)


def seen(days_ago, esdd, trusted=True, instrument="uv", reach=1.4):
    return Reading(TODAY - days_ago, instrument, trusted, Band(esdd / reach, esdd, esdd * reach))


def case(*readings, washed=(350,), rain=None, calendar=YEARLY, rules=RULES, **more):
    falls = {TODAY - days_ago: mm for days_ago, mm in (rain or {}).items()}
    upkeep = Upkeep(sorted(TODAY - days_ago for days_ago in washed), Rain(rules, falls))
    own = weigh(readings, upkeep, rules, NOW)
    return Case(own, upkeep, 0.1, calendar, known_since=TODAY, **more)


def tower(*cases, zone=(), rules=RULES):
    """`zone` holds a string from each of the other towers."""
    towers = [cases, *([each] for each in zone)]
    references = [[found for each in t if (found := reference_of(each.own))] for t in towers]
    pooled = zone_of(references, rules.zone_spread_pct) if zone else Zone()
    return judge_tower(cases, pooled, rules, NOW)


def judge(*readings, rules=RULES, **details):
    return tower(case(*readings, rules=rules, **details), rules=rules)[0]
