import io
import zipfile

import numpy as np
import pytest

from app.assessments.models import Calibration
from app.calibration import regrading
from app.calibration import service as calibrations
from app.core.storage import get_bytes, put_bytes
from ml.measurements.series import MeasurementKind
from ml.models import store
from tests.support import files
from tests.support.calibrating import ESDDS, SOUND, on_sqlite
from tests.support.sites import days_ago


def test_a_dozen_swabs_calibrate_a_setup_and_a_rollback_undoes_it(bench, monkeypatch, tmp_path):
    monkeypatch.setattr(regrading, "BATCH", 5)
    utility = bench.utility
    earlier = bench.record(13, 0.08)
    assert earlier["assessment"]["reason"] == "not_calibrated"
    ids = [earlier["id"], *bench.survey()]
    assert bench.readiness()["lacks"] == ["There are enough swabs to try. Train a model on them."]

    model = bench.train()
    assert model["holds"]
    assert model["new"]["accuracy"] >= 0.75
    assert np.sum(model["card"]["confusion"]) == len(model["lessons"]) == 12
    assert bench.recording(earlier["id"])["assessment"]["status"] == "inconclusive"
    assert utility.token("planner").post(f"/calibrations/{model['id']}/promote").status_code == 403

    bench.promote(model)
    histories = [utility.get(f"/recordings/{each}/assessments")["items"] for each in ids]
    assert [len(history) for history in histories] == [2] * 13
    new = histories[0][0]
    assert (new["status"], new["grade"], new["model"]) == ("graded", "II", model["name"])
    assert (new["created_by"], new["why"]) == ("admin (token)", f"Promoted {model['name']}.")
    assert bench.record(14, 0.16)["assessment"]["status"] == "graded"
    assert bench.explanation(earlier)["trusted"]
    alarmed = {alarm["string_id"] for alarm in utility.get("/alarms")["items"]}
    assert bench.string(12)["id"] in alarmed
    assert "Calibrated for peak logs" in utility.admin.words(f"/setups/{bench.setup_id}")
    assert "Confusion matrix" in utility.admin.words(f"/calibrations/{model['id']}")
    download = utility.api.get(f"/calibrations/{model['id']}/model.zip")
    zipfile.ZipFile(io.BytesIO(download.content)).extractall(tmp_path)
    assert store.load(tmp_path / model["name"]).card.calibrated

    utility.post(f"/calibrations/{model['id']}/roll-back", why="Wrong sensor")
    assert bench.explanation(earlier)["distrust"] == ["calibration_withdrawn"]
    utility.work()
    regraded = bench.recording(earlier["id"])["assessment"]
    assert regraded["reason"] == "not_calibrated"
    assert regraded["why"].endswith("Wrong sensor")


@on_sqlite
@pytest.mark.parametrize(
    ("esdds", "swabs", "lack"),
    [
        (ESDDS[1:], None, "needs 12"),
        (np.linspace(0.11, 0.24, 12).tolist(), None, "1 of the 3 grades"),
        (ESDDS, np.random.default_rng(0).permutation(ESDDS).tolist(), "error in ln ESDD"),
    ],
    ids=["few", "narrow", "shuffled"],
)
def test_poor_labels_cannot_yield_graded(bench, esdds, swabs, lack):
    bench.survey(esdds, swabs)
    model = bench.promote(bench.train())
    assert not model["holds"]
    assert lack in " ".join(model["card"]["lacks"])
    bench.record(13, 0.16)
    results = [each["assessment"] for each in bench.utility.get("/recordings")["items"]]
    assert {result["model"] for result in results} == {model["name"]}
    assert "graded" not in {result["status"] for result in results}


@on_sqlite
def test_many_swabs_of_few_strings_are_few_strings(bench):
    bench.survey(ESDDS[::3])
    for tower, esdd in enumerate(ESDDS[::3], 1):
        for disc in (2, 3):
            bench.swab(tower, esdd, disc=disc)
            bench.send(tower, esdd)
    bench.utility.work()
    model = bench.train()
    assert (len(model["lessons"]), model["card"]["strings"], model["holds"]) == (12, 4, False)


@on_sqlite
def test_a_second_model_is_compared_fairly_and_rolls_back_to_the_first(bench):
    first = bench.calibrate()
    recording = bench.record(13, 0.07)
    bench.swab(13, 0.07)
    assert bench.readiness()["new_swabs"] == 1
    second = bench.promote(bench.train())
    assert second["compared_with"] == first["name"]
    held_out = {lesson["recording_id"]: lesson["new"] for lesson in first["lessons"]}
    compared = {lesson["recording_id"]: lesson["present"] for lesson in second["lessons"]}
    assert compared.pop(recording["id"])["estimate"] == recording["assessment"]["esdd_mg_cm2"]
    assert compared == held_out

    bench.utility.post(f"/calibrations/{second['id']}/roll-back", why="Trying it out")
    bench.utility.work()
    result = bench.recording(recording["id"])["assessment"]
    assert (result["model"], result["status"]) == (first["name"], "graded")
    again = bench.utility.api.post(f"/calibrations/{second['id']}/roll-back", json={"why": "x"})
    assert again.status_code == 409


