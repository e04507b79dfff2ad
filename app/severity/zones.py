"""Each zone's class by measurement, beside the register's."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from statistics import fmean
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import String, Tower
from app.core import preferences
from app.severity.models import DepositReading, MonitoringStation
from app.severity.schemas import MeasuredSeverity, SeverityYear, ZoneSeverity
from app.swabs.models import Swab
from ml.insulation.severity import SiteClass, class_named, class_of_deposit, class_of_gauge

WHOLE_YEAR_MONTHS = 10
"""A station that was read in this many months of a year has seen that year."""
WHOLE_YEAR = timedelta(days=350)

ReadingRow = sa.Row[*tuple[Any, ...]]


def readings(db: Session, zone: str | None, *only: sa.ColumnElement[bool]) -> Sequence[ReadingRow]:
    """Those that stand, in one zone or in all."""
    found = (
        sa.select(MonitoringStation.zone, *DepositReading.__table__.c)
        .join(DepositReading.station)
        .where(DepositReading.voided_at.is_(None), *only)
    )
    return db.execute(found.where(MonitoringStation.zone == zone) if zone else found).all()


def with_stations(db: Session) -> set[str]:
    return set(db.scalars(sa.select(MonitoringStation.zone)))


def measured(db: Session, zone: str | None = None) -> dict[str, MeasuredSeverity]:
    time_zone, by_zone = preferences.site_zone(db), defaultdict(list)
    by_year: dict[tuple[str, int], list[ReadingRow]] = defaultdict(list)
    by_station: dict[tuple[str, int], list[ReadingRow]] = defaultdict(list)
    for row in readings(db, zone):
        by_year[row.zone, row.taken_at.astimezone(time_zone).year].append(row)
        by_station[row.zone, row.station_id].append(row)
    for (name, year), rows in sorted(by_year.items()):
        by_zone[name].append(_year(year, rows))
    for name, swabbed in _swab_years(db, zone):
        by_zone[name].append(swabbed)
    seen_a_year = {name for (name, _), rows in by_station.items() if _cover_a_year(rows)}
    return {
        name: MeasuredSeverity(
            site_class=max(each.site_class for each in years),
            is_lower_bound=name not in seen_a_year,
            years=sorted(years, key=lambda each: each.year),
        )
        for name, years in by_zone.items()
    }


def beside_register(db: Session) -> list[ZoneSeverity]:
    found = measured(db)
    registered: dict[str, Counter[str]] = {zone: Counter() for zone in found}
    counted = sa.select(Tower.zone, Tower.site_class, sa.func.count())
    for zone, typed, towers in db.execute(counted.group_by(Tower.zone, Tower.site_class)):
        if zone:
            registered.setdefault(zone, Counter())[class_named(typed) or "none"] += towers
    return [_compared(zone, found.get(zone), each) for zone, each in sorted(registered.items())]


def _compared(zone: str, found: MeasuredSeverity | None, towers: Counter[str]) -> ZoneSeverity:
    lighter = heavier = 0
    for letter, count in towers.items():
        if found and letter != "none":
            lighter += count * (letter < found.site_class)
            heavier += count * (letter > found.site_class and not found.is_lower_bound)
    return ZoneSeverity(
        zone=zone,
        measured=found,
        towers_by_class=dict(sorted(towers.items())),
        towers_classed_too_light=lighter,
        towers_classed_too_heavy=heavier,
    )


def _highest(values: Iterable[float | None]) -> float | None:
    return max((each for each in values if each is not None), default=None)


def _year(year: int, rows: Sequence[ReadingRow]) -> SeverityYear:
    esdd, nsdd = _highest(r.esdd_mg_cm2 for r in rows), _highest(r.nsdd_mg_cm2 for r in rows)
    gauges = defaultdict(list)
    for row in rows:
        if row.pollution_index_us_cm is not None:
            gauges[row.station_id].append(row)
    return SeverityYear(
        year=year,
        site_class=max([class_of_deposit(esdd or 0, nsdd), *map(gauge_class, gauges.values())]),
        esdd_mg_cm2=esdd,
        nsdd_mg_cm2=nsdd,
        pollution_index_us_cm=_highest(row.pollution_index_us_cm for row in rows),
    )


def gauge_class(rows: Sequence[ReadingRow]) -> SiteClass:
    """From one gauge's readings of a year. A few months give no yearly mean."""
    indexes = [row.pollution_index_us_cm for row in rows]
    return class_of_gauge(
        max(indexes), fmean(indexes) if _months(rows) >= WHOLE_YEAR_MONTHS else None
    )


def _months(rows: Iterable[ReadingRow]) -> int:
    return len({row.taken_at.month for row in rows})


def _cover_a_year(rows: Sequence[ReadingRow]) -> bool:
    """A gauge was read in most months, or a pilot string has gathered a year's deposit."""
    pilots = [row for row in rows if row.esdd_mg_cm2 is not None]
    first = min(row.taken_at for row in rows)
    exposures = (
        timedelta(row.exposed_days) if row.exposed_days else row.taken_at - first for row in pilots
    )
    gauges = [row for row in rows if row.pollution_index_us_cm is not None]
    return _months(gauges) >= WHOLE_YEAR_MONTHS or any(each >= WHOLE_YEAR for each in exposures)


def _swab_years(db: Session, zone: str | None) -> Iterator[tuple[str, SeverityYear]]:
    year = sa.extract("year", Swab.taken_at)
    found = (
        sa.select(Tower.zone, year, sa.func.max(Swab.esdd_mg_cm2), sa.func.max(Swab.nsdd_mg_cm2))
        .join_from(Swab, String, String.id == Swab.string_id)
        .join(String.tower)
        .where(Swab.voided_at.is_(None), Tower.zone == zone if zone else Tower.zone.is_not(None))
    )
    for name, number, esdd, nsdd in db.execute(found.group_by(Tower.zone, year)):
        assert name
        highest = SeverityYear(
            year=int(number),
            site_class=class_of_deposit(esdd, nsdd),
            esdd_mg_cm2=esdd,
            nsdd_mg_cm2=nsdd,
            from_swabs=True,
        )
        yield name, highest
