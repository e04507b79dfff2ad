"""The site's state for Prometheus. It comes from the database, so any web process can answer."""

from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy.orm import Session

from app.alarms import service as alarms
from app.core import clock, jobs
from app.core.jobs import Job, JobState, Lane
from app.recordings.models import CONFIRMED, Recording, State


def _gauge(name: str, text: str, label: str, values: dict[str, float]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"creepage_{name}", text, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


@dataclass(frozen=True)
class SiteCollector(Collector):
    db: Session

    def _count(self, *conditions: sa.ColumnElement[bool]) -> int:
        return self.db.execute(sa.select(sa.func.count()).where(*conditions)).scalar_one()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now = clock.now()
        waits_s: dict[str, float] = {
            lane: sum((now - job.run_after).total_seconds() for job in jobs.ready(self.db, lane, 1))
            for lane in Lane
        }
        yield _gauge(
            "queue_age_seconds", "How long the oldest ready job has waited.", "lane", waits_s
        )
        job_counts: dict[str, float] = {
            state: self._count(Job.state == state, Job.run_after <= now)
            for state in (JobState.QUEUED, JobState.RUNNING, JobState.FAILED)
        }
        yield _gauge("jobs", "Jobs, but for those not yet due.", "state", job_counts)
        stuck: dict[str, float] = {
            state: self._count(CONFIRMED, Recording.state == state)
            for state in (State.NEEDS_INPUT, State.FAILED)
        }
        yield _gauge("recordings", "Recordings that wait for a person.", "state", stuck)
        yield GaugeMetricFamily(
            "creepage_active_alarms", "Not yet closed.", alarms.active_count(self.db)
        )
