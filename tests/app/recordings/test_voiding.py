"""A mistake can be taken back, with all that followed from it."""

from tests.support import files
from tests.support.calibrating import on_sqlite
from tests.support.flights import Flown

DIRTY, CLEAN = files.uv_csv(0.6), files.uv_csv(0.05)


def points(utility, **query):
    found = utility.get("/scada/points", level="string", **query)["items"]
    return {each["tag"]: (each["value"], each["quality"]) for each in found}


def alarmed(utility, **query):
    found = points(utility, **query).items()
    return [tag for tag, (value, _) in found if tag.endswith(".alarm") and value]


def test_voiding_takes_back_the_grade_alarm_and_hold_and_restoring_returns_them(utility):
    untouched = points(utility)
    path = f"/recordings/{utility.grade(DIRTY)['id']}"
    in_danger, (tag,) = points(utility), alarmed(utility)
    since = utility.get("/scada/points")["since"]
    assert "Held from live washing" in utility.admin.words("/strings/1")
    assert utility.token("crew").post(f"{path}/void", json={"why": "No"}).status_code == 403

    voided = utility.post(f"{path}/void", why="Another line's clip")
    assert (voided["assessment"], voided["void_reason"]) == (None, "Another line's clip")
    untouched[tag] = (0, "uncertain")  # Not bad, or SCADA would hold on to its last value.
    assert points(utility) == untouched
    assert points(utility, since=since)[tag] == untouched[tag]
    assert utility.get("/alarms")["items"][0]["state"] == "closed"
    page = utility.admin.words("/strings/1")
    assert "Voided" in page
    assert "Held from live washing" not in page
    assert utility.upload(DIRTY).json()["id"] == voided["id"]
    utility.api.patch(path, json={"notes": "Still void"})
    utility.work()
    assert points(utility) == untouched

    utility.admin.submit(f"{path}/restore", why="It was ours after all")
    assert alarmed(utility) == [tag]
    utility.work()
    assert points(utility) == in_danger


@on_sqlite
def test_a_crew_voids_a_photo_and_one_voided_in_the_queue_is_never_graded(utility):
    untouched = utility.string()["condition"]
    photo = utility.grade(b"\xff\xd8\xff\xe0" + bytes(99))
    assert utility.string()["condition"] != untouched
    crew = utility.person("crew")
    assert (
        "counts for nothing" in crew.submit(f"/recordings/{photo['id']}/void", why="A photo").text
    )
    assert "already been voided" in crew.submit(f"/recordings/{photo['id']}/void", why="Me").text
    utility.post(f"/recordings/{utility.upload(DIRTY).json()['id']}/void", why="Too soon")
    utility.work()
    assert (utility.string()["condition"], alarmed(utility)) == (untouched, [])
    assert utility.get("/recordings", state="failed")["items"] == []


@on_sqlite
def test_a_voided_clip_no_longer_shows_that_its_flights_camera_worked(utility):
    flight = Flown(utility)
    flight.upload("T1_A.mp4", CLEAN)
    flight.confirm()
    assert utility.get(flight.path)["discharge_seen"]
    utility.post(f"/recordings/{flight.recording()['id']}/void", why="A lamp")
    utility.work()
    assert not utility.get(flight.path)["discharge_seen"]
    assert flight.summary["stages"] == {"set_aside": 1}
    (clip,) = flight.clips
    assert utility.api.patch(f"/clips/{clip['id']}", json={"set_aside": False}).status_code == 409
    utility.post(f"/recordings/{clip['recording_id']}/restore", why="No lamp")
    utility.work()
    assert utility.get(flight.path)["discharge_seen"]


@on_sqlite
def test_a_calibration_loses_a_voided_recording_and_trusts_no_file_under_two_strings(bench):
    utility, model = bench.utility, bench.calibrate()
    first = bench.record(15, 0.05)
    assert bench.explanation(first)["trusted"]
    content = utility.api.get(f"/recordings/{first['id']}/original").content
    second = utility.grade(content, line="Hill", tower="H16")
    assert bench.explanation(first)["distrust"] == ["filed_twice"]
    utility.post(f"/recordings/{second['id']}/void", why="The wrong tower")
    assert bench.explanation(first)["trusted"]

    utility.post("/recordings/1/void", why="The wrong logger")
    utility.work()
    assert all(1 not in each["recording_ids"] for each in utility.get("/swabs")["items"])
    assert not utility.get(f"/calibrations/{model['id']}")["holds"]
    assert not bench.explanation(bench.recording(first["id"]))["trusted"]


@on_sqlite
def test_one_clip_under_two_strings_is_remarked_on_and_can_be_moved(utility):
    first = utility.grade(DIRTY)
    (left,) = alarmed(utility)
    second = utility.grade(DIRTY, string="B")
    assert f"already recording {first['id']}" in second["remarks"][0]
    path = f"/recordings/{second['id']}"
    assert "Move it to Coast · T1 · B" in utility.admin.words(path)
    utility.person("crew").submit(f"{path}/move-here")
    assert utility.get(f"/recordings/{first['id']}")["voided_at"]
    assert utility.get(path)["remarks"] == []
    (moved_to,) = alarmed(utility)
    assert moved_to != left
    assert utility.grade(DIRTY, tower="T2", region="0,0,0.5,1")["remarks"] == []


@on_sqlite
def test_retagging_a_recording_or_correcting_its_unit_takes_its_alarm_along(utility):
    content = files.bare_csv(files.current_ma(0.05, duration_s=12))
    path = f"/recordings/{utility.grade(content, unit='A', rate_hz=5000)['id']}"
    (first,) = alarmed(utility)
    utility.api.patch(path, json={"string": "B", "why": "A slip"})
    (second,) = alarmed(utility)
    assert second != first
    utility.api.patch(path, json={"unit": "mA", "why": "A slip"})
    utility.work()
    assert alarmed(utility) == []
