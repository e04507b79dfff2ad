"""Upload, grade, history, schedule and work order, on real input, at both sizes."""

import subprocess
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from playwright.sync_api import expect

from ml.simulation.current import current_blocks_ma
from ml.simulation.current_files import write_tdms
from ml.simulation.spot_areas import spot_areas_px
from ml.simulation.video import write_clip
from tests.support import files
from tests.support.servers import program, wait_for
from tests.support.sites import days_ago

LINE = "Trishuli 3"
STRINGS = ["1A", "1B", "1C", "2A", "2B", "2C"]
FLASHED_OVER = {"1A", "2A", "2B", "2C"}


@pytest.fixture(scope="module")
def inputs(samples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    clip, current, unmarked = folder / "clip.mp4", folder / "current.tdms", folder / "unmarked.csv"
    photograph = samples / "photos-cplid" / "0049.jpg"
    write_clip(clip, spot_areas_px(0.5, 85, 6, scatter=0), seed=1, background=photograph)
    write_tdms(current, current_blocks_ma(0.16, 90, 60, scatter=0))
    log = samples / "lc-furb-saltfog" / "Data.csv"
    values = np.loadtxt(log, delimiter=",")
    unmarked.write_bytes(files.bare_csv(np.where(values == 1, 0, values)))
    register = samples / "towers-osm-nepal" / "trishuli-220kv-register.csv"
    return {
        "clip": clip,
        "current": current,
        "log": log,
        "unmarked": unmarked,
        "register": register,
    }


def text_of(pdf):
    command = [program("pdftotext"), "-", "-"]
    return subprocess.run(command, input=pdf, capture_output=True, check=True).stdout.decode()


def test_the_main_job_by_api(server, inputs):
    with server.api() as api:

        def graded(name, tower, string, **query):
            query |= {"line": LINE, "tower": tower, "string": string, "captured_at": days_ago(2)}
            sent = api.post("/recordings", params=query, content=inputs[name].read_bytes())
            assert sent.status_code == 201, sent.text
            path = f"/recordings/{sent.json()['id']}"
            wait_for(lambda: api.get(path).json()["state"] not in ("queued", "running"), "a result")
            return api.get(path).json()

        imported = api.post("/assets/import", content=inputs["register"].read_bytes()).json()
        assert (imported["towers_added"], imported["strings_added"]) == (111, 666)

        reading = {"rate_hz": 1, "unit": "mA", "humidity_pct": 100}
        for channel, string in enumerate(STRINGS, 1):
            log = graded("unmarked", "T001", string, channel=channel, **reading)
            expected = "flashover" if string in FLASHED_OVER else "not_calibrated"
            assert (log["assessment"]["status"], log["assessment"]["reason"]) == (
                "inconclusive",
                expected,
            )
            assert api.get(f"/recordings/{log['id']}/trend").json()["time_s"][-1] > 96_000
        alarms = api.get("/alarms", params={"state": "open"}).json()["items"]
        assert {alarm["string"] for alarm in alarms if alarm["kind"] == "flashover"} == FLASHED_OVER

        current = graded("current", "T002", "1A", humidity_pct=90)["assessment"]
        clip = graded("clip", "T003", "1A", humidity_pct=85)
        assert (current["status"], current["grade"]) == ("provisional", "III")
        assert (clip["assessment"]["status"], clip["assessment"]["grade"]) == ("provisional", "IV")

        worst = [each["id"] for each in api.get("/schedule", params={"limit": 5}).json()["items"]]
        assert worst[4] == clip["string_id"]
        order = {"crew": "North", "planned_on": "2027-01-04", "string_ids": worst}
        path = f"/work-orders/{api.post('/work-orders', json=order).json()['id']}"
        assert "T003" in text_of(api.get(f"{path}/pdf").content)
        api.post(f"{path}/complete", json={"washed_at": days_ago(0), "washed_string_ids": worst})
        after = api.get(f"/strings/{clip['string_id']}").json()["condition"]
        assert after["last_washed_at"]
        assert after["esdd_mg_cm2"] < clip["assessment"]["esdd_mg_cm2"]


def test_the_main_job_in_a_browser(server, page, inputs):
    def upload(name, tower, string, humidity_pct):
        page.goto(f"{server.url}/upload")
        page.get_by_label("UV video or leakage current").set_input_files(inputs[name])
        page.get_by_label("Tower", exact=True).fill(tower)
        page.get_by_label("String", exact=True).fill(string)
        local = datetime.now(ZoneInfo("Asia/Kathmandu")) - timedelta(days=2)
        page.get_by_label("Recorded at").fill(f"{local:%Y-%m-%dT%H:%M}")
        page.get_by_label("Humidity, %").fill(humidity_pct)
        page.get_by_role("button", name="Upload and grade").click()

    server.make_first_admin(page)
    page.get_by_role("link", name="Import the register").click()
    page.get_by_label("Register file").set_input_files(inputs["register"])
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator(".note.good")).to_contain_text("strings added: 666")

    upload("log", "T001", "1A", "100")
    question = page.locator("section", has_text="needs an answer")
    question.get_by_label("Unit").select_option("mA")
    question.get_by_label("Samples a second").fill("1")
    for channel, string in enumerate(STRINGS):
        question.get_by_label("String of").nth(channel).fill(string)
    question.get_by_role("button", name="Grade them").click()
    for string in STRINGS:
        page.goto(f"{server.url}/recordings")
        page.get_by_role("row").filter(has_text=f"T001 · {string}").get_by_text("Data.csv").click()
        reason = "flashover" if string in FLASHED_OVER else "not calibrated"
        expect(page.locator("#result")).to_contain_text(f"No grade: {reason}")
        expect(page.locator("[data-trend] canvas")).to_be_visible()
    page.goto(f"{server.url}/alarms")
    expect(page.get_by_role("heading", name="Flashover on")).to_have_count(4)

    upload("current", "T002", "1A", "90")
    expect(page.locator("#result")).to_contain_text("Grade III")
    expect(page.locator("main")).to_contain_text("Random forest votes")
    upload("clip", "T003", "1A", "85")
    expect(page.locator("#result")).to_contain_text("Grade IV")
    expect(page.locator("main")).to_contain_text("SAE-DBN votes")

    label = f"{LINE} · T003 · 1A"
    page.get_by_role("link", name="Schedule").click()
    page.get_by_label(label).check()
    page.get_by_label("Crew", exact=True).fill("North")
    page.get_by_role("button", name="Issue work order").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Print (PDF)").click()
    assert "T003" in text_of(download.value.path().read_bytes())
    page.get_by_label(label).check()
    page.get_by_role("button", name="Sign off").click()
    page.get_by_role("link", name=label).click()
    expect(page.get_by_role("cell", name="Washed WO-00001")).to_be_visible()
    expect(page.locator("[data-history] canvas")).to_be_visible()
