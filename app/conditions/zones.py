"""Each zone's pooled estimate, kept in step with its reference strings."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from app.assets.models import String, Tower
from app.conditions.cases import Member, Setting
from app.conditions.models import ReferenceString, ZoneEstimate
from app.core import jobs
from app.core.database import upsert
from ml.forecast.neighbours import Reference, Zone, reference_of, zone_of
from ml.forecast.rules import REFERENCE_NSDD_MG_CM2

POOL_JOB = "pool_zone"
NO_EVIDENCE = Zone()

_ZONE, _REFERENCE = TypeAdapter(Zone), TypeAdapter(Reference)


@dataclass(frozen=True)
class ReferenceChange:
    zone: str
    old: Reference | None
    new: Reference | None

    def undermines(self, pooled: Zone) -> bool:
        """Whether postponements that rest on the zone have lost ground."""
        was, now = (each and each.trusted for each in (self.old, self.new))
        if self.new and (self.new.doubted_on or 0) > (pooled.doubted_on or 0):
            return True
        if self.new and (self.new.nsdd_mg_cm2 or 0) > max(
            pooled.nsdd_mg_cm2 or 0, REFERENCE_NSDD_MG_CM2
        ):
            return True
        if was and (not now or now.day < was.day):
            return True
        return bool(now and pooled.trusted and now.net.high > pooled.trusted.net.high)


def load(db: Session, names: Collection[str | None]) -> dict[str | None, Zone]:
    stored = sa.select(ZoneEstimate.zone, ZoneEstimate.says).where(ZoneEstimate.zone.in_(names))
    found = {name: _ZONE.validate_python(says) for name, says in db.execute(stored)}
    return {name: found.get(name or "", NO_EVIDENCE) for name in names}


def store_references(db: Session, members: Iterable[Member]) -> list[ReferenceChange]:
    by_id = {member.string_id: member for member in members}
    stored = sa.select(ReferenceString.string_id, ReferenceString.zone, ReferenceString.says)
    before = {
        string_id: (zone, _REFERENCE.validate_python(says))
        for string_id, zone, says in db.execute(stored.where(ReferenceString.string_id.in_(by_id)))
    }
    changes, gone, rows = [], [], []
    for string_id, member in by_id.items():
        zone, new = (
            member.zone,
            None if member.retired else reference_of(member.case.own, member.nsdd_mg_cm2),
        )
        old_zone, old = before.get(string_id, (zone, None))
        if old_zone and old and (old_zone != zone or new is None):
            changes.append(ReferenceChange(old_zone, old, None))
            gone.append(string_id)
            old = None
        if zone and new and new != old:
            changes.append(ReferenceChange(zone, old, new))
            rows.append({"string_id": string_id, "zone": zone, "says": _REFERENCE.dump_python(new)})
    if gone:
        db.execute(sa.delete(ReferenceString).where(ReferenceString.string_id.in_(gone)))
    upsert(db, ReferenceString, rows, lambda sent: {"says": sent.says})
    return changes


def pool(db: Session, name: str, setting: Setting) -> bool:
    """Pool the zone's references afresh. True if that changed anything."""
    stored = sa.select(String.tower_id, ReferenceString.says).where(ReferenceString.zone == name)
    towers = defaultdict(list)
    for tower_id, says in db.execute(stored.where(ReferenceString.string_id == String.id)):
        towers[tower_id].append(_REFERENCE.validate_python(says))
    pooled, old = zone_of(towers.values(), setting.rules.zone_spread_pct), load(db, [name])[name]
    _store(db, name, pooled, pending=False)
    return pooled != old


def pool_later(db: Session, name: str, meanwhile: Zone) -> None:
    """One job serves any number of changes, which keeps a bulk rebuild linear."""
    if not db.scalar(sa.select(ZoneEstimate.pending).where(ZoneEstimate.zone == name)):
        jobs.enqueue(db, POOL_JOB, {"zone": name}, jobs.Lane.HEAVY)
    _store(db, name, meanwhile, pending=True)


def _store(db: Session, name: str, pooled: Zone, pending: bool) -> None:
    row: dict[str, Any] = {"zone": name, "says": _ZONE.dump_python(pooled), "pending": pending}
    upsert(db, ZoneEstimate, [row], lambda sent: {"says": sent.says, "pending": sent.pending})


def strings_in(names: Collection[str]) -> sa.Select[int]:
    return sa.select(String.id).join(String.tower).where(Tower.zone.in_(names))
