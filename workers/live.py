"""The jobs that look after live sensors."""

from datetime import timedelta

from sqlalchemy.orm import Session

from app.core import jobs
from app.core.jobs import Job, Lane
from app.sensors import retention, windows
from app.sensors import service as sensors
from workers.work import DatabaseJob, Kinds, SubprocessJob, Trigger


def _save(db: Session, job: Job, window: windows.OpenWindow, closed: windows.ClosedWindow) -> None:
    windows.save(db, job, window, closed)
    jobs.enqueue(db, retention.TIDY_JOB, job.payload, Lane.HEAVY)


def _queue_windows(db: Session, job: Job) -> None:
    windows.queue_due(db)
    retention.forget_read_events(db)


KINDS: Kinds = {
    "report_silent_sensors": DatabaseJob(
        lambda db, job: sensors.report_silent(db),
        when=Trigger(sensors.any_newly_silent, Lane.ALERT),
    ),
    sensors.RETIME_JOB: DatabaseJob(lambda db, job: sensors.retime_all(db)),
    "queue_windows": DatabaseJob(_queue_windows, when=Trigger(windows.any_due, Lane.QUICK)),
    windows.CLOSE_JOB: SubprocessJob(windows.choose, windows.reduce, _save),
    "tidy_sensors": DatabaseJob(lambda db, job: retention.tidy_all(db), every=timedelta(days=1)),
    retention.TIDY_JOB: DatabaseJob(lambda db, job: retention.tidy(db, job.payload["sensor_id"])),
    retention.DELETE_JOB: SubprocessJob(
        retention.unused_files, retention.delete_files, lambda db, job, keys, nothing: None
    ),
}
