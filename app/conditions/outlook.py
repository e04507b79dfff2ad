"""One string's forecast in full, and whether washes worked. Worked out when asked for."""

from collections.abc import Collection, Mapping
from datetime import date, datetime

from sqlalchemy.orm import Session

from app.assets.models import String
from app.conditions import cases, wording, zones
from app.conditions.cases import Setting
from app.core.fields import Output
from app.core.orm import fetch
from ml.forecast import inspections
from ml.forecast.inspections import Outcome
from ml.forecast.judgement import band_at, judge_tower
from ml.forecast.neighbours import Zone

LEAST_DAYS_AHEAD = 120
MOST_DAYS_AHEAD = 730
POINTS = 40


class Point(Output):
    at: datetime
    esdd_low: float
    esdd_mg_cm2: float
    esdd_high: float


class Forecast(Output):
    limit_mg_cm2: float
    due_on: date | None
    reason: str
    origin: list[str]
    """Where the estimate comes from, in sentences."""
    points: list[Point]
    """From the evidence onwards, with the washes on record and none to come."""


class WashCheck(Output):
    outcome: Outcome
    esdd_before_mg_cm2: float | None
    esdd_after_mg_cm2: float | None
    inspected_at: datetime | None
    trusted: bool


def _towers(
    db: Session, string_ids: Collection[int], setting: Setting
) -> list[tuple[list[cases.Member], Zone]]:
    towers = cases.on_towers_of(db, string_ids, setting)
    pooled = zones.load(db, {tower[0].zone for tower in towers})
    return [(cases.in_zone(t, pooled[t[0].zone], setting), pooled[t[0].zone]) for t in towers]


def forecast(db: Session, string_id: int) -> Forecast:
    setting = Setting.load(db)
    towers = _towers(db, [fetch(db, String, string_id).id], setting)
    ((tower, zone),) = (
        each for each in towers if any(member.string_id == string_id for member in each[0])
    )
    at = [member.string_id for member in tower].index(string_id)
    member = tower[at]
    judged = judge_tower([each.case for each in tower], zone, setting.rules, setting.now)[at]
    due = None if member.retired else judged.due
    days = []
    if judged.band:
        start = max(each.track.day for each in judged.grounds.shown)
        ahead = min(max((due or 0) + 30 - setting.now, LEAST_DAYS_AHEAD), MOST_DAYS_AHEAD)
        end = setting.now + ahead
        days = [start + (end - start) * step / POINTS for step in range(POINTS + 1)]
        washes = member.case.upkeep.washed_between(start, end)
        days = sorted({*days, setting.now, *washes, *(max(w - 0.01, start) for w in washes)})
    # The estimate may be a blend of several readings, which the band's middle has to pass through.
    now = band_at(judged.grounds, setting.now)
    scale = judged.band.mid / now.mid if judged.band and now else 1
    return Forecast(
        limit_mg_cm2=member.case.limit_mg_cm2,
        due_on=date.fromordinal(due) if due else None,
        reason="Retired." if member.retired else wording.reason(member.case, judged, setting),
        origin=wording.origin(member.case, judged, setting),
        points=[
            Point(
                at=setting.moment(day),
                esdd_low=min(band.low, band.mid * scale),
                esdd_mg_cm2=band.mid * scale,
                esdd_high=band.high,
            )
            for day in days
            if (band := band_at(judged.grounds, day))
        ],
    )


def check_washes(db: Session, washed_at: Mapping[int, datetime]) -> dict[int, WashCheck]:
    """By string id: what the next inspection says of that string's wash at the time given."""
    setting = Setting.load(db)
    return {
        member.string_id: _check(member, washed_at[member.string_id], setting)
        for tower, _ in _towers(db, washed_at.keys(), setting)
        for member in tower
        if member.string_id in washed_at
    }


def check_washes_of(db: Session, string_id: int, times: list[datetime]) -> list[WashCheck]:
    setting = Setting.load(db)
    members = (member for tower, _ in _towers(db, [string_id], setting) for member in tower)
    (member,) = (each for each in members if each.string_id == string_id)
    return [_check(member, at, setting) for at in times]


def _check(member: cases.Member, at: datetime, setting: Setting) -> WashCheck:
    case = member.case
    found = inspections.check_wash(member.readings, case.upkeep, setting.day(at), case.limit_mg_cm2)
    return WashCheck(
        outcome=found.outcome,
        esdd_before_mg_cm2=found.before.mid if found.before else None,
        esdd_after_mg_cm2=found.after.mid if found.after else None,
        inspected_at=setting.moment(found.day) if found.day else None,
        trusted=found.trusted,
    )
