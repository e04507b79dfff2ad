import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from tests.support.sites import days_ago
from tests.support.work import day, due, entry, issue, pdf_text

ORDER = "/work-orders/1"


@pytest.fixture
def utility(overdue):
    overdue.api.put("/work-rules", json={"checklist": ["Earthed", "Permit held"]})
    issue(overdue, 1, 2)
    return overdue


def send(utility, *args, **more):
    return utility.post(f"{ORDER}/entries", **entry(*args, **more))


def washed_on(utility, string_id):
    return utility.get(f"/strings/{string_id}")["condition"]["last_washed_at"][:10]


def test_a_crew_starts_marks_and_signs_off(utility):
    send(utility, "start", checked=["Earthed", "Made up"], permit="P-9")
    order = utility.get(ORDER)
    assert (order["state"], order["checked"], order["permit"]) == (
        "in_progress",
        ["Earthed"],
        "P-9",
    )
    send(utility, "washed", 1)
    assert utility.api.post(f"{ORDER}/entries", json=entry("skipped", 2)).status_code == 422
    send(utility, "skipped", 2, text="Bull in the field")
    assert 2 not in due(utility)
    send(utility, "sign_off", signed_by="Shift lead")
    assert [utility.get(ORDER)[name] for name in ("state", "closed_by")] == ["done", "Shift lead"]
    assert (washed_on(utility, 1), washed_on(utility, 2)) == (day(), day(-400))
    assert due(utility) & {1, 2} == {2}


def test_an_entry_sent_again_or_twice_at_once_counts_once(utility):
    washed = entry("washed", 1)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: utility.post(f"{ORDER}/entries", **washed), range(2))
    send(utility, "skipped", 1, text="Wrong button")
    assert first == second == utility.post(f"{ORDER}/entries", **washed)
    assert washed_on(utility, 1) == day(-400)
    assert len(utility.get(f"{ORDER}/entries")["items"]) == 2
    assert utility.api.post(f"{ORDER}/entries", json=washed | {"string_id": 2}).status_code == 409


def test_entries_on_an_order_that_changed_count_only_once_accepted(utility):
    utility.api.patch(ORDER, json={"remove_string_ids": [2]})
    sent = [send(utility, "washed", 1), send(utility, "washed", 2), send(utility, "sign_off")]
    assert {each["state"] for each in sent} == {"in_review"}
    assert washed_on(utility, 1) == day(-400)
    assert "Entries to review (1)" in utility.admin.words("/work-orders")
    assert "3 entries from the crew" in utility.admin.words(ORDER)
    verdict = {"entry_ids": [each["id"] for each in sent], "accept": True}
    assert utility.token("crew").post(f"{ORDER}/review", json=verdict).status_code == 403
    utility.admin.submit(f"{ORDER}/review", entry_ids=verdict["entry_ids"], accept="yes")
    assert (washed_on(utility, 1), washed_on(utility, 2)) == (day(), day())
    assert utility.get(ORDER)["state"] == "done"
    assert utility.api.post(f"{ORDER}/review", json=verdict).status_code == 409


def test_a_wash_on_a_cancelled_order_is_kept_and_warns_the_next_crew(utility):
    utility.post(f"{ORDER}/cancel", why="Storm")
    issue(utility, 1, crew="South")
    kept, dropped = send(utility, "washed", 1), send(utility, "washed", 2)
    utility.post(f"{ORDER}/review", entry_ids=[kept["id"]], accept=True)
    utility.post(f"{ORDER}/review", entry_ids=[dropped["id"]], accept=False)
    assert (washed_on(utility, 1), washed_on(utility, 2)) == (day(), day(-400))
    assert utility.get(ORDER)["state"] == "cancelled"
    assert "has been recorded since" in utility.admin.words("/field/orders/2")


def test_doubtful_entries_wait_for_review_with_the_reason(utility):
    earlier = entry("washed", 1)
    send(utility, "skipped", 1, text="No access")
    doubts = {
        "Some strings": send(utility, "sign_off"),
        "A later entry": utility.post(f"{ORDER}/entries", **earlier),
        "clock": send(utility, "washed", 2, made_at=days_ago(-30)),
        "not on the order": send(utility, "washed", 9),
    }
    assert all(words in sent["doubt"] for words, sent in doubts.items())
    utility.post(f"{ORDER}/review", entry_ids=[doubts["clock"]["id"]], accept=True)
    assert washed_on(utility, 2) == day()


def test_a_photo_is_kept_once_upright_and_anything_else_is_refused(utility):
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.new("RGB", (3000, 300)).save(jpeg := io.BytesIO(), "JPEG", exif=turned)

    def upload(content):
        stamp = {"key": "photo-0001", "made_at": days_ago(0), "string_id": 1}
        return utility.api.post(f"{ORDER}/photos", params=stamp, content=content)

    assert upload(b"<svg onload='x'/>").status_code == 422
    assert upload(jpeg.getvalue()[:2000]).status_code == 422
    kept = upload(jpeg.getvalue()).json()
    assert upload(jpeg.getvalue()).json() == kept
    utility.work()
    shown = utility.api.get(f"{ORDER}/photos/{kept['id']}")
    assert Image.open(io.BytesIO(shown.content)).size == (200, 2000)
    send(utility, "note", 1, text="Cracked disc, third from the top")
    report = utility.api.get(f"{ORDER}/completion-report")
    assert "Cracked disc" in pdf_text(report)
    assert b"/DCTDecode" in report.content


def test_the_web_process_decodes_no_photo_and_refuses_a_vast_one(utility, monkeypatch):
    def upload(key, size, kind):
        Image.new("1", size).save(file := io.BytesIO(), kind)
        stamp = {"key": key, "made_at": days_ago(0)}
        with monkeypatch.context() as patch:
            patch.setattr(Image.core, "new", None)
            answer = utility.api.post(f"{ORDER}/photos", params=stamp, content=file.getvalue())
            assert utility.api.get(f"{ORDER}/completion-report").status_code == 200
        return answer

    assert "megapixels" in upload("photo-0001", (6000, 5000), "PNG").text
    path = f"{ORDER}/photos/{upload('photo-0002', (40, 30), 'WEBP').json()['id']}"
    monkeypatch.setattr("app.work_orders.photos.WAIT_S", 0)
    assert utility.api.get(path).headers["content-type"] == "image/webp"
    utility.work()
    assert utility.api.get(path).headers["content-type"] == "image/jpeg"
