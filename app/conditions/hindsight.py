"""Strings' estimates and limits as they stood at a past moment, under today's rules."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets import insulators, string_events
from app.assets.models import String, StringEvent
from app.conditions import cases, surfaces
from app.conditions.cases import Setting
from app.conditions.models import ReferenceTower
from app.swabs.models import Swab
from ml.forecast.intervals import Interval
from ml.forecast.judgement import as_it_stood, in_one_zone, judge
from ml.forecast.rules import limit_mg_cm2, nsdd_factor, um_kv

MOST_REFERENCE_TOWERS = 200
HALF_A_SECOND = 0.5 / 86400
_DESIGN = ("creepage_mm", "material", "insulator_type", "units", "installed_year")


class PastEstimate(NamedTuple):
    interval: Interval | None
    trusted: bool
    limit_mg_cm2: float


def just_before(db: Session, strings: Sequence[String], at: datetime) -> dict[int, PastEstimate]:
    """By id, for strings of one tower. Nothing captured at that moment or later counts."""
    if not strings:
        return {}
    setting, tower, ids = Setting.load(db), strings[0].tower, [each.id for each in strings]
    rules, day = setting.rules, setting.day(at) - HALF_A_SECOND
    references = sa.select(ReferenceTower.tower_id).filter_by(zone=tower.zone)
    references = references.order_by(sa.func.abs(ReferenceTower.tower_id - tower.id))
    around = [tower.id, *db.scalars(references.limit(MOST_REFERENCE_TOWERS))]
    on_them = db.scalars(sa.select(String.id).where(String.tower_id.in_(around))).all()
    loaded = cases.on_towers_of(db, on_them, setting)
    then = [[as_it_stood(s.case, s.readings, day, rules) for s in each.strings] for each in loaded]
    swabbed = sa.select(Swab.string_id, sa.func.max(Swab.nsdd_mg_cm2)).filter_by(voided_at=None)
    swabbed = swabbed.where(Swab.taken_at.between(at - cases.NSDD_MEMORY, at))
    swabbed = swabbed.where(Swab.string_id.in_(on_them)).group_by(Swab.string_id)
    nsdd = {string_id: found for string_id, found in db.execute(swabbed) if found is not None}
    judged = {
        string.string_id: judgement
        for each, cased in zip(loaded, in_one_zone(then, rules), strict=True)
        if each.tower_id == tower.id
        for string, judgement in zip(each.strings, judge([cased], rules, day)[0], strict=True)
    }
    events = string_events.standing(db, ids)
    return {
        each.id: PastEstimate(
            judged[each.id].interval,
            judged[each.id].trusted,
            _limit(db, each, events[each.id], at, setting)
            * nsdd_factor(rules, nsdd.get(each.id, max(nsdd.values(), default=0))),
        )
        for each in strings
    }


def _limit(
    db: Session, string: String, events: Sequence[StringEvent], at: datetime, setting: Setting
) -> float:
    """Of the insulators that hung there then: later coatings and replacements are taken off."""
    design: dict[str, Any] = {name: getattr(string, name) for name in _DESIGN}
    for event in reversed(events):
        design |= event.was if event.occurred_at >= at else {}
    kind = insulators.find(db, design["insulator_type"]) if design["insulator_type"] else None
    by_units = (design["units"] or 0) * kind.unit_creepage_mm if kind else 0
    creepage_mm = min(filter(None, (design["creepage_mm"], by_units)), default=None)
    material = design["material"] or (kind.material if kind else None)
    earlier = [event for event in events if event.occurred_at < at]
    factor = surfaces.material_factor(
        setting.chosen, material, earlier, design["installed_year"], string.registered_at, at
    )
    um = um_kv(string.voltage_kv, string.highest_voltage_kv)
    return limit_mg_cm2(setting.rules, creepage_mm, um, factor, string.tower.line.criticality)
