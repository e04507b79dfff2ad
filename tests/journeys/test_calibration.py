"""From a laboratory's table of swabs to a graded result, in a browser."""

from playwright.sync_api import expect

from ml.measurements.series import MeasurementKind
from tests.support import calibrating
from tests.support.live import serving
from tests.support.servers import wait_for
from tests.support.sites import days_ago


def test_swabs_calibrate_a_camera(page, tmp_path):
    (table := tmp_path / "swabs.csv").write_text(calibrating.swab_table(calibrating.ESDDS))
    with serving(tmp_path) as server, server.api() as api:
        server.make_first_admin(page)
        api.post("/assets/import", content=calibrating.REGISTER)
        api.post("/setups", json={"name": "UV", "instrument": "camera", "standard_distance_m": 8})
        for tower, esdd_mg_cm2 in enumerate([*calibrating.ESDDS, 0.16], 1):
            humidity_pct = calibrating.humidity_at(tower)
            query = {"line": "Hill", "tower": f"H{tower}", "string": "A", "setup": "UV"}
            query |= {"captured_at": days_ago(3), "humidity_pct": humidity_pct, "filename": "a.csv"}
            clip = calibrating.recording_csv(MeasurementKind.UV, esdd_mg_cm2, humidity_pct, tower)
            sent = api.post("/recordings", params=query | calibrating.SOUND, content=clip).json()
        wait_for(
            lambda: len(api.get("/recordings?state=done").json()["items"]) == 13, "the workers"
        )
        page.goto(f"{server.url}/setups/1")
        expect(page.get_by_text("Swab 12 more")).to_be_visible()
        page.get_by_role("link", name="Import swabs").click()
        page.get_by_label("Swab file").set_input_files(table)
        page.get_by_role("button", name="Import").click()
        expect(page.get_by_text("swabs added: 12")).to_be_visible()

        page.goto(f"{server.url}/setups/1")
        page.get_by_role("button", name="Train a model").click()
        expect(page.locator("#standing")).to_contain_text("Good enough to grade with")
        expect(page.locator(".scatter a")).to_have_count(12)
        expect(page.get_by_role("columnheader", name="Starter")).to_be_visible()
        page.get_by_role("button", name="Promote").click()
        expect(page.locator("#standing")).to_contain_text("In use")
        expect(page.locator("[data-watch]")).to_have_count(0)

        page.goto(f"{server.url}/recordings/{sent['id']}")
        expect(page.locator("#result h2")).to_contain_text("Grade III Graded")
        expect(page.locator("#result")).to_contain_text("Trusted, so it can postpone a wash")
        expect(page.locator("#explanation")).to_contain_text("SAE-DBN votes")
        expect(page.locator("#explanation")).to_contain_text("Swabbed strings that looked like")
        page.close()
