from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
import sqlalchemy as sa

from app.assets.models import String
from app.core import turns
from app.core.jobs import Job
from app.core.orm import fetch
from app.sensors.models import Sensor
from app.tables import metadata
from tests.support.calibrating import ESDDS
from tests.support.integrations import Monitor, ago
from tests.support.sites import days_ago

pytestmark = pytest.mark.parametrize("database_url", ["postgres"], indirect=True)


def test_washes_swabs_and_settings_during_model_changes_never_deadlock(bench):
    utility, over = bench.utility, Event()
    model, strings = bench.calibrate(), [bench.string(tower)["id"] for tower in range(1, 13)]

    def change_models(api):
        for _ in range(3):
            yield api.post(f"/calibrations/{model['id']}/roll-back", json={"why": "A trial"})
            yield api.post(f"/calibrations/{model['id']}/promote")

    def wash(api):
        for number in range(15):
            path = f"/strings/{strings[number * 5 % 12]}/washes"
            yield api.post(path, json={"washed_at": days_ago(100 + number)})

    def swab(api):
        for number in range(15):
            taken = {"taken_at": days_ago(1 + number / 100), "esdd_mg_cm2": ESDDS[-number % 12]}
            yield api.post(f"/strings/{strings[-number % 12]}/swabs", json=taken)

    def name_the_site(api):
        for number in range(2):
            yield api.patch("/settings/site", json={"utility_name": f"Grid {number}"})

    def work():
        while not over.wait(0.01):
            utility.work()

    loads = (change_models, wash, swab, name_the_site, name_the_site)
    answers = [load(utility.token("admin")) for load in loads]
    with ThreadPoolExecutor(6) as pool:
        worker = pool.submit(work)
        try:
            statuses = Counter(
                each.status_code for sent in pool.map(list, answers) for each in sent
            )
        finally:
            over.set()
    worker.result()
    assert statuses == {200: 10, 201: 30}
    with utility.site.read() as db:
        assert db.scalar(sa.select(sa.func.max(Job.attempts))) == 1


def test_sensors_and_pages_go_on_while_another_has_the_turn(utility):
    monitor = Monitor(utility)
    monitor.log(ago(minutes=2), [2])
    admin = utility.admin
    with utility.site.write() as db:
        fetch(db, String, 1, lock=True)
        monitor.log(ago(minutes=1), [3])
        assert admin.get("/strings/1").status_code == 200
        with pytest.warns(UserWarning, match="Lock sensors before"):
            fetch(db, Sensor, monitor.id, lock=True)
    assert metadata.tables.keys() >= turns.TABLES_APART
