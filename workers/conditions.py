"""Jobs that keep conditions in step with evidence, the date and the weather ahead."""

from datetime import timedelta

from app.alarms import wet_weather
from app.conditions import service, zones
from app.core.jobs import Lane
from workers.work import DatabaseJob, Kinds, Trigger

KINDS: Kinds = {
    service.REBUILD_JOB: DatabaseJob(
        lambda db, job: service.rebuild(db, job.payload["string_ids"])
    ),
    zones.POOL_JOB: DatabaseJob(lambda db, job: service.follow_zone(db, job.payload["zone"])),
    "renew_conditions": DatabaseJob(
        lambda db, job: service.renew(db), when=Trigger(service.any_outdated, Lane.HEAVY)
    ),
    "warn_of_wet_weather": DatabaseJob(
        lambda db, job: wet_weather.warn(db), every=timedelta(minutes=20)
    ),
}
