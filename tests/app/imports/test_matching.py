import pytest

from tests.support.calibrating import on_sqlite

OWN = "Levantamento\nNOM_LT;NOM_ESTRUTURA;Cadeia;Fuga;OBS\nNorte;T1;A;612,5;ok\nTotal;1\n"
MATCHES = ["NOM_LT=line", "nom estrutura=tower", "#3=string", "Fuga=creepage_mm:cm"]


def taken(table):
    return [(each["field"], each["unit"], each["matched_by"]) for each in table["columns"]]


def test_own_headings_are_matched_once_and_forgotten_if_that_import_is_undone(empty):
    refused = empty.import_register(OWN, preview=True).json()
    assert {each["field"] for each in refused["errors"]} == {"line", "tower", "strings"}
    assert refused["table"]["columns"][3]["first_values"] == ["612,5"]

    empty.import_register(OWN, match=MATCHES, preview=True).raise_for_status()
    assert empty.import_register(OWN).status_code == 422
    first = empty.import_register(OWN, match=MATCHES).json()
    assert (empty.string()["creepage_mm"], first["ignored_columns"]) == (6125, ["obs"])
    unused = [(each["spans"], each["why"]) for each in first["table"]["unused_rows"]]
    assert unused == [([[1, 1]], "It is above the header."), ([[4, 4]], "It is a total.")]

    again = empty.import_register(OWN, match="OBS=string", preview=True).json()["table"]
    assert taken(again)[2:] == [
        (None, None, "heading"),
        ("creepage_mm", "cm", "memory"),
        ("string", None, "user"),
    ]
    empty.post(f"/imports/{first['import_id']}/undo", why="Wrong columns")
    assert empty.import_register(OWN).status_code == 422


@on_sqlite
def test_a_match_that_cannot_be_followed_is_refused_with_its_cause(empty):
    for match, cause in [
        (["Torre=tower"], "No one column is headed “torre”"),
        (["OBS=colour"], "“colour” is not one of line, tower"),
        (["OBS=line", "Cadeia=line"], "only one column to line"),
        (["Fuga=creepage_mm:kV"], "Creepage cannot be in kV"),
    ]:
        assert cause in empty.import_register(OWN, match=match).json()["detail"]
    twice = empty.import_register("line,tower,Tower,string\nL,T1,T2,A").json()
    assert "Two columns could give this" in twice["detail"]


@on_sqlite
@pytest.mark.parametrize(
    ("path", "table", "field"),
    [
        ("/calendars/import", "line,X\nCoast,90", "interval_days"),
        ("/past/washes/import", "line,tower,string,X\nCoast,T1,A,2026-03-01", "date"),
        ("/past/flashovers/import", "line,tower,string,X\nCoast,T1,A,2026-03-01", "date"),
        ("/swabs/import", "line,tower,string,date,X\nCoast,T1,A,2026-03-01,0.3", "esdd_mg_cm2"),
        ("/weather/import", "station,time,X\nMast,2026-03-01T06:00Z,3", "rain_mm:in"),
    ],
    ids=lambda value: value if value.startswith("/") else "",
)
def test_every_import_has_the_same_preview_matching_and_undo(utility, path, table, field):
    def send(**query):
        return utility.api.post(path, params=query, content=table)

    def state():
        condition = utility.string()["condition"]
        shown = [condition[name] for name in ("due_on", "grade", "flashed_over", "last_washed_at")]
        return shown, utility.get("/weather/stations"), utility.get("/calendars")

    before = state()
    assert send().json()["table"]["columns"][-1]["field"] is None
    preview = send(match=f"X={field}", preview=True).json()
    assert state() == before
    if path.startswith("/swabs"):
        preview["not_paired_with_a_recording"] = 1
    imported = send(match=f"X={field}").json()
    assert imported == preview | {"import_id": 2}
    after = state()
    assert after != before
    assert utility.post("/imports/2/undo", why="Wrong file")["kept"] == []
    assert state() == before
    assert send(match=f"X={field}").json() == preview | {"import_id": 3}
    assert state()[0] == after[0]
