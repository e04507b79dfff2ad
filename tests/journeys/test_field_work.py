"""Crews and planners on a phone that loses its signal, is reloaded, and gets it back."""

import re
from datetime import timedelta
from itertools import count

import pytest
from PIL import Image
from playwright.sync_api import expect

from app.core import clock
from tests.support.live import PASSWORD, serving
from tests.support.work import entry, overdue_register

SITE_AHEAD_OF_UTC = timedelta(hours=5, minutes=45)


def day(ahead=0):
    return str((clock.now() + SITE_AHEAD_OF_UTC).date() + timedelta(days=ahead))


class FieldSite:
    """One server for all these tests. Each takes towers and a crew of its own."""

    def __init__(self, server, api, signed_in):
        self.url, self.api, self.signed_in = server.url, api, signed_in
        self._towers = count(1)

    def tower(self):
        """Its number, and the ids of its strings A, B and C."""
        number = next(self._towers)
        return number, range(3 * number - 2, 3 * number + 1)

    def post(self, path, **document):
        answer = self.api.post(path, json=document)
        assert answer.is_success, answer.text
        return answer.json()

    def issue(self, crew, *string_ids, **more):
        usual = {"crew": crew, "planned_on": day(), "string_ids": string_ids}
        return self.post("/work-orders", **usual | more)["id"]

    def order(self, order_id):
        return self.api.get(f"/work-orders/{order_id}").json()

    def entries(self, order_id):
        return self.api.get(f"/work-orders/{order_id}/entries").json()["items"]


@pytest.fixture(scope="module")
def field(chromium, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("field")) as server, server.api() as api:
        with chromium.new_context() as context:
            server.make_first_admin(context.new_page())
            signed_in = context.storage_state()
        api.post("/assets/import", content=overdue_register(30))
        api.put("/work-rules", json={"checklist": ["Truck earthed", "Wind checked"]})
        yield FieldSite(server, api, signed_in)


@pytest.fixture
def phone(chromium, field):
    size = {"viewport": {"width": 375, "height": 740}, "has_touch": True}
    context = chromium.new_context(**size, storage_state=field.signed_in, base_url=field.url)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    yield page
    context.close()
    assert faults == []


def string(phone, tower, name="A"):
    return phone.get_by_role("group", name=f"T{tower} · {name}")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def status(phone):
    return expect(phone.locator("[data-status]"))


def store_orders(phone, crew):
    phone.goto(f"/field/?crew={crew}")
    status(phone).to_contain_text("Ready for no signal")


def test_entries_made_with_no_signal_outlast_a_reload_and_count_once(field, phone, tmp_path):
    Image.new("RGB", (2400, 1800), "teal").save(photo := tmp_path / "disc.png")
    (tower, ids), (other_tower, other_ids) = field.tower(), field.tower()
    order_id, other_id = field.issue("North", *ids[:2]), field.issue("North", other_ids[0])
    first, second = string(phone, tower), string(phone, tower, "B")
    store_orders(phone, "North")

    phone.context.set_offline(True)
    phone.get_by_role("link", name=f"WO-{order_id:05}").click()
    phone.get_by_label("Truck earthed").check()
    press(phone, "Start work")
    washed = first.get_by_role("button", name="Washed")
    assert washed.bounding_box()["height"] >= 48
    assert phone.evaluate("document.documentElement.scrollWidth") <= 375
    washed.evaluate("button => (button.click(), button.click())")  # The quickest double tap.
    first.get_by_label("Photo").set_input_files(photo)
    status(phone).to_contain_text("3 entries kept")
    phone.reload()
    expect(first).to_contain_text("Washed · not sent yet")
    expect(phone.get_by_role("button", name="Sign off")).to_be_disabled()
    second.get_by_text("Skip", exact=True).click()
    second.get_by_label("Why it is skipped").fill("<b>Wasps</b>")
    press(second, "Save skip")
    expect(second).to_contain_text("Skipped: <b>Wasps</b>")
    press(phone, "Sign off")
    status(phone).to_contain_text("5 entries kept")

    phone.goto(f"/field/towers/{other_tower}")  # As its QR label would.
    press(string(phone, other_tower), "Washed")
    status(phone).to_contain_text("6 entries kept")
    field.api.patch(f"/work-orders/{other_id}", json={"crew": "South"})
    assert field.order(order_id)["state"] == "issued"

    phone.context.set_offline(False)
    status(phone).to_contain_text("All sent")
    expect(string(phone, other_tower)).to_contain_text("sent for review")
    expect(phone.get_by_text("This order has changed")).to_be_visible()
    order = field.order(order_id)
    assert (order["state"], order["checked"]) == ("done", ["Truck earthed"])
    assert [item["outcome"] for item in order["items"]] == ["washed", "skipped"]
    kinds = [each["kind"] for each in field.entries(order_id)]
    assert kinds == ["start", "washed", "skipped", "sign_off", "photo"]
    assert field.order(other_id)["items"][0]["outcome"] == "pending"


