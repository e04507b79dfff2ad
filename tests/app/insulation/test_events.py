"""Insulator types, coatings and replacements."""

import csv
import io

import pytest

from app.assets import insulators
from app.assets.models import Material, String
from tests.support.sites import days_ago, on_sqlite_only
from tests.support.washing import condition

GLASS = "line,tower,string,voltage_kv,material,insulator_type,units\nCoast,T1,A,132,glass,u120,9\n"


@pytest.fixture
def typed(utility):
    utility.post("/insulator-types", name="U120", material="glass", unit_creepage_mm=320)
    utility.post("/insulator-types", name="Rod", material="polymer", unit_creepage_mm=4500)
    assert utility.import_register(GLASS).is_success
    return utility


def event(utility, kind, days, **more):
    return utility.post("/strings/1/events", kind=kind, occurred_at=days_ago(days), **more)["id"]


def design(utility):
    first = next(
        csv.DictReader(io.StringIO(utility.api.get("/assets/export").content.decode("utf-8-sig")))
    )
    return first["insulator_type"], first["units"], first["material"]


def test_events_keep_the_register_in_step_in_whatever_order_they_come_and_go(typed):
    assert design(typed) == ("U120", "9", "glass")
    replaced = event(typed, "replaced", 10, insulator_type="rod", units=1)
    assert event(typed, "replaced", 10, insulator_type="Rod", units=1) == replaced
    coated = event(typed, "coated", 900)
    assert design(typed) == ("Rod", "1", "composite")
    typed.post(f"/string-events/{replaced}/void", why="Another tower")
    assert design(typed) == ("U120", "9", "coated")
    assert condition(typed)["last_washed_at"] is None
    typed.post(f"/string-events/{coated}/void", why="Another tower")
    assert design(typed) == ("U120", "9", "glass")
    typed.post(f"/string-events/{replaced}/restore", why="It was this one")
    typed.api.patch("/strings/1", json={"units": 2})
    typed.post(f"/string-events/{coated}/restore", why="It was this one")
    assert design(typed) == ("Rod", "2", "composite")
    assert typed.api.post("/washes/1/void", json={"why": "No wash"}).status_code == 409
    assert typed.api.delete("/insulator-types/2").status_code == 409


@on_sqlite_only
def test_a_replacement_answers_a_flashover_until_it_is_voided(typed):
    typed.post("/strings/1/flashovers", occurred_at=days_ago(5))
    event(typed, "coated", 4)
    assert condition(typed)["flashed_over"]
    replaced = event(typed, "replaced", 3)
    assert not condition(typed)["flashed_over"]
    assert design(typed) == ("U120", "9", "")
    typed.post(f"/string-events/{replaced}/void", why="Not done")
    assert condition(typed)["flashed_over"]


def test_an_old_register_file_cannot_hide_a_coating_from_the_rules_of_trust(typed):
    event(typed, "coated", 4)
    typed.import_register(GLASS + "Coast,T1,B,132,glass,Rod,1\nCoast,T2,A,132,glass,U120,9")
    with typed.site.read() as db:
        found = db.query(insulators.MOST_REPELLENT).select_from(String).order_by(String.id)[:3]
    assert [each for (each,) in found] == [Material.COATED, Material.COMPOSITE, Material.GLASS]


@on_sqlite_only
def test_past_events_are_imported_once_and_undone(typed):
    table = "Line;Tower;String;Date;Event;Type;Units\nCoast;T1;all;25.03.2012;Coating;;\n"
    refused = typed.api.post(
        "/string-events/import", content=table + "Coast;T2;A;25.03.2020;replaced;X;3"
    )
    assert "catalogue has no such type" in refused.text
    first = typed.api.post("/string-events/import", content=table).json()
    assert (first["added"], design(typed)[2]) == (2, "coated")
    again = typed.api.post("/string-events/import?preview=true", content=table).json()
    assert (again["added"], again["already_known"]) == (0, 2)
    typed.post("/strings/2/events", kind="coated", occurred_at="2012-03-25T00:00:00Z")
    typed.post(f"/imports/{first['import_id']}/undo", why="Wrong file")
    assert (design(typed)[2], typed.string(string="B")["material"]) == ("glass", "coated")
