"""Where a swab known only by its day stands against that day's wash.

It goes before a wash whose order asked for it, and otherwise where a person says. With no answer it
goes at the end of its day, so that its reading stands.
"""

from collections.abc import Collection, Iterable
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import Wash
from app.core import clock, preferences
from app.swabs.models import Swab

StringDay = tuple[int, date]


def end_of(day: date, zone: ZoneInfo, latest: datetime) -> datetime:
    return min(datetime.combine(day, time(23, 59), zone), latest)


def washes_on(db: Session, days: Iterable[StringDay]) -> dict[StringDay, list[Wash]]:
    """In order, for those of these days that have any."""
    wanted, zone = set(days), preferences.site_zone(db)
    found: dict[StringDay, list[Wash]] = {}
    standing = sa.select(Wash).filter_by(voided_at=None).order_by(Wash.washed_at)
    for wash in db.scalars(standing.where(Wash.string_id.in_({id_ for id_, _ in wanted}))):
        if (key := (wash.string_id, wash.washed_at.astimezone(zone).date())) in wanted:
            found.setdefault(key, []).append(wash)
    return found


def in_doubt(db: Session, days: Iterable[StringDay]) -> set[StringDay]:
    """Those with a wash that asked for no swab, so that only a person can say which came first."""
    return {key for key, washes in washes_on(db, days).items() if not washes[0].swab_first}


def follow(db: Session, string_ids: Collection[int]) -> None:
    """A wash may be recorded, or voided, long after the swab."""
    by_day = sa.select(Swab).where(Swab.string_id.in_(string_ids), Swab.taken_on.is_not(None))
    swabs = {swab: swab.taken_on for swab in db.scalars(by_day) if swab.taken_on}
    if not swabs:
        return
    zone = preferences.site_zone(db)
    washed = washes_on(db, ((swab.string_id, day) for swab, day in swabs.items()))
    for swab, day in swabs.items():
        swab.taken_at = end_of(day, zone, min(swab.created_at, clock.now()))
        if washes := washed.get((swab.string_id, day)):
            if washes[0].swab_first if swab.before_wash is None else swab.before_wash:
                swab.taken_at = min(swab.taken_at, washes[0].washed_at - timedelta(seconds=1))
            elif swab.before_wash is False:
                swab.taken_at = max(swab.taken_at, washes[-1].washed_at)
    db.flush()