def test_a_stored_dead_wash_order_knows_when_its_circuit_is_live(field, phone):
    tower, ids = field.tower()
    times = {"starts_at": f"{day(3)}T09:00+05:45", "ends_at": f"{day(3)}T15:00+05:45"}
    field.post("/outages", line="Coast", circuit="1", **times)
    order_id = field.issue("Climbers", ids[0], method="dead", planned_on=day(3))
    notice, task = phone.locator(".circuit"), string(phone, tower)
    phone.goto(f"/field/towers/{tower}")
    expect(notice).to_contain_text(re.compile("Circuit 1 is LIVE today. Not before .* 09:00"))
    status(phone).to_contain_text("Ready for no signal")

    phone.context.set_offline(True)
    phone.goto(f"/field/orders/{order_id}")
    expect(notice).to_be_in_viewport(ratio=1)
    assert notice.bounding_box()["y"] < phone.locator("[data-status]").bounding_box()["y"]
    expect(task).to_contain_text("Do not wash. Circuit 1 is LIVE today")
    press(task, "Washed")
    status(phone).to_contain_text("1 entry kept")
    for hour, words in (("10", "has an outage until"), ("16", "is LIVE. Its outage lasted until")):
        phone.clock.set_system_time(f"{day(3)}T{hour}:00+05:45")
        phone.reload()
        expect(notice).to_contain_text(words)
        assert ("Do not wash" in task.inner_text()) == ("LIVE" in words)
        status(phone).to_contain_text(re.compile(r"Last checked .*, \d+ h ago"))

    phone.context.set_offline(False)
    expect(notice).to_contain_text("LIVE today")  # The server's clock outranks the phone's.
    expect(task).to_contain_text("sent for review")
    assert "no outage at that time" in field.entries(order_id)[0]["breach"]


def test_today_renews_its_stored_orders_and_a_wash_under_a_hold_is_reviewed(field, phone):
    tower, ids = field.tower()
    order_id = field.issue("Jet", ids[0], method="live")
    phone.clock.install()
    store_orders(phone, "Jet")
    for string_id in ids[:2]:
        field.post(f"/strings/{string_id}/flashovers", occurred_at=clock.now().isoformat())
    with phone.expect_response(f"**/field/orders/{order_id}") as renewed:
        phone.clock.fast_forward("02:00")
    renewed.value.finished()
    card = phone.get_by_role("link", name=f"WO-{order_id:05}")
    expect(card).to_contain_text("Hold on 1 string")
    expect(card).to_contain_text("Flashover on a tower")

    phone.context.set_offline(True)
    status(phone).to_contain_text(re.compile("No signal.*Last checked"))
    card.click()
    task = string(phone, tower)
    expect(phone.get_by_text("Flashover on string B").first).to_be_in_viewport()
    expect(task).to_contain_text("Do not wash. It has flashed over")
    press(task, "Washed")
    status(phone).to_contain_text("1 entry kept")
    phone.context.set_offline(False)
    expect(task).to_contain_text("sent for review")
    phone.reload()
    expect(task).to_contain_text("Do not wash. It has flashed over")
    expect(task).to_contain_text("Reported washed against a hold")
    assert field.order(order_id)["items"][0]["outcome"] == "pending"


def test_nothing_typed_is_lost_for_want_of_its_own_button(field, phone):
    tower, ids = field.tower()
    order_id = field.issue("Typists", ids[0], reclose_block="RB-1")
    field.post(f"/work-orders/{order_id}/entries", **entry("start", checked=["Wind checked"]))
    task = string(phone, tower)
    phone.goto(f"/field/orders/{order_id}")
    status(phone).to_contain_text("Ready for no signal")

    phone.context.set_offline(True)
    phone.get_by_text("Permit and checklist").click()
    phone.get_by_label("Wind checked").uncheck()
    status(phone).to_contain_text("1 entry kept")
    press(task, "Washed")
    status(phone).to_contain_text("2 entries kept")
    phone.get_by_label("Permit").fill("P-77")
    phone.get_by_label("Reclose block").fill("")
    phone.get_by_label("Water resistivity").fill("2500")
    task.locator("summary", has_text="Note").click()
    task.get_by_label("Note").fill("Cracked disc")
    status(phone).to_contain_text("not saved yet")
    phone.reload()
    expect(phone.get_by_label("Permit")).to_have_value("P-77")
    expect(phone.get_by_label("Wind checked")).not_to_be_checked()
    phone.get_by_role("button", name="Sign off").evaluate("b => (b.click(), b.click())")
    status(phone).to_contain_text("5 entries kept")

    phone.context.set_offline(False)
    status(phone).to_contain_text("All sent")
    order = field.order(order_id)
    saved = [order[name] for name in ("permit", "reclose_block", "resistivity_ohm_cm", "checked")]
    assert (order["state"], saved) == ("done", ["P-77", None, 2500, []])
    assert [each["text"] for each in field.entries(order_id)[-2:]] == ["Cracked disc", None]


