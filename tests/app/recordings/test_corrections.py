import sqlalchemy as sa

from app.core import clock
from app.recordings.models import Original
from tests.support import files
from tests.support.calibrating import on_sqlite
from tests.support.flights import Flown
from tests.support.sites import days_ago
from tests.support.washing import condition, swab, wash

LOGGER = {"name": "Logger", "instrument": "current_sensor", "rate_hz": 5000, "unit": "mA"}


def correct(utility, **changes):
    return utility.api.patch("/recordings/1", json={"why": "Misread"} | changes)


def test_a_dirty_result_still_counts_while_its_correction_waits_or_fails(utility):
    wash(utility, 360)
    swab(utility, 20, 0.015)
    assert condition(utility)["postponed"]
    utility.grade(files.bare_csv(files.current_ma(0.16)), rate_hz=5000, unit="mA")
    before = condition(utility)
    assert (before["grade"], before["postponed"]) == ("III", False)
    assert correct(utility, unit=None).is_success
    assert condition(utility) == before
    utility.work()
    assert utility.get("/recordings/1")["state"] == "needs_input"
    assert condition(utility) == before


@on_sqlite
def test_a_correction_withdraws_a_clean_result_but_not_a_dirtier_override(utility):
    utility.inspect(0.04)
    correct(utility, humidity_pct=86)
    assert condition(utility)["grade"] is None
    utility.work()
    utility.post("/assessments/2/override", grade="IV", why="Crusted with salt")
    correct(utility, notes="Windy")
    assert condition(utility)["grade"] == "IV"
    utility.work()
    assert utility.get("/recordings/1")["assessment"]["review"] == "overridden"
    assert condition(utility)["grade"] == "IV"


def test_a_setups_unit_cannot_change_beneath_recordings_that_were_read_with_it(utility):
    path = f"/setups/{utility.post('/setups', **LOGGER)['id']}"
    utility.grade(files.bare_csv(files.current_ma(0.16)), setup="Logger")
    refused = utility.api.put(path, json=LOGGER | {"unit": "A"})
    assert "read with mA, such as number 1." in refused.json()["detail"]
    assert utility.api.put(path, json=LOGGER | {"name": "Clamp"}).is_success
    correct(utility, unit="A")
    assert utility.api.put(path, json=LOGGER | {"unit": "A"}).is_success


@on_sqlite
def test_a_result_outlives_its_dropped_original_whatever_is_corrected(utility):
    path = f"/setups/{utility.post('/setups', **LOGGER)['id']}"
    utility.grade(files.bare_csv(files.current_ma(0.17)), setup="Logger")
    with utility.site.write() as db:
        utility.site.storage.delete(db.scalar(sa.select(Original.storage_key)))
        db.execute(sa.update(Original).values(dropped_at=clock.now()))
    assert correct(utility, unit="A").status_code == 409
    assert utility.api.put(path, json=LOGGER | {"mains_hz": 50}).is_success
    assert correct(utility, captured_at=days_ago(2)).is_success
    utility.work()
    assert utility.get("/recordings/1")["assessment"]["grade"] == "III"


def test_a_corrected_unit_replaces_the_answer_that_the_setup_remembered(utility):
    utility.post("/setups", name="Logger", instrument="current_sensor", rate_hz=5000)
    utility.grade(files.bare_csv(files.current_ma(0.16)), setup="Logger")
    for unit in ("uA", "mA"):
        correct(utility, unit=unit)
        utility.work()
    following = utility.grade(files.bare_csv(files.current_ma(0.16, seed=1)), setup="Logger")
    assert following["assessment"]["grade"] == "III"


def test_a_setup_asks_again_when_a_correction_disagrees_with_its_other_recordings(utility):
    def upload(seed):
        return utility.grade(files.bare_csv(files.current_ma(0.16, seed=seed)), setup="Logger")

    utility.post("/setups", **LOGGER)
    upload(0), upload(1)
    correct(utility, unit="uA")
    assert upload(2)["needs"] == ["unit"]
    assert utility.api.patch("/recordings/2", json={"notes": "Fog", "why": "Late"}).is_success
    utility.work()
    assert utility.get("/recordings/2")["assessment"]["grade"] == "III"


@on_sqlite
def test_a_file_sent_with_the_other_instruments_setup_is_refused_but_kept_and_heeded(utility):
    utility.post("/setups", name="Camera", instrument="camera")
    clamp = utility.post("/setups", name="Clamp", instrument="current_sensor")
    clip = utility.grade(files.uv_csv(0.6), setup="Clamp")
    assert (clip["state"], clip["assessment"]) == ("failed", None)
    assert "UV video, but its setup is not a camera's" in clip["message"]
    assert utility.string()["condition"]["hazard"] == "heavy_activity"
    assert [each["kind"] for each in utility.get(f"/setups/{clamp['id']}/readiness")["items"]] == [
        "waveform"
    ]
    for setup, state in (("Camera", "done"), ("Clamp", "failed")):
        utility.api.patch(f"/recordings/{clip['id']}", json={"setup": setup, "why": "A slip"})
        utility.work()
        assert utility.get(f"/recordings/{clip['id']}")["state"] == state

    flight = Flown(utility, setup="Camera")
    flight.upload("T2_A.csv", b"time_s,peak_ma\n" + files.bare_csv(range(60), [3, 4] * 30))
    assert "not a current sensor's" in flight.clips[0]["message"]
    utility.api.patch(flight.path, json={"setup": "Clamp"})
    utility.work()
    assert flight.summary["stages"] == {"unconfirmed": 1}


@on_sqlite
def test_a_log_stamped_on_another_day_says_so_and_offers_its_own_time(utility):
    def log(day):
        rows = (f"{day} 06:{minute:02}:00,{3 + minute % 3}\n" for minute in range(40))
        return ("time,peak_ma\n" + "".join(rows)).encode()

    typed = {"captured_at": "2026-01-02T06:00:00Z"}
    for agreeing in ("2026-01-02", "02/01/2026", "01/02/2026", ""):
        assert utility.grade(log(agreeing), **typed)["remarks"] == []
    recording = utility.grade(log("13.11.2025"), **typed)
    path = f"/recordings/{recording['id']}"
    assert "13 Nov 2025" in recording["remarks"][0]
    assert "misdated" in utility.get(f"{path}/explanation")["distrust"]
    assert 'name="clock_was_wrong" value="true"' in utility.admin.get(path).text
    utility.admin.submit(f"{path}/answers", clock_was_wrong="true", why="A flat battery")
    utility.work()
    assert utility.get(path)["remarks"] == []
    assert "misdated" not in utility.get(f"{path}/explanation")["distrust"]
    serials = "".join(f"{45964.25 + n / 1440:.8f},{3 + n % 3}\n" for n in range(40))
    assert "3 Nov 2025" in utility.grade(f"time,peak_ma\n{serials}", **typed)["remarks"][0]
    recording = utility.grade(log("2025-11-03"), **typed)
    path = f"/recordings/{recording['id']}"
    assert "begin on 3 Nov 2025" in recording["remarks"][0]
    assert 'value="2025-11-03T06:00' in utility.admin.get(path).text
    utility.admin.submit(f"{path}/answers", captured_at="2025-11-03T06:00", why="The file's")
    assert utility.get(path)["remarks"] == []
