"""The time by which things are deleted. The clock alone cannot be trusted with that.

Proven time moves on only while the site runs. When the clock leaps, or the site has been stopped,
it falls behind the clock. It catches up once that gap has stood for a whole week of running.
"""

from datetime import datetime, timedelta
from statistics import median

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session

from app.core import clock
from app.core.orm import Base, Key

READ_EVERY = timedelta(minutes=1)
LEAP = timedelta(minutes=5)
"""A smaller step between two readings is time passing, or two machines that differ a little."""
TRIAL = timedelta(days=7)


class ClockRecord(Base):
    """The one row is made by a migration."""

    __tablename__ = "clock_records"

    id: Mapped[Key]
    read_at: Mapped[datetime]
    """What the clock said last."""
    proven_at: Mapped[datetime]
    trial_ends_at: Mapped[datetime]
    """In proven time."""
    gap_s: Mapped[float]
    """The clock has been at least this far from proven time, on one side, all through the trial."""


def proven_now(db: Session) -> datetime:
    """Work out every age that leads to a deletion from this, never from `clock.now`."""
    return min(clock.now(), db.execute(sa.select(ClockRecord.proven_at)).scalar_one())


def is_reading_due(db: Session) -> bool:
    return _is_due(clock.now() - db.execute(sa.select(ClockRecord.read_at)).scalar_one())


def _is_due(step: timedelta) -> bool:
    return not -LEAP < step < READ_EVERY


def read_clock(db: Session) -> None:
    record = db.execute(sa.select(ClockRecord).with_for_update()).scalar_one()
    if _is_due((now := clock.now()) - record.read_at):
        advance(record, now)


def advance(record: ClockRecord, now: datetime) -> None:
    step, record.read_at = now - record.read_at, now
    if abs(step) < LEAP:
        record.proven_at += step
    record.gap_s = median([0, record.gap_s, (now - record.proven_at).total_seconds()])
    if record.proven_at >= record.trial_ends_at:
        record.proven_at += timedelta(seconds=record.gap_s)
        record.trial_ends_at = record.proven_at + TRIAL
        record.gap_s = (now - record.proven_at).total_seconds()