@on_sqlite
def test_a_model_that_falls_short_cannot_replace_one_that_holds(bench):
    bench.survey()
    good = bench.train()
    bench.record(13, 0.03)
    wrong = bench.swab(13, 3.0)
    poor = bench.train()
    bench.utility.post(f"/swabs/{wrong['id']}/void", why="Typed in µg")
    bench.promote(good)
    refusal = bench.utility.api.post(f"/calibrations/{poor['id']}/promote")
    assert refusal.status_code == 409
    assert "is not calibrated" in refusal.json()["detail"]


@on_sqlite
def test_a_damaged_model_is_refused_by_name_and_a_flashover_still_alarms(bench):
    utility, storage = bench.utility, bench.utility.site.storage
    bench.survey([esdd * 1.01 for esdd in ESDDS])  # A model that the child has not cached.
    model = bench.train()
    with utility.site.read() as db:
        key = db.get(Calibration, model["id"]).storage_key + "/model.json"
    sound = get_bytes(storage, key)
    put_bytes(storage, key, sound.replace(b'"seed": 0', b'"seed": 1'))
    bench.promote(model)
    assert "model.json is damaged" in utility.get(f"/calibrations/{model['id']}")["error"]
    assert utility.api.get(f"/calibrations/{model['id']}/model.zip").status_code == 422
    tripped = utility.grade(files.flashover_log(), line="Hill", tower="H13", setup="Bench")
    assert tripped["state"] == "failed"
    assert f"{model['name']} cannot be used" in tripped["message"]
    assert "flashover" in [alarm["kind"] for alarm in utility.get("/alarms")["items"]]

    put_bytes(storage, key, sound)
    bench.promote(model)
    assert bench.recording(5)["assessment"]["status"] == "graded"


@on_sqlite
def test_workers_use_a_model_promoted_mid_job_but_only_for_its_own_kind(bench, monkeypatch):
    bench.survey()
    model, child = bench.train(), bench.utility.child
    run = child.run

    def promote_meanwhile(*arguments):
        with bench.utility.site.write() as db:
            calibrations.promote(db, model["id"])
        return run(*arguments)

    monkeypatch.setattr(child, "run", promote_meanwhile)
    assert bench.record(13, 0.08)["assessment"]["status"] == "graded"

    result = bench.record(14, 0.16, kind=MeasurementKind.WAVEFORM)["assessment"]
    assert (result["status"], result["calibration_id"]) == ("provisional", None)
    asked = bench.utility.api.post(f"/setups/{bench.setup_id}/calibrations")
    assert asked.json()["errors"][0]["field"] == "kind"


def test_the_strings_to_swab_span_the_range(bench):
    for tower, esdd in enumerate([0.1, 0.02, 0.11, 0.4, 0.09], 1):
        bench.send(tower, esdd)
    bench.send(6, 0.9, humidity_source="station")
    bench.send(7, 0.1, captured_at=days_ago(30))
    bench.utility.work()
    advised = bench.readiness()["swab_next"]
    assert [(each["string"], each["why"]) for each in advised[:2]] == [
        ("Hill · H4 · A", "Extends the dirty end"),
        ("Hill · H2 · A", "Extends the clean end"),
    ]
    assert len(advised) == 6
    assert [each["string"] for each in advised if not each["swab_by"]] == ["Hill · H7 · A"]
    bench.swab(4, 0.4)
    assert bench.readiness()["lacks"][0] == "Swab 11 more: it has 1 of 12 strings."
    assert bench.utility.get("/swabs/suggested", limit=1)["items"][0]["string"] == "Hill · H2 · A"
    refusal = bench.utility.admin.submit(f"/setups/{bench.setup_id}/calibrations", kind="peak_log")
    assert refusal.status_code == 422
    assert "Training needs 3" in refusal.text


@on_sqlite
def test_a_camera_needs_a_standard_distance_to_be_calibrated(utility):
    setup = utility.post("/setups", name="Camera", instrument="camera")
    utility.inspect(0.1, setup="Camera", **SOUND)
    refusal = utility.api.post(f"/setups/{setup['id']}/calibrations")
    assert "standard distance" in refusal.json()["detail"]
