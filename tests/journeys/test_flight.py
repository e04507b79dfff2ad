"""A crew's folder over a link that drops, and a stock client across a restart."""

import hashlib
import io
import math
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import httpx2
import numpy as np
import pytest
from playwright.sync_api import expect
from tusclient.client import TusClient

from ml.simulation.spot_areas import spot_areas_px
from ml.simulation.video import write_clip
from tests.support import files
from tests.support.flights import srt
from tests.support.links import poor_link
from tests.support.live import serving
from tests.support.servers import wait_for
from tests.support.sites import REGISTER, days_ago


def write_comtrade(stem, current_ma):
    header = ["Coast,logger,1999", "1,1A,0D", "1,LC,,,mA,0.01,0,0,-32767,32767,1,1,P", "50", "1"]
    header += [f"5000,{current_ma.size}", *["01/01/2026,00:00:00.0"] * 2, "BINARY", "1"]
    stem.with_suffix(".cfg").write_text("\r\n".join(header))
    rows = np.zeros(current_ma.size, [("number", "<u4"), ("time_us", "<u4"), ("value", "<i2")])
    rows["number"] = np.arange(current_ma.size) + 1
    rows["time_us"], rows["value"] = 200 * (rows["number"] - 1), np.round(100 * current_ma)
    stem.with_suffix(".DAT").write_bytes(rows.tobytes())


@pytest.fixture
def card(tmp_path):
    (folder := tmp_path / "card").mkdir()
    for number, (latitude, esdd) in enumerate([(27.001, 0.16), (27.001, 0.16), (27.002, 0.16)], 1):
        areas_px = spot_areas_px(esdd, 85, 4.4, seed=number, scatter=0) / 4
        write_clip(folder / f"DJI_{number:04}.MP4", areas_px, seed=number, size=(360, 288), noise=6)
        (folder / f"DJI_{number:04}.SRT").write_bytes(srt(*[(latitude, 85.2, 20)] * 4))
    write_comtrade(folder / "T10_A", files.current_ma(0.16))
    (folder / "DJI_0004.JPG").write_bytes(b"\xff\xd8\xff")
    return folder


def test_a_flight_survives_a_dropped_link_and_a_reload(chromium, card, tmp_path):
    with (
        serving(tmp_path) as server,
        server.api() as api,
        poor_link(server.url) as link,
        chromium.new_context() as context,
    ):
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("dialog", lambda leaving: leaving.accept())
        server.make_first_admin(page)
        api.post("/assets/import", content=REGISTER)

        def received_bytes():
            return api.get("/flights/1").json()["summary"]["received_bytes"]

        page.goto(f"{link.url}/flights/new")
        began = datetime.now(ZoneInfo("Asia/Kathmandu")) - timedelta(hours=5)
        page.get_by_label("Filming began at").fill(f"{began:%Y-%m-%dT%H:%M}")
        page.get_by_label("Humidity, %").fill("85")
        page.get_by_label("Shooting order").fill("A, B")
        page.get_by_label("As usual").check()
        page.get_by_role("button", name="Next").click()
        page.wait_for_url("**/flights/1")

        link.allowance_bytes = 100_000
        page.get_by_label("Choose a folder").set_input_files(card)
        expect(page.get_by_text("The link is down")).to_be_visible()
        kept_bytes = wait_for(received_bytes, "the bytes sent before the drop")
        link.allowance_bytes = 100_000
        wait_for(lambda: received_bytes() > kept_bytes + 50_000, "the upload to carry on unasked")
        wait_for(lambda: link.allowance_bytes <= 0, "the second drop")

        page.goto("about:blank")
        link.allowance_bytes, before_bytes = math.inf, received_bytes()
        link.carried_bytes = 0
        page.goto(f"{link.url}/flights/1")
        page.get_by_label("Choose a folder").set_input_files(card)
        page.get_by_role("button", name="Confirm 3 clips as shown").click()
        doubted = page.get_by_role("row").filter(has_text="do not add up")
        (tower := doubted.get_by_label("Tower of")).fill("T99")
        tower.press("Enter")
        expect(page.get_by_text("was not changed")).to_be_visible()
        expect(tower).to_have_value("T2")
        doubted.get_by_label("String of").select_option(label="B")
        expect(page.get_by_text("4 of 4")).to_be_visible()
        expect(page.locator("[data-clip] .pill-provisional")).to_have_count(4)
        expect(page.locator("[data-missed] li")).to_have_text(["T2 A no clip", "T10 B no clip"])
        assert link.carried_bytes < received_bytes() - before_bytes / 2
        made = {each["filename"]: each for each in api.get("/recordings").json()["items"]}
        assert made["T10_A.cff"]["assessment"]["grade"] == "III"
        for path in card.glob("*.MP4"):
            assert made[path.name]["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()

        page.get_by_role("link", name="DJI_0001.MP4").click()
        expect(page.locator(".playhead")).to_be_visible()
        page.locator("[data-trend] .u-over").click()
        expect(page.locator("video")).not_to_have_js_property("currentTime", 0)
        page.get_by_text("Change the region").click()
        still = page.locator(".still")
        expect(still.locator("img")).to_have_js_property("naturalWidth", 360)
        corners = {"source_position": {"x": 36, "y": 0}, "target_position": {"x": 270, "y": 144}}
        still.drag_to(still, **corners)
        counting = page.locator("form", has=still)
        counting.get_by_label("Why").fill("A lamp is in view")
        counting.get_by_role("button", name="Count again").click()
        page.wait_for_load_state()
        path = f"/recordings/{made['DJI_0001.MP4']['id']}"
        region = wait_for(lambda: api.get(path).json()["options"].get("region"), "the region")
        assert [*map(float, region.split(","))] == pytest.approx([0.1, 0, 0.75, 0.5], abs=0.01)

        page.goto(f"{server.url}/recordings/{made['T10_A.cff']['id']}")
        expect(page.locator("[data-histograms] canvas")).to_have_count(5)
        page.locator("[data-trend] .u-over").first.click()
        expect(page.locator("[data-samples] canvas")).to_be_visible()
        assert faults == []


def test_a_stock_client_resumes_on_a_restarted_server(tmp_path):
    file = io.BytesIO(files.uv_csv(0.2))
    tags = {"line": "Coast", "tower": "T1", "string": "A", "captured_at": days_ago(1)}
    with serving(tmp_path) as first, first.api() as api:
        api.post("/assets/import", content=REGISTER)
        headers = {"Authorization": api.headers["Authorization"]}
        client = TusClient(f"{first.url}/api/v1/uploads", headers)
        sender = client.uploader(file_stream=file, chunk_size=1000, metadata=tags)
        sender.upload(stop_at=2000)
    with serving(tmp_path) as second, httpx2.Client(headers=headers) as api:
        url = sender.url.replace(first.url, second.url)
        resumed = client.uploader(file_stream=file, url=url, chunk_size=1500)
        assert resumed.offset == 2000
        resumed.upload()
        recording_id = wait_for(lambda: api.get(url).json()["recording_id"], "the recording")
        assert (
            api.get(f"{second.url}/api/v1/recordings/{recording_id}/original").content
            == file.getvalue()
        )
