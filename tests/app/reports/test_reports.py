import csv
import io
import re

import pytest
from icalendar import Calendar
from python_calamine import CalamineWorkbook

from app.core import clock
from app.reports import lists, printing
from tests.support import files
from tests.support.calibrating import on_sqlite
from tests.support.sites import days_ago
from tests.support.work import add_crew, day, flash_over, issue, overdue_register, pdf_text

ODD = "=1+1 <b> #x *Ñandú*"


@pytest.fixture
def utility(empty):
    empty.import_register(overdue_register(line=ODD))
    return empty


def table(utility, name, **query):
    answer = utility.api.get(f"/exports/{name}.csv", params=query)
    assert answer.status_code == 200, answer.text
    return list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))


def test_names_stay_text_in_every_pdf(utility):
    utility.post("/strings/1/swabs", taken_at=days_ago(3), esdd_mg_cm2=0.2)
    utility.inspect(0.2, line=ODD)
    flash_over(utility, 1)
    issue(utility, 1, 4, crew="Équipe #panic()")
    for path in (
        "/work-orders/1/pdf",
        "/work-orders/1/completion-report",
        "/lines/1/report",
        "/lines/1/labels",
        "/strings/1/report",
    ):
        assert ODD in (text := pdf_text(utility.api.get(path))), path
        assert "U+" not in text
    assert re.findall("Swab|Recording|Wash", text.split("newest first")[1]) == [
        "Recording",
        "Swab",
        "Wash",
    ]


@on_sqlite
def test_a_letter_that_no_font_has_is_spelt_out(utility):
    issue(utility, 1, crew="Né\u0378e\u0379")
    text = pdf_text(utility.api.get("/work-orders/1/pdf"))
    assert "Né[U+0378]e[U+0379]" in text
    assert "CREEPAGE_FONTS_DIR" in text


@on_sqlite
def test_a_batch_holds_the_filtered_orders_each_with_its_own_pages(utility):
    for string_id, ahead in ((1, 1), (2, 0), (3, 9)):
        issue(utility, string_id, planned_on=day(ahead))
    text = pdf_text(utility.api.get("/reports/work-orders", params={"last_day": day(1)}))
    assert re.findall(r"(WO-\d+), revision", text) == ["WO-00002", "WO-00001"]
    assert text.count("Page 1 of 1") == 2


def test_a_long_pdf_is_left_to_a_job_and_reads_the_same(utility, monkeypatch):
    issue(utility, 1, 4)
    now = clock.now()
    monkeypatch.setattr(clock, "now", lambda: now)  # Each says when it was printed.
    for name in printing.DOCUMENTS:
        path = f"/reports/{name}.pdf" + ("?crew=North" if name == "work-orders" else "?id=1")
        at_once = pdf_text(utility.admin.get(path))
        with monkeypatch.context() as patch:
            patch.setattr(printing, "QUICK_ROWS", 8)
            page = utility.admin.get(path)
        assert "Writing the file" in page.text
        utility.work()
        link = re.search(r"/api/v1/jobs/\d+/file", utility.admin.get(page.url).text)
        assert pdf_text(utility.admin.get(link[0])) == at_once
    assert utility.api.post("/reports/labels.pdf?id=1").status_code == 202
    for refused in ("labels.pdf?id=9", "work-orders.pdf?crew=South", "other.pdf"):
        assert utility.api.post(f"/reports/{refused}").status_code == 404


def test_every_list_exports_all_its_pages_with_names_as_text(utility, monkeypatch):
    monkeypatch.setattr(lists, "PAGE_ROWS", 2)
    utility.post("/strings/1/swabs", taken_at=days_ago(3), esdd_mg_cm2=0.2)
    utility.grade(files.flashover_log(), line=ODD)
    issue(utility, 1)
    utility.post("/plans", days=1)
    utility.work()
    counts = {"strings": 9, "schedule": 8, "recordings": 1, "swabs": 1, "washes": 9, "plan": 8}
    for name, count in (counts | {"work-orders": 1, "alarms": 1}).items():
        rows = table(utility, name)
        assert len(rows) == count, name
        assert f"'{ODD}" in rows[0].values()
        book = CalamineWorkbook.from_filelike(
            io.BytesIO(utility.api.get(f"/exports/{name}.xlsx").content)
        )
        assert ODD in book.get_sheet_by_index(0, load_merged_cells=False).to_python()[count]
    assert table(utility, "recordings")[0]["status"] == "inconclusive"
    assert table(utility, "washes", first_day=day(-399)) == []


@on_sqlite
def test_an_export_link_keeps_the_lists_filters(utility):
    link = re.search(
        r'href="([^"]*strings\.csv[^"]*)', utility.admin.get("/strings?search=T2").text
    )
    assert len(utility.admin.get(link[1].replace("&amp;", "&")).text.splitlines()) == 1 + 3


def test_a_crews_calendar_has_its_issued_orders_until_the_address_is_revoked(utility):
    feed = f"/crews/{add_crew(utility)['id']}/feed"
    issue(utility, 1, planned_on=day(2))
    issue(utility, 2, draft=True)
    issue(utility, 3, crew="South")
    utility.post(f"/work-orders/{issue(utility, 4)['id']}/cancel", why="Rain")
    old, url = utility.post(feed)["url"], utility.post(feed)["url"]
    kept, cancelled = Calendar.from_ical(utility.stranger().get(url).content).events
    assert (str(kept.start), kept["location"]) == (day(2), f"{ODD} · T1")
    assert (cancelled["status"], cancelled["sequence"]) == ("CANCELLED", 2)
    assert url.split("/")[-1][:-4] not in utility.admin.get("/admin/audit").text
    assert utility.stranger().get(old).status_code == 404
    utility.api.delete(feed)
    assert utility.stranger().get(url).status_code == 404


@on_sqlite
def test_the_maintenance_export_has_the_utilitys_columns_and_never_cuts_an_identifier(utility):
    issue(utility, 1, 2, 4, external_ref="MX-123456")
    sap = table(utility, "maintenance", preset="sap")
    assert [row["QMTXT"][:7] for row in sap] == ["Wash T1", "Wash T2"]
    assert sap[0]["STRMN"] == day().replace("-", "")

    def save(columns):
        return utility.admin.submit("/work-order-export", row_per="order", columns=columns)

    assert "no field {towr}" in save("WHERE = {towr}").text
    save("WONUM = {external_ref}\r\n\r\nTEXT = Wash {tower} {line} | 11")
    assert table(utility, "maintenance") == [{"WONUM": "MX-123456", "TEXT": "Wash T1, T2"}]
    for column in ("WONUM = {external_ref} | 5", "WONUM = {line} {external_ref} | 25"):
        save(column)
        assert "cut short" in utility.api.get("/exports/maintenance.csv").text
