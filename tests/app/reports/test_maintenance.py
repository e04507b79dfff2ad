"""Orders go to Maximo or SAP in a file, and their numbers and statuses come back in another."""

import csv
import io

from tests.support.calibrating import on_sqlite
from tests.support.work import due, issue

IMPORT = "/work-order-statuses/import"


def exported(utility, **query):
    answer = utility.api.get("/exports/maintenance.csv", params={"preset": "maximo"} | query)
    return list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))


def test_the_export_holds_open_work_with_its_status_and_warns_of_blanks(overdue):
    def warnings():
        return overdue.get("/exports/maintenance-warnings", preset="maximo")["warnings"]

    issue(overdue, 1, 4)
    issue(overdue, 2, draft=True)
    overdue.post(f"/work-orders/{issue(overdue, 7)['id']}/cancel", why="Storm")
    assert [row["STATUS"] for row in exported(overdue)] == ["APPR", "APPR", "WAPPR"]
    assert len(exported(overdue, include_closed=True)) == 4
    assert [row["STTXT"] for row in exported(overdue, preset="sap", state="cancelled")] == ["DLFL"]
    assert [text.split(" with")[0] for text in warnings()] == [
        "LOCATION is blank for 2 towers",
        "SITEID is blank until you enter your site.",
    ]
    assert "TPLNR is blank for 2 towers" in overdue.admin.words("/work-order-export")
    register = "line,tower,string,tower_external_ref\nCoast,T1,A,L-1\nCoast,T2,A,L-2\n"
    assert overdue.import_register(register).status_code == 200
    overdue.admin.submit("/work-order-export", maximo_site_id="COAST", row_per="order")
    overdue.api.put("/exports/maintenance-layout", json={"row_per": "tower"})
    places = [(row["SITEID"], row["LOCATION"]) for row in exported(overdue)[:2]]
    assert (places, warnings()) == ([("COAST", "L-1"), ("COAST", "L-2")], [])


def test_statuses_come_back_by_our_number_and_never_mark_a_wash(overdue):
    for ids in ([1], [2], [3, 6]):
        issue(overdue, *ids)
    table = (
        "WONUM,EXTERNALREFID,STATUS\n1001,WO-00001,COMP\n1002,WO-00002,CAN\n"
        "1003,WO-00003,CAN\n1004,WO-00003,APPR\n1005,,INPRG\n"
    )
    preview = overdue.api.post(IMPORT, params={"preview": True}, content=table).json()
    assert (preview["orders_updated"], preview["orders_cancelled"]) == (3, 1)
    assert [text[-9:-1] for text in preview["warnings"]] == ["WO-00002", "WO-00003", "WO-00001"]
    assert preview["table"]["unused_rows"][0]["spans"] == [[6, 6]]
    assert overdue.get("/work-orders/2")["state"] == "issued"

    done = overdue.api.post(IMPORT, content=table).json()
    orders = overdue.get("/work-orders")["items"][::-1]
    assert [each["state"] for each in orders] == ["issued", "cancelled", "issued"]
    assert (orders[0]["external_ref"], orders[0]["items"][0]["outcome"]) == ("1001", "pending")
    assert 2 in due(overdue)
    assert "1003 CAN, 1004 APPR" in overdue.admin.words("/work-orders/3")
    assert "1001 COMP" in overdue.admin.words("/work-orders")
    assert "2 orders are in your system already" in overdue.admin.words("/work-order-export")

    undone = overdue.post(f"/imports/{done['import_id']}/undo", why="Wrong site")
    assert "Still cancelled" in undone["kept"][0]
    order = overdue.get("/work-orders/1")
    assert (order["external_ref"], order["external_status"]) == (None, None)


@on_sqlite
def test_a_sap_list_is_read_as_saved_and_a_wrong_row_changes_nothing(overdue):
    issue(overdue, 1)
    table = "Orders\n\nOrder;Reference number;System status\r\n004000123;wo-00001;REL PRT\r\n"
    refused = overdue.api.post(IMPORT, content=f"{table}004000124;WO-00009;REL\r\n")
    assert "There is no order WO-00009" in refused.text
    assert overdue.get("/work-orders/1")["external_status"] is None
    counts = [overdue.api.post(IMPORT, content=table).json()["orders_updated"] for _ in range(2)]
    assert counts == [1, 0]
    assert overdue.get("/work-orders/1")["external_status"] == {"004000123": "REL PRT"}
