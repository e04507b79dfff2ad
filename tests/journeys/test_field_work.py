"""A crew works an order on a phone that loses its signal, is reloaded, and gets it back."""

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.live import serving
from tests.support.work import day, overdue_register


@pytest.fixture
def phone(chromium):
    context = chromium.new_context(viewport={"width": 375, "height": 740}, has_touch=True)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    yield page
    context.close()
    assert faults == []


def test_entries_made_with_no_signal_outlast_a_reload_and_count_once(phone, tmp_path):
    def string(name):
        return phone.get_by_role("group", name=name)

    def press(name, within=phone):
        within.get_by_role("button", name=name, exact=True).click()

    Image.new("RGB", (2400, 1800), "teal").save(photo := tmp_path / "disc.png")
    with serving(tmp_path) as server, server.api() as api:
        server.make_first_admin(phone)
        api.post("/assets/import", content=overdue_register())
        api.put("/work-rules", json={"checklist": ["Truck earthed"]})
        for ids in ([1, 2], [4]):
            api.post("/work-orders", json={"crew": "North", "planned_on": day(), "string_ids": ids})
        status = phone.locator("[data-status]")
        phone.goto(f"{server.url}/field/")
        expect(status).to_contain_text("Ready for no signal")

        phone.context.set_offline(True)
        phone.get_by_role("link", name="WO-00001").click()
        phone.get_by_label("Truck earthed").check()
        press("Start work")
        assert string("T1 · A").get_by_role("button", name="Washed").bounding_box()["height"] >= 48
        assert phone.evaluate("document.documentElement.scrollWidth") <= 375
        press("Washed", string("T1 · A"))
        string("T1 · A").get_by_label("Photo").set_input_files(photo)
        expect(status).to_contain_text("3 entries kept")
        phone.reload()
        expect(string("T1 · A")).to_contain_text("Washed · not sent yet")
        expect(phone.get_by_role("button", name="Sign off")).to_be_disabled()
        string("T1 · B").get_by_text("Skip", exact=True).click()
        string("T1 · B").get_by_label("Why it is skipped").fill("<b>Wasps</b>")
        press("Save skip", string("T1 · B"))
        expect(string("T1 · B")).to_contain_text("Skipped: <b>Wasps</b>")
        press("Sign off")
        expect(status).to_contain_text("5 entries kept")

        phone.goto(f"{server.url}/field/towers/2")  # As its QR label would.
        press("Washed", string("T2 · A"))
        expect(status).to_contain_text("6 entries kept")
        api.patch("/work-orders/2", json={"crew": "South"})
        assert api.get("/work-orders/1").json()["state"] == "issued"

        phone.context.set_offline(False)
        expect(status).to_contain_text("All sent")
        expect(string("T2 · A")).to_contain_text("sent for review")
        expect(phone.get_by_text("This order has changed")).to_be_visible()
        order = api.get("/work-orders/1").json()
        assert (order["state"], order["checked"]) == ("done", ["Truck earthed"])
        assert [item["outcome"] for item in order["items"]] == ["washed", "skipped"]
        kinds = [each["kind"] for each in api.get("/work-orders/1/entries").json()["items"]]
        assert kinds == ["start", "washed", "skipped", "sign_off", "photo"]
        assert api.get("/work-orders/2").json()["items"][0]["outcome"] == "pending"
