import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.assets.names import name_key

HEADER = "line,tower,string,latitude,longitude,last_washed\n"


@given(st.integers(0, 10**9), st.integers(0, 10**9))
def test_names_sort_as_people_count(first, second):
    assert (name_key(f"T{first}") < name_key(f"t{second}")) == (first < second)


def test_strings_are_listed_in_natural_order_across_pages(utility):
    first = utility.get("/strings", limit=4)
    rest = utility.get("/strings", limit=4, cursor=first["next"])
    towers = [each["tower"] for each in first["items"] + rest["items"]]
    assert (towers, rest["next"]) == (["T1", "T1", "T2", "T2", "T10", "T10"], None)


def test_a_spreadsheets_export_imports_like_the_clean_file(empty):
    saved = "Our towers\r\n\r\nLine;Tower;String;Latitude;Longitude;Last washed;Voltage (kV)\r\n"
    saved += (
        "Côte;007;A;27,701;85,2;25.03.2026;220\r\n;;;;;;\r\ncôte;7;A;27,8;85,2;01.04.2026;220\r\n"
    )
    assert empty.import_register(saved.encode("cp1252")).json()["lines_added"] == 1
    zeros, plain = empty.string("007"), empty.string("7")
    assert (zeros["line"], zeros["latitude"], zeros["voltage_kv"]) == ("Côte", 27.701, 220)
    assert plain["condition"]["last_washed_at"].startswith("2026-04-01")


def test_a_bad_row_stops_the_whole_import_and_every_fault_is_named(empty):
    rows = "L,T1,A,27,85,\nL,T2,A,127,85,\nL,T1,a,27,85,\nL,T1,B,28,85,\nL,T3,A,,,01/02/2026\n"
    refused = empty.import_register(HEADER + rows)
    assert refused.status_code == 422
    faults = [(fault["row"], fault["field"]) for fault in refused.json()["errors"]]
    assert faults == [(3, "latitude"), (4, "string"), (5, "latitude"), (6, "last_washed")]
    assert empty.get("/strings")["items"] == []


def test_importing_again_updates_and_repeats_nothing(empty):
    empty.import_register(HEADER + "L,T1,A,27,85,2026-03-01\n")
    again = empty.import_register(HEADER + "L,T1,A,27.5,85,2026-03-01\nL,T1,B,,,\n").json()
    assert (again["strings_added"], again["towers_updated"], again["washes_added"]) == (1, 1, 0)
    assert empty.string("T1", "B")["latitude"] == 27.5


def test_a_large_import_leaves_conditions_to_the_workers_and_shows_them_as_unknown(empty):
    empty.import_register(HEADER + "".join(f"L,T{n},A,,,2026-03-01\n" for n in range(1001)))
    assert empty.string("T1000")["condition"]["status"] == "unknown"
    empty.work()
    assert empty.string("T1000")["condition"]["due_on"] == "2027-03-01"


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"line,tower\nL,T1", "No column is headed string"), (HEADER, "no rows")],
)
def test_a_wrong_file_is_refused_with_its_cause(empty, content, cause):
    assert cause in empty.import_register(content).json()["detail"]


def test_the_register_can_be_built_and_renamed_in_forms_without_changing_tags(empty):
    admin = empty.admin
    admin.submit("/lines", name="<b>North</b>")
    admin.submit("/lines/1/circuits", name="East")
    admin.submit("/lines/1/towers", name="T1", latitude="27,5", longitude="85")
    admin.submit("/towers/1/strings", name="A", circuit="East", material="glass")
    before = empty.string()
    assert (before["circuit"], before["latitude"], before["material"]) == ("East", 27.5, "glass")
    assert "<b>North" not in admin.get("/strings/1").text
    admin.submit("/towers/1", name="T9")
    assert empty.string("T9")["tag"] == before["tag"]


def test_a_refused_form_keeps_what_was_typed(utility):
    refused = utility.admin.submit("/towers/1/strings", name="Spare", voltage_kv="high")
    assert refused.status_code == 422
    assert 'value="Spare"' in refused.text
    assert "“high” is not a number" in refused.text


def test_a_retired_string_leaves_the_lists_and_keeps_its_history(utility):
    string_id = utility.inspect(0.5)["string_id"]
    utility.admin.submit(f"/strings/{string_id}/retirement", retired="yes", why="Replaced")
    assert string_id not in [each["id"] for each in utility.get("/schedule")["items"]]
    assert "t1-a.csv" in utility.admin.words(f"/strings/{string_id}")


def test_a_zone_typed_in_another_letter_case_is_the_same_zone(utility):
    utility.import_register("line,tower,string,zone\nCoast,T1,A,Shore\nCoast,T2,A,SHORE\n")
    utility.api.patch("/towers/3", json={"zone": "shore"})
    assert [tower["zone"] for tower in utility.get("/towers")["items"]] == ["Shore"] * 3
