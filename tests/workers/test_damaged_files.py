import pytest

from app.recordings.models import Recording
from tests.support import files

VIEWS = ("trend", "histograms", "measurement.csv")


def stored(utility, recording_id, what):
    with utility.site.read() as db:
        return (
            utility.site.storage.root / getattr(db.get(Recording, recording_id), what).storage_key
        )


def zero_the_end(path):
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 3].ljust(len(whole), b"\0"))


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def lose(path):
    path.unlink()


@pytest.mark.parametrize("harm", [zero_the_end, lose])
def test_a_harmed_measurement_is_made_again_and_grades_as_before(utility, harm):
    before = utility.grade(files.uv_csv(0.5, seed=901))["assessment"]
    harm(path := stored(utility, 1, "measurement"))
    utility.api.patch("/recordings/1", json={"notes": "Seen", "why": "A note"}).raise_for_status()
    utility.work()
    assert utility.get("/recordings/1")["assessment"]["esdd_mg_cm2"] == before["esdd_mg_cm2"]

    harm(path)
    assert [utility.api.get(f"/recordings/1/{view}").status_code for view in VIEWS] == [409] * 3
    assert len(utility.get("/jobs", kind="rebuild_measurement")["items"]) == 1
    utility.work()
    assert utility.get("/recordings/1/trend")["time_s"]


@pytest.mark.parametrize("harm", [cut, lose])
def test_a_harmed_original_is_never_graded_or_served_until_it_is_uploaded_again(utility, harm):
    before = utility.grade(content := files.uv_csv(0.5, seed=902))["assessment"]
    harm(stored(utility, 1, "original"))
    lose(stored(utility, 1, "measurement"))
    assert utility.api.get("/recordings/1/original").status_code == 404
    utility.api.get("/recordings/1/trend")
    utility.api.patch("/recordings/1", json={"humidity_pct": 86, "why": "Misread"})
    utility.work()
    assert "could not be made again" in utility.api.get("/recordings/1/trend").text
    failed = utility.get("/recordings/1")
    assert (failed["state"], failed["assessment"]) == ("failed", None)
    assert "upload it again" in failed["message"].lower()
    assert utility.upload(content).status_code == 200
    utility.work()
    assert utility.get("/recordings/1")["assessment"]["grade"] == before["grade"]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_cut_measurement_stops_neither_training_nor_a_regrade(bench):
    ids = bench.survey()
    cut(stored(bench.utility, ids[0], "measurement"))
    model = bench.train()
    cut(stored(bench.utility, ids[5], "measurement"))
    bench.promote(model)
    assert {bench.recording(each)["assessment"]["model"] for each in ids} == {model["name"]}