def test_unsent_entries_wait_for_their_own_user(field, phone):
    def sign_out():
        press(phone, "Menu")
        press(phone, "Sign out")
        phone.wait_for_url("**/sign-in")

    def sign_in(name):
        phone.get_by_label("Name").fill(name)
        phone.get_by_label("Password").fill(PASSWORD)
        press(phone, "Sign in")
        expect(phone.get_by_role("button", name="Menu")).to_be_visible()

    tower, ids = field.tower()
    order_id, asked = field.issue("Shared", *ids[:2]), []
    phone.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    phone.goto("/admin/users")
    phone.get_by_label("Name").fill("relief")
    phone.locator('form[action="/admin/users"] select').select_option("crew")
    phone.locator('form[action="/admin/users"] button').click()
    invitation = re.search(r"/welcome/\S+", phone.locator(".secret").inner_text())[0]
    phone.context.clear_cookies()  # The other tests still need that session.
    phone.goto(invitation)
    phone.get_by_label("Password").fill(PASSWORD)
    press(phone, "Save and sign in")
    expect(phone.get_by_role("button", name="Menu")).to_be_visible()
    phone.goto(f"/field/orders/{order_id}")
    status(phone).to_contain_text("Ready for no signal")

    phone.route("**/entries", lambda route: route.abort())  # Too weak a signal to send.
    press(string(phone, tower), "Washed")
    status(phone).to_contain_text("1 entry kept")
    sign_out()
    assert "not sent yet" in asked[0]
    phone.unroute("**/entries")
    sign_in("admin")
    as_0_1_0_kept_it = {"orderId": order_id, "entry": entry("washed", ids[1]), "state": "waiting"}
    phone.evaluate(
        """kept => new Promise(done => {
          indexedDB.open("creepage-field").onsuccess = ({target}) => {
            const writing = target.result.transaction("entries", "readwrite");
            writing.objectStore("entries").add({...kept, photo: null});
            writing.oncomplete = () => done();
          };
        })""",
        as_0_1_0_kept_it,
    )
    phone.goto(f"/field/orders/{order_id}")
    status(phone).to_contain_text(re.compile("Not everything is sent.*1 entry for relief"))
    sign_out()
    sign_in("relief")
    phone.goto(f"/field/orders/{order_id}")
    status(phone).to_contain_text("All sent")
    senders = [(each["string_id"], each["sent_by"]) for each in field.entries(order_id)]
    assert senders == [(ids[1], "admin"), (ids[0], "relief")]


def test_ticks_stay_with_their_strings_through_paging_a_refusal_and_back(field, phone):
    def issue():
        phone.get_by_label("Crew", exact=True).fill("Tickers")
        press(phone, "Issue work order")

    def ordered():
        phone.wait_for_url("**/work-orders/*")
        return len(field.order(phone.url.split("/")[-1])["items"])

    boxes, counter = phone.locator("table input[type=checkbox]"), phone.locator("[data-count]")
    phone.goto("/schedule")
    boxes.nth(40).check()
    boxes.nth(41).check()
    phone.get_by_role("link", name="Next page").click()
    expect(counter).to_have_text("2 strings ticked, 2 on other pages")
    boxes.first.check()
    phone.get_by_label("Day").fill(day(-365))
    issue()
    expect(phone.get_by_role("alert")).to_contain_text("365 days ago")
    expect(counter).to_have_text("3 strings ticked, 2 on other pages")
    phone.get_by_label("365 days ago").check()
    issue()
    assert ordered() == 3

    phone.goto("/schedule")
    for at in (30, 31, 32):
        boxes.nth(at).check()
    issue()
    assert ordered() == 3
    phone.go_back()
    expect(counter).to_have_text("0 strings ticked")
    boxes.nth(40).check()
    issue()
    assert ordered() == 1
