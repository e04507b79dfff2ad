"""Crews, outages and orders, for the tests of planning, work orders and reports."""

import subprocess
from datetime import timedelta
from uuid import uuid4

import pytest

from app.core import clock
from tests.support.servers import program
from tests.support.sites import days_ago

EVERY_DAY = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


def day(ahead=0):
    return str(clock.now().date() + timedelta(days=ahead))


def overdue_register(towers=3, line="Coast"):
    """Each tower has A on circuit 1, B on circuit 2, and C on no known circuit."""
    return (
        "line,tower,string,circuit,latitude,longitude,last_washed,wash_interval_days\n"
        + "".join(
            f"{line},T{tower},{string},{circuit},{27 + tower / 300:.5f},85.2,{day(-400)},365\n"
            for tower in range(1, towers + 1)
            for string, circuit in (("A", 1), ("B", 2), ("C", ""))
        )
    )


def add_crew(utility, name="North", method="live", **more):
    return utility.post("/crews", **{"name": name, "method": method, "weekdays": EVERY_DAY} | more)


def add_outage(utility, first=0, last=0, circuit="1"):
    days = {"first_day": day(first), "last_day": day(last)}
    return utility.post("/outages", line="Coast", circuit=circuit, **days)


def try_order(utility, *string_ids, **more):
    usual = {"crew": "North", "planned_on": day(), "string_ids": string_ids}
    return utility.api.post("/work-orders", json=usual | more)


def issue(utility, *string_ids, **more):
    answer = try_order(utility, *string_ids, **more)
    assert answer.status_code == 201, answer.text
    return answer.json()


def entry(kind, string_id=None, **more):
    stamp = {"key": uuid4().hex, "made_at": clock.now().isoformat(), "revision": 1}
    return stamp | {"kind": kind, "string_id": string_id} | more


def flash_over(utility, string_id, days=1):
    utility.post(f"/strings/{string_id}/flashovers", occurred_at=days_ago(days))


def due(utility):
    return {each["id"] for each in utility.get("/schedule")["items"]}


def pdf_text(answer):
    assert answer.status_code == 200, answer.text
    text = subprocess.check_output([program("pdftotext"), "-", "-"], input=answer.content)
    return " ".join(text.decode().replace("\u200b", "").split())


@pytest.fixture
def overdue(empty):
    """Three towers whose nine strings, numbered 1 to 9 along the line, are all overdue."""
    assert empty.import_register(overdue_register()).status_code == 200
    return empty
