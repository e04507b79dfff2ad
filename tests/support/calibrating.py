"""A line of simulated strings, recorded on an instrument unlike the starter's, and swabbed."""

import numpy as np
import pytest

from ml.kinds import RULES
from ml.measurements.series import MeasurementKind
from ml.simulation.campaign import Campaign
from ml.simulation.surface import Instrument
from tests.support import files
from tests.support.sites import days_ago

REGISTER = "line,tower,string,latitude,longitude,material,last_washed\n" + "".join(
    f"Hill,H{tower},{string},27.{tower:03},85.2,{material},{days_ago(200)}\n"
    for tower in range(1, 21)
    for string, material in (("A", "glass"), ("B", "composite"))
)
SOUND = {"humidity_source": "tower", "energised": True, "distance_m": 8, "undersides_seen": True}
ESDDS = np.geomspace(0.025, 0.4, 12).round(4).tolist()

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
"""For a test whose queries another test has already run on both databases."""


def humidity_at(tower):
    return 82 + tower * 5 % 7


def recording_csv(kind, esdd_mg_cm2, humidity_pct, seed):
    campaign = Campaign(kind, Instrument(scale=0.4), scatter=0.03, clip_s=8, readings=200)
    return files.measurement_csv(campaign.record(esdd_mg_cm2, humidity_pct, seed))


def swab_table(esdds, first_tower=1):
    rows = (f"Hill,H{n},A,{days_ago(2)},{esdd}\n" for n, esdd in enumerate(esdds, first_tower))
    return "line,tower,string,date,esdd_mg_cm2\n" + "".join(rows)


class Bench:
    """One setup on the line Hill. It records peak logs unless told, since they train at once."""

    def __init__(self, utility, kind=MeasurementKind.PEAK_LOG):
        self.utility, self.kind, self._seed = utility, kind, 0
        assert utility.import_register(REGISTER).status_code == 200
        self.setup_id = utility.post(
            "/setups", name="Bench", instrument=RULES[kind].instrument, standard_distance_m=8
        )["id"]

    def send(self, tower, esdd_mg_cm2, kind=None, **query):
        self._seed += 1
        content = recording_csv(kind or self.kind, esdd_mg_cm2, humidity_at(tower), self._seed)
        usual = {"line": "Hill", "tower": f"H{tower}", "setup": "Bench", "captured_at": days_ago(3)}
        usual |= SOUND | {"humidity_pct": humidity_at(tower)}
        answer = self.utility.upload(content, **usual | query)
        assert answer.status_code == 201, answer.text
        return answer.json()["id"]

    def record(self, tower, esdd_mg_cm2, **query):
        recording_id = self.send(tower, esdd_mg_cm2, **query)
        self.utility.work()
        return self.recording(recording_id)

    def recording(self, recording_id):
        return self.utility.get(f"/recordings/{recording_id}")

    def string(self, tower, string="A"):
        return self.utility.string(f"H{tower}", string)

    def swab(self, tower, esdd_mg_cm2, days=2, **fields):
        path = f"/strings/{self.string(tower)['id']}/swabs"
        return self.utility.post(path, taken_at=days_ago(days), esdd_mg_cm2=esdd_mg_cm2, **fields)

    def survey(self, esdds=ESDDS, swabs=None):
        """Record towers from H1 on, swab them, and give the recordings' ids."""
        ids = [self.send(tower, esdd) for tower, esdd in enumerate(esdds, 1)]
        self.utility.work()
        answer = self.utility.api.post("/swabs/import", content=swab_table(swabs or esdds))
        assert answer.status_code == 200, answer.text
        return ids

    def train(self):
        started = self.utility.post(f"/setups/{self.setup_id}/calibrations", kind=self.kind)
        self.utility.work()
        return self.utility.get(f"/calibrations/{started['id']}")

    def promote(self, model):
        self.utility.post(f"/calibrations/{model['id']}/promote")
        self.utility.work()
        return model

    def calibrate(self):
        self.survey()
        return self.promote(self.train())

    def readiness(self):
        kinds = self.utility.get(f"/setups/{self.setup_id}/readiness")["items"]
        return next(each for each in kinds if each["kind"] == self.kind)

    def explanation(self, recording):
        return self.utility.get(f"/recordings/{recording['id']}/explanation")


@pytest.fixture
def bench(empty):
    return Bench(empty)
