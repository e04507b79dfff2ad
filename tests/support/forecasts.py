"""Strings for the forecast's arithmetic, with days counted back from now."""

from dataclasses import replace
from datetime import date

from ml.forecast import inspections, judgement
from ml.forecast.calendars import WashCalendar
from ml.forecast.deposit import Rain, WashHistory
from ml.forecast.intervals import Interval
from ml.forecast.readings import EsddReading
from ml.forecast.rules import Rules
from ml.forecast.strings import StringCase, weigh
from ml.forecast.zones import NO_ZONE

TODAY = date(2027, 6, 1).toordinal()
NOW = TODAY + 0.999
RULES = Rules()
YEARLY = WashCalendar(365)


def seen(days_ago, esdd, trusted=True, instrument="uv", reach=1.4):
    interval = Interval(esdd / reach, esdd, esdd * reach)
    return EsddReading(TODAY - days_ago, instrument, trusted, interval)


def case(*readings, washed=(350,), rain=None, calendar=YEARLY, rules=RULES, **more):
    falls = {TODAY - days_ago: mm for days_ago, mm in (rain or {}).items()}
    history = WashHistory([TODAY - days_ago for days_ago in washed], Rain(rules, falls))
    evidence = weigh(readings, history, rules, NOW)
    return StringCase(evidence, history, 0.1, calendar, known_since=TODAY, **more)


def placed(cases, zone=(), rules=RULES, stations=()):
    """`zone` holds a string from each of the other towers."""
    found = judgement.in_one_zone([cases, *([each] for each in zone)], rules, stations)[0]
    return found if zone or stations else replace(found, zone=NO_ZONE)


def tower(*cases, zone=(), rules=RULES, stations=()):
    return judgement.judge([placed(cases, zone, rules, stations)], rules, NOW)[0]


def judge(*readings, rules=RULES, **details):
    return tower(case(*readings, rules=rules, **details), rules=rules)[0]


def requested(*cases, zone=(), rules=RULES):
    judged = tower(*cases, zone=zone, rules=rules)
    return inspections.requests(placed(cases, zone, rules), judged, rules, NOW)
