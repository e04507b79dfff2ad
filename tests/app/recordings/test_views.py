import numpy as np
import pytest

from ml.simulation.spot_areas import spot_areas_px
from ml.simulation.video import write_clip
from tests.support import files
from tests.support.calibrating import on_sqlite
from tests.support.flights import Flown

CURRENTS_MA = [files.current_ma(esdd, duration_s=3) for esdd in (0.05, 0.1, 0.3)]
READING = {"unit": "mA", "rate_hz": 5000}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    write_clip(path, spot_areas_px(0.2, 85, 1) / 9, seed=1, size=(240, 192))
    return path.read_bytes()


@on_sqlite
def test_a_preview_follows_the_grade_and_is_served_in_ranges_to_staff_only(utility, clip):
    path = f"/recordings/{utility.grade(clip)['id']}/preview"
    whole = utility.api.get(video := f"{path}/preview.mp4")
    assert (whole.headers["content-type"], whole.content[4:8]) == ("video/mp4", b"ftyp")
    for wanted, part in (
        ("10-99", slice(10, 100)),
        ("50-", slice(50, None)),
        ("-7", slice(-7, None)),
    ):
        answer = utility.api.get(video, headers={"Range": f"bytes={wanted}"})
        assert (answer.status_code, answer.content) == (206, whole.content[part])
    assert utility.api.get(video, headers={"Range": "bytes=99999999-"}).status_code == 416
    assert utility.token("scada").get(video).status_code == 403
    assert utility.stranger().get(f"/api/v1{video}").status_code == 401


def test_a_flights_clip_has_a_thumbnail_and_its_preview_waits_until_somebody_looks(utility, clip):
    flight = Flown(utility)
    flight.upload("T1_A.mp4", clip)
    assert utility.api.get(f"/clips/{flight.clips[0]['id']}/thumbnail").content[:2] == b"\xff\xd8"
    flight.confirm()
    path = f"/recordings/{flight.recording()['id']}"
    assert utility.get(f"{path}/preview")["state"] == "queued"
    utility.work()
    before = utility.api.get(f"{path}/preview/heatmap.jpg").content
    utility.admin.submit(f"{path}/counting", region="0,0,0.5,0.5", why="Another string is in view")
    utility.work()
    assert utility.get(f"{path}/preview")["state"] == "queued"
    utility.work()
    after = utility.api.get(f"{path}/preview/heatmap.jpg").content
    assert after[:2] == before[:2] == b"\xff\xd8"
    assert after != before


@on_sqlite
def test_the_samples_shown_are_those_of_the_original_in_milliamperes(utility):
    content = files.bare_csv(CURRENTS_MA[0] * 1000)
    path = f"/recordings/{utility.grade(content, unit='uA', rate_hz=5000, start_s=0.5)['id']}"
    assert utility.get(f"{path}/samples", at_s=1.4)["excerpt"] is None
    utility.work()
    excerpt = utility.get(f"{path}/samples", at_s=1.4)["excerpt"]
    assert (excerpt["start_s"], excerpt["step_s"]) == (1, 1 / 5000)
    np.testing.assert_allclose(excerpt["current_ma"], CURRENTS_MA[0][5000:], rtol=1e-4, atol=1e-7)


@on_sqlite
def test_histograms_share_out_the_rows_of_the_span(utility):
    log = b"time_s,peak_ma\n" + files.bare_csv(np.arange(100), [1] * 75 + [24] * 25)
    path = f"/recordings/{utility.grade(log)['id']}/histograms"
    (whole,), (start,) = utility.get(path), utility.get(path, end_s=50)
    assert (whole["shares_pct"][1], whole["shares_pct"][-1], whole["edges"][-1]) == (75, 25, 24)
    assert (start["shares_pct"][-1], start["edges"][-1]) == (100, 1)


def test_one_answer_maps_many_channels_and_serves_for_the_loggers_later_files(utility):
    utility.post("/setups", name="Logger", instrument="current_sensor")
    asked = utility.grade(files.bare_csv(*CURRENTS_MA), setup="Logger")
    path = f"/recordings/{asked['id']}"
    assert "15,000 samples, no regular rate stated" in utility.admin.words(path)
    wiring = {"string_1": "B", "string_3": "A", "tower_3": "T2"}
    assert "T1 has no “C”" in utility.admin.submit(f"{path}/channels", **wiring, string_2="C").text
    utility.admin.submit(f"{path}/channels", **wiring, **READING)
    utility.work()
    made = utility.get("/recordings")["items"]
    assert [(each["tower"], each["string"], each["state"]) for each in made] == [
        ("T2", "A", "done"),
        ("T1", "B", "done"),
    ]
    third, first = (utility.get(f"/recordings/{each['id']}/histograms")[0] for each in made)
    assert third["edges"][-1] > 2 * first["edges"][-1]
    taken = utility.api.post(f"{path}/channels", json={"channels": [{"channel": 3, "string": "A"}]})
    assert taken.status_code == 409

    again = utility.upload(files.bare_csv(*CURRENTS_MA), setup="Logger", tower="T2")
    assert (again.status_code, again.json()["id"]) == (200, made[0]["id"])

    for content in (CURRENTS_MA[::-1], CURRENTS_MA[1:] + CURRENTS_MA[:1]):
        unsure = utility.grade(files.bare_csv(*content), setup="Logger", string="A")
        assert unsure["needs"] == ["channel"]
        page = utility.admin.get(f"/recordings/{unsure['id']}").text
        assert 'name="tower_3" type="text" value="T2"' in page

    later = files.bare_csv(*(2 * each for each in CURRENTS_MA))
    utility.grade(later, setup="Logger", string="B")
    newest = utility.get("/recordings", limit=2)["items"]
    assert [(each["tower"], each["string"], each["state"]) for each in newest] == [
        ("T2", "A", "done"),
        ("T1", "B", "done"),
    ]
    fewer = utility.grade(files.bare_csv(*CURRENTS_MA[:2]), setup="Logger", string="B")
    assert fewer["needs"] == ["channel"]


@on_sqlite
def test_a_files_channels_follow_its_flight_and_share_one_time(utility):
    def each(name):
        utility.work()
        return [recording[name] for recording in utility.get("/recordings")["items"]]

    flight = Flown(utility)
    flight.upload("T1_A.csv", files.bare_csv(*CURRENTS_MA[:2]))
    flight.confirm()
    path = f"/recordings/{flight.recording()['id']}"
    wiring = [{"channel": 1, "string": "A"}, {"channel": 2, "string": "B"}]
    utility.post(f"{path}/channels", channels=wiring, **READING)
    utility.api.patch(flight.path, json={"humidity_pct": 60, "energised": False, "why": "A slip"})
    assert (each("humidity_pct"), each("energised")) == ([60, 60], [False, False])
    at = "2026-03-01T06:00:00Z"
    utility.api.patch(path, json={"captured_at": at, "energised": True, "why": "A slip"})
    assert (each("captured_at"), each("energised")) == ([at, at], [False, True])
