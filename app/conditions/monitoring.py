"""What monitoring stations pass on to their zone's build-up."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta

from sqlalchemy.orm import Session

from app.conditions.cases import NSDD_MEMORY, Setting
from app.conditions.evidence import LEAST_ESDD_MG_CM2, SWAB_SPREAD
from app.core import clock
from app.severity import zones as severity
from app.severity.models import DepositReading
from app.severity.zones import ReadingRow
from ml.forecast.calendars import assumed_equilibrium
from ml.forecast.deposit import UNKNOWN_SHARE, Rain, WashHistory
from ml.forecast.intervals import Interval
from ml.forecast.readings import EsddReading
from ml.forecast.zones import BuildUp, ZonePool, ZoneReference, station_reference
from ml.insulation.severity import SiteClass

YEAR = timedelta(days=365)


def references(db: Session, zone: str, towers: ZonePool, setting: Setting) -> list[ZoneReference]:
    """A station is not energised and may stand apart, so it never lowers what towers have shown."""
    recent = DepositReading.taken_at >= clock.now() - NSDD_MEMORY
    by_station = defaultdict(list)
    for row in severity.readings(db, zone, recent):
        by_station[row.station_id].append(row)
    floor = max((p.mean.ln for p in (towers.trusted, towers.untrusted) if p), default=-math.inf)
    found = []
    for rows in by_station.values():
        latest = max(row.taken_at for row in rows)
        last_year = [row for row in rows if row.taken_at >= latest - YEAR]
        for each in (*_pilot(last_year, setting), *_gauge(last_year, setting)):
            if (build_up := each.trusted or each.untrusted) and build_up.ln > floor:
                found.append(each)
        if nsdd := max(row.nsdd_mg_cm2 or 0 for row in rows):
            found.append(ZoneReference(nsdd_mg_cm2=nsdd, is_tower=False))
    return found


def _pilot(rows: Sequence[ReadingRow], setting: Setting) -> Iterator[ZoneReference]:
    """By the reading that points highest, since a site is judged by its worst season."""

    def unwashed(row: ReadingRow) -> float:
        share = UNKNOWN_SHARE.mid
        if row.exposed_days:
            share = -math.expm1(-row.exposed_days / setting.rules.settle_days)
        return float(max(row.esdd_mg_cm2, LEAST_ESDD_MG_CM2) / share * UNKNOWN_SHARE.mid)

    read = [(unwashed(row), row.taken_at) for row in rows if row.esdd_mg_cm2 is not None]
    if read:
        esdd, at = max(read)
        interval = Interval(esdd / SWAB_SPREAD, esdd, esdd * SWAB_SPREAD)
        reading = EsddReading(setting.day(at), "pilot", True, interval)
        history = WashHistory((), Rain(setting.rules))
        yield from filter(None, [station_reference([reading], history, setting.rules, setting.now)])


def _gauge(rows: Sequence[ReadingRow], setting: Setting) -> Iterator[ZoneReference]:
    """It gives only a class, so it is untrusted, and a light one calls no string clean."""
    read = [row for row in rows if row.pollution_index_us_cm is not None]
    if read and (site_class := severity.gauge_class(read)) >= SiteClass.MEDIUM:
        day = setting.day(max(row.taken_at for row in read))
        build_up = BuildUp(day, *assumed_equilibrium(site_class, False), 0)
        yield ZoneReference(untrusted=build_up, is_tower=False)
