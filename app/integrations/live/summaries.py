"""Ten-minute roll-ups of a sensor's peak current."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core.database import upsert
from app.core.paging import Page, page_of
from app.integrations.live.intake import at
from app.integrations.live.models import Summary
from app.integrations.live.schemas import SummaryQuery
from ml.leakage.alarms import PERIOD_S, Readings, Thresholds, pulse_starts
from ml.measurement import Floats, Seconds


@dataclass(frozen=True)
class Period:
    at: datetime
    readings: int
    median_ma: float
    highest_ma: float
    humidity_pct: float | None
    pulses_low: int
    pulses_middle: int
    pulses_high: int


def summarise(
    found: Readings, humidity_s: Seconds, humidity_pct: Floats, limits: Thresholds
) -> list[Period]:
    time_s, peak_ma = found["time_s"], found["peak_ma"]
    pulses = [pulse_starts(peak_ma, level_ma) for level_ma, _ in limits.pulse_levels]
    known = np.isfinite(humidity_pct)
    humidity_s, humidity_pct, periods = humidity_s[known], humidity_pct[known], []
    for start_s in (np.unique(time_s // PERIOD_S) * PERIOD_S).tolist():
        edges_s = [start_s, start_s + PERIOD_S]
        part = slice(*np.searchsorted(time_s, edges_s))
        humid = humidity_pct[slice(*np.searchsorted(humidity_s, edges_s))]
        periods.append(
            Period(
                at(start_s),
                len(peak_ma[part]),
                round(float(np.median(peak_ma[part])), 4),
                round(float(peak_ma[part].max()), 4),
                round(float(humid.mean(dtype=float)), 1) if humid.size else None,
                *(int(starts[part].sum()) for starts in pulses),
            )
        )
    return periods


def store(db: Session, sensor_id: int, periods: list[Period]) -> None:
    """A window's edge cuts through a period, so the fuller view of it stands, and either's peak."""

    def changes(new: sa.ColumnCollection[str, sa.ColumnElement[float]]) -> dict[str, object]:
        old = Summary.__table__.c
        return {
            name: sa.case(
                (
                    new[name] > old[name] if name == "highest_ma" else new.readings >= old.readings,
                    new[name],
                ),
                else_=old[name],
            )
            for name in Period.__dataclass_fields__
            if name != "at"
        }

    upsert(db, Summary, [vars(period) | {"sensor_id": sensor_id} for period in periods], changes)


def search(db: Session, sensor_id: int, query: SummaryQuery) -> Page[Summary]:
    found = sa.select(Summary).filter_by(sensor_id=sensor_id)
    if query.start:
        found = found.where(Summary.at >= query.start)
    if query.end:
        found = found.where(Summary.at < query.end)
    return page_of(db, found, [Summary.at], query, descending=True)
