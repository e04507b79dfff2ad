"""Paging through points: all of them, or those that may have changed since an earlier poll.

A poll fixes its mark before it reads any point. Whatever commits later has a higher event number,
so the next poll sends it, perhaps for the second time.
"""

import base64
from collections.abc import Collection
from datetime import datetime
from typing import Annotated, Self
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from app.alarms.models import Alarm
from app.assets import register
from app.assets.models import String, Tower
from app.conditions.models import Condition
from app.core import clock, events
from app.core.errors import FieldError
from app.core.events import Event
from app.core.fields import Input, Moment, Name
from app.core.paging import Listing
from app.core.timekeeping import LEAP
from app.scada import points
from app.scada.points import OWNER, TABLES, Level, Point, PointName
from app.sensors.models import Sensor
from app.sensors.retention import KEEP_READ_EVENTS

MAX_EVENTS = 50_000
MAX_CHANGED_STRINGS = 20_000
"""Past either, sending everything is cheaper than working out what changed."""

_LONG_AGO = datetime.fromisoformat("2000-01-01T00:00Z")
_ORDER = {member: at for kind in (Level, PointName) for at, member in enumerate(kind)}
_LAPSING = (
    (Condition.string_id, Condition.stale_at),
    (Sensor.string_id, Sensor.good_until),
    (Alarm.string_id, Alarm.muted_until),
)
"""What changes a point with time alone, and so with no event."""


class _Opaque(BaseModel):
    def encoded(self) -> str:
        return base64.urlsafe_b64encode(self.model_dump_json().encode()).decode().rstrip("=")

    @classmethod
    def decoded(cls, text: str, field: str, source: str) -> Self:
        try:
            return cls.model_validate_json(base64.urlsafe_b64decode(text + "=="))
        except ValueError:
            raise FieldError(field, f"Pass `{source}` from an earlier answer, unchanged.") from None


class _Mark(_Opaque):
    event: Annotated[int, Field(ge=0, lt=2**63)]
    event_at: Moment | None = None
    """A restored site gives the same numbers to other events, but not at the same times."""
    at: Moment

    @classmethod
    def now(cls, db: Session) -> Self:
        latest = events.latest(db)
        return cls(event=latest, event_at=events.time_of(db, latest), at=clock.now())

    def is_in_this_history(self, db: Session) -> bool:
        return events.time_of(db, self.event) == self.event_at


class _Place(_Opaque):
    """The last point sent. It carries both marks, so that a client need only follow `next`."""

    since: _Mark | None
    until: _Mark
    complete: bool = False
    level: Level
    asset_id: Annotated[int, Field(ge=0, lt=2**31)]
    name: PointName


class PointFilter(Input):
    since: str | None = Field(default=None, description="`since` from the last poll.")
    line: Name | None = None
    level: Level | None = None
    point: PointName | None = None


class PointQuery(PointFilter):
    limit: int = Field(default=1000, ge=1, le=10_000)
    cursor: str | None = Field(default=None, description="`next` from the page before.")


class PointListing(Listing[Point]):
    since: str = Field(description="Once `next` is null, send this to get only what changes.")
    complete: bool = Field(
        description="This poll sends every point that the filters match, as after a restore. "
        "Treat any tag that is on none of its pages as bad."
    )


def mark(db: Session) -> str:
    """For a caller that is about to read every page."""
    return _Mark.now(db).encoded()


def page(db: Session, query: PointQuery, zone: ZoneInfo) -> PointListing:
    place = _Place.decoded(query.cursor, "cursor", "next") if query.cursor else None
    if place:
        since, until = place.since, place.until
    else:
        since = _Mark.decoded(query.since, "since", "since") if query.since else None
        until = _Mark.now(db)
    sends_all = place is not None and place.complete
    changed = _changed_strings(db, since, until, zone) if since and not sends_all else None
    complete = place.complete if place else changed is None
    now, names = max(clock.now(), until.at), [query.point] if query.point else list(PointName)
    levels = [level for level in Level if query.level in (None, level)]
    found: list[tuple[PointName, Point]] = []
    for level in levels:
        if len(found) > query.limit or (place and _ORDER[level] < _ORDER[place.level]):
            continue
        # A poll for changes includes the retired, whose points have turned bad.
        assets = _assets(db, level, query.line, changed, with_retired=since is not None)
        last = (place.asset_id, _ORDER[place.name]) if place and place.level is level else (0, 0)
        assets = assets.where(TABLES[level].id >= last[0])
        ids = db.scalars(assets.limit((query.limit - len(found)) // len(names) + 2)).all()
        found += [
            (name, point)
            for name, point in (points.of_assets(db, level, ids, names, now, zone) if ids else ())
            if (point.asset_id, _ORDER[name]) > last
        ]
    following = None
    if len(found) > query.limit:
        name, point = found[query.limit - 1]
        end = _Place(
            since=since,
            until=until,
            complete=complete,
            level=point.level,
            asset_id=point.asset_id,
            name=name,
        )
        following = end.encoded()
    items = [point for _, point in found[: query.limit]]
    # A client that stops before the last page must not skip what it has not read.
    reached = (since or _Mark(event=0, at=_LONG_AGO)) if following else until
    return PointListing(items=items, next=following, since=reached.encoded(), complete=complete)


def _assets(
    db: Session, level: Level, line: str | None, changed: Collection[int] | None, with_retired: bool
) -> sa.Select[int]:
    table = TABLES[level]
    among: list[sa.ColumnElement[bool]] = [] if with_retired else [String.retired_at.is_(None)]
    if line:
        among.append(Tower.line_id == register.find_line(db, line).id)
    if changed is not None:
        among.append(String.id.in_(changed))
    strings = sa.select(String.id).select_from(String).join(String.tower).where(*among)
    if level is Level.STRING:
        return strings.order_by(String.id)
    if line or changed is not None:
        owning: sa.ColumnElement[bool] = table.id.in_(
            strings.with_only_columns(OWNER[level]).correlate(None)
        )
    else:  # Nearly all have strings, so only those on the page are looked at.
        own = strings if level is Level.LINE else sa.select(String.id).where(*among)
        owning = own.where(OWNER[level] == table.id).exists()
    return sa.select(table.id).where(owning).order_by(table.id)


def _changed_strings(db: Session, since: _Mark, until: _Mark, zone: ZoneInfo) -> set[int] | None:
    """None for all: day counts change at midnight, and a restored backup may change anything."""
    same_day = since.at.astimezone(zone).date() == until.at.astimezone(zone).date()
    if not (same_day and 0 <= until.event - since.event <= MAX_EVENTS):
        return None
    if since.at > until.at + LEAP or not since.is_in_this_history(db):
        return None
    changed: set[int] = set()
    between = Event.id > since.event, Event.id <= until.event
    for kind, payload in db.execute(sa.select(Event.kind, Event.payload).where(*between)):
        if kind == register.RESHAPED_EVENT:
            return None
        changed.update(payload.get("string_ids", ()))
        changed.update([payload["string_id"]] if "string_id" in payload else ())
    for string_id, lapses_at in _LAPSING:
        lapsed = sa.select(string_id).where(lapses_at.between(since.at, until.at))
        changed.update(db.scalars(lapsed))
    if clock.now() - since.at > KEEP_READ_EVENTS / 2:  # Their events may have been pruned.
        changed.update(db.scalars(sa.select(Sensor.string_id)))
    return changed if len(changed) <= MAX_CHANGED_STRINGS else None
