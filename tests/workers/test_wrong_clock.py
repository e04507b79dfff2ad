from datetime import timedelta

import pytest
import sqlalchemy as sa
import time_machine

from app.conditions.models import Condition
from app.core import clock, jobs
from app.core.jobs import Job, JobState, Lane
from app.core.storage import scratch
from app.dashboard import tallies
from app.tables import metadata
from tests.app.notifications.test_webhooks import raise_alarm, subscribe
from tests.support import files
from tests.support.flights import begin, path_of, send
from tests.support.integrations import Monitor, ago, run_watched_jobs
from workers.kinds import KINDS

YEAR = timedelta(days=365)


def carry_on(utility):
    for _ in range(2):
        run_watched_jobs(utility, *Lane)


def row_keys(utility):
    """Jobs that run every few seconds make way for each other, so they are left out."""
    with utility.site.read() as db:
        return {
            (name, *key)
            for name, table in metadata.tables.items()
            if name != "jobs"
            for key in db.execute(sa.select(*table.primary_key))
        }


@pytest.mark.parametrize("leap", [YEAR, -YEAR], ids=["ahead", "back"])
def test_a_leap_of_the_clock_deletes_nothing_and_the_site_recovers(utility, listener, leap):
    utility.api.patch("/settings/retention", json={"keep_originals_days": 30})
    subscribe(utility, listener, ["alarms"])
    utility.inspect(0.1)
    utility.admin.get("/")
    monitor = Monitor(utility, tower="T2")
    for hours in (30, 20, 10):
        monitor.log(ago(hours=hours), [2] * 60, humidity_pct=90)
        monitor.close()
    begun = begin(utility.api, 9, line="Coast", tower="T1", string="B")
    send(utility.api, upload := path_of(begun), 0, b"half")
    carry_on(utility)
    listener.status, before = 503, row_keys(utility)

    with scratch(utility.site.storage) as arriving, time_machine.travel(clock.now() + leap):
        arriving.touch()
        raise_alarm(utility)
        utility.grade(files.uv_csv(0.1, seed=5), captured_at=ago(days=1).isoformat(), tower="T10")
        monitor.log(ago(seconds=2), [7], humidity_pct=90)
        carry_on(utility)
        assert arriving.exists()
    listener.status = 204
    listener.calls.clear()
    with utility.site.write() as db:
        jobs.enqueue(db, "drop_old_originals")
    carry_on(utility)

    assert before <= row_keys(utility)
    for recording in utility.get("/recordings")["items"]:
        assert utility.api.get(f"/recordings/{recording['id']}/original").status_code == 200
    assert send(utility.api, upload, 4, b"rest").status_code == 204
    assert "alarm.opened" in {message["type"] for message in listener.messages}
    monitor.log(ago(seconds=2), [3], humidity_pct=90)
    points = utility.get("/scada/points", level="string", point="current")["items"]
    assert [point["value"] for point in points if point["value"]] == [3]
    with utility.site.read() as db:
        assert set(db.scalars(sa.select(Condition.renewed_on))) == {clock.now().date()}
        assert max(tallies.by_month(db)) == clock.now().date().replace(day=1)
        waiting = db.scalars(sa.select(Job).filter_by(state=JobState.QUEUED)).all()
    due = {job.kind: job.run_after for job in waiting}
    for name, kind in KINDS.items():
        assert not kind.every or due[name] <= clock.now() + kind.every


def test_a_job_that_was_leased_during_a_leap_is_taken_back(utility):
    recording_id = utility.upload(files.uv_csv(0.1)).json()["id"]
    with time_machine.travel(clock.now() + YEAR), utility.site.write() as db:
        jobs.claim(db, Lane.QUICK, 30)
    carry_on(utility)
    with time_machine.travel(clock.now() + timedelta(seconds=31)):
        carry_on(utility)
    assert utility.get(f"/recordings/{recording_id}")["state"] == "done"
