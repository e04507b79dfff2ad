import os
import time
from contextlib import closing
from dataclasses import replace
from threading import Event

import pytest

from app.core import jobs
from app.core.jobs import Job, Lane
from app.core.orm import fetch
from tests.support import files
from workers import execution
from workers.child import Child, ChildError
from workers.kinds import KINDS


def crash(task, storage, progress):
    os._exit(1)


def hang(task, storage, progress):
    time.sleep(600)


def echo(task, storage, progress):
    return task


def test_a_crash_or_a_hang_costs_only_the_job_in_hand(shared_settings):
    with closing(Child(shared_settings)) as child:
        with pytest.raises(ChildError, match="crashed"):
            child.run(crash, None, lambda share: None)
        assert child.run(echo, "next", lambda share: None) == "next"
    impatient = shared_settings.model_copy(update={"stall_s": 0.5})
    with closing(Child(impatient)) as child, pytest.raises(ChildError, match="no progress"):
        child.run(hang, None, lambda share: None)


def test_a_file_that_keeps_crashing_the_worker_ends_as_failed(utility, monkeypatch):
    monkeypatch.setitem(KINDS, "grade_recording", replace(KINDS["grade_recording"], compute=crash))
    monkeypatch.setattr(execution, "RETRY_WAIT_S", 0)
    monkeypatch.setattr(execution, "MAX_FAULTS", 2)
    recording = utility.inspect(0.1)
    assert recording["state"] == "failed"
    assert "crashed. It was tried 2 times" in recording["message"]


def test_a_lost_workers_job_is_done_by_another_and_its_own_late_result_is_refused(utility):
    recording_id = utility.upload(files.uv_csv(0.1)).json()["id"]
    with utility.site.write() as db:
        lost = jobs.claim(db, Lane.QUICK, lease_s=-1)
    execution.sweep(utility.site)
    utility.work()
    assert utility.get(f"/recordings/{recording_id}")["state"] == "done"
    with utility.site.write() as db:
        assert jobs.held(db, lost) is None
        assert fetch(db, Job, lost.job_id).attempts == 2


def test_a_worker_that_is_stopping_takes_no_new_job(utility):
    recording_id = utility.upload(files.uv_csv(0.1)).json()["id"]
    (stopping := Event()).set()
    execution.Slot(utility.site, Lane.QUICK, utility.child, stopping).drain()
    assert utility.get(f"/recordings/{recording_id}")["state"] == "queued"


def test_the_sweeper_resends_what_waits_and_schedules_each_recurring_job_once(utility):
    utility.upload(files.uv_csv(0.1))
    sent = []
    utility.site.notify = sent.extend
    execution.sweep(utility.site)
    execution.sweep(utility.site)
    assert [job.kind for job in sent].count("grade_recording") == 2
    with utility.site.read() as db:
        assert db.query(Job).filter_by(kind="tidy_up").count() == 1
