import io
import json
import zipfile
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.assets.register_files import match, read_register
from app.assets.schemas import RegisterOptions
from benchmarks import calls
from ml.errors import InputError
from tests.support.calibrating import on_sqlite

FULL = (
    "line,tower,string,circuit,zone,latitude,longitude,creepage_mm,material,last_washed,"
    "tower_external_ref\n"
    'Côte & <Co>,007,=A1,1,"Salt, pans",27.7003786,-85.2000689,6125,glass,2026-03-01 14:30,FL-7\n'
    "Côte & <Co>,007,-B,2,,,,,,\n"
    "Côte & <Co>,7,(none),,,,,,,\n"
)
KML = """<?xml version="1.0" encoding="UTF-8"?>
<kml xmlns="http://www.opengis.net/kml/2.2"><Document><name>Survey.kml</name>
<Folder><name>Coast</name>
<Placemark><LineString><coordinates>85,27 86,28</coordinates></LineString></Placemark>
<Placemark><name>007</name><Point><coordinates> 85.2,27.7,1400 </coordinates></Point>
<ExtendedData><SchemaData><SimpleData name="Strings">A;B</SimpleData></SchemaData></ExtendedData>
</Placemark></Folder></Document></kml>"""


def as_bytes(data):
    return data.encode() if isinstance(data, str) else data


def read(data, **options):
    return read_register(as_bytes(data), ZoneInfo("UTC"), RegisterOptions(**options))


def kmz(text):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("doc.kml", text)
    return file.getvalue()


def geojson(*features):
    points = [
        {"type": "Feature", "properties": named, "geometry": {"type": "Point", "coordinates": at}}
        for named, at in features
    ]
    return json.dumps({"type": "FeatureCollection", "features": points})


@pytest.mark.parametrize("form", ["csv", "xlsx", "geojson", "kml"])
def test_an_export_holds_what_was_imported_and_imports_unchanged(empty, form):
    empty.import_register(FULL)
    exported = empty.api.get("/assets/export", params={"format": form}).content
    assert read(exported).towers == read(FULL).towers
    assert [each["external_ref"] for each in empty.get("/towers")["items"]].count("FL-7") == 1
    assert {(e.row.string, e.row.material, e.last_washed) for e in read(exported).entries} == {
        (e.row.string, e.row.material, e.last_washed) for e in read(FULL).entries
    }
    again = empty.import_register(exported).json()
    said = {name for name, value in again.items() if value} - {"import_id", "table"}
    assert said == {"strings_unchanged", "warnings"}


def test_a_preview_only_reads_and_is_the_same_from_a_job(utility):
    table = (
        "line,tower,string,circuit,last_washed\nCoast,T1,A,2,2026-03-01\nHill,H1,A,1,2026-03-01\n"
    )
    with calls.statements_of(utility.site) as statements:
        preview = utility.import_register(table, preview=True).json()
    assert {each.split()[0] for each in statements} <= {"SELECT", "BEGIN"}
    assert "BEGIN IMMEDIATE" not in statements
    job = utility.api.post("/assets/import-jobs?preview=true", content=table).json()
    utility.work()
    assert utility.get(f"/jobs/{job['id']}")["result"] == preview
    assert (preview["lines_added"], preview["washes_added"]) == (1, 2)
    assert utility.import_register(table).json() == preview | {"import_id": 2}


def test_a_preview_shows_each_change_and_makes_none(utility):
    changed = (
        "line,tower,string,circuit,latitude,longitude\nCoast,T1,A,2,27.5,85.2\nCoast,T02,A,,,\n"
    )
    before = utility.get("/strings")
    preview = utility.import_register(changed, preview=True).json()
    assert utility.get("/strings") == before
    updates = [tuple(each.values()) for each in preview["changes"] if each["field"]]
    assert updates == [
        ("Coast · T1", "latitude", "27.001", "27.5"),
        ("Coast · T1 · A", "circuit", "1", "2"),
    ]
    assert "“T02” is added as a new tower beside “T2”" in preview["warnings"][0]
    assert utility.import_register(changed).json() == preview | {"import_id": 2}


@pytest.mark.parametrize("creepage", ["6,125", "6.125", "6 125,0", "6,125.0", "6125 mm"])
def test_numbers_as_people_type_them_give_the_clean_files_result(creepage):
    header = "line;tower;string;circuit;voltage_kv;creepage_mm\n"
    assert read(f"{header}L;12.0;A;1.0;220 kV;{creepage}") == read(f"{header}L;12;A;1;220;6125")


def test_a_tower_between_two_others_keeps_its_point():
    entries = read("line,tower,string\nL,12.0,A\nL,12.5,A").entries
    assert [entry.row.tower for entry in entries] == ["12.0", "12.5"]


@pytest.mark.parametrize("data", [KML, KML.encode("utf-16"), kmz(KML)])
def test_placemarks_are_towers_on_the_line_that_their_folder_names(data):
    file = read(data)
    rows = [(e.row.line, e.row.tower, e.row.string, e.row.latitude) for e in file.entries]
    assert rows == [("Coast", "007", "A", 27.7), ("Coast", "007", "B", 27.7)]
    assert match(as_bytes(data), RegisterOptions(), {}).unused_rows == {1: "It is not one point."}


@on_sqlite
def test_a_real_lines_bare_points_can_be_named_and_given_strings(empty, samples):
    folder = samples / "towers-osm-nepal"
    points = (folder / "trishuli-220kv.geojson").read_bytes()
    bare = empty.import_register(points, preview=True).json()
    assert (bare["towers_added"], bare["strings_added"]) == (111, 0)
    empty.import_register(points, line="Trishuli 3", tower_prefix="T", strings="1A,1B,1C,2A,2B,2C")
    table = empty.import_register((folder / "trishuli-220kv-register.csv").read_bytes()).json()
    assert (table["towers_added"], table["towers_updated"], table["strings_added"]) == (0, 0, 0)


@on_sqlite
def test_a_maps_faults_are_named_by_feature_and_field(empty):
    points = [({"name": "T1"}, [85, 27]), ({"name": "T2"}, [85, 3e6]), ({"name": "T1"}, [86, 27])]
    refused = empty.import_register(geojson(*points), line="Coast").json()
    faults = [(each["noun"], each["row"], each["field"]) for each in refused["errors"]]
    assert faults == [("Feature", 2, "latitude"), ("Feature", 3, "longitude")]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (KML.replace("?>", '?><!DOCTYPE kml [<!ENTITY a "b">]>'), "entities"),
        (kmz(KML.replace("?>", '?><!DOCTYPE kml [<!ENTITY a SYSTEM "b.txt">]>')), "entities"),
        (kmz(KML + " " * 25_000_000), "unpacks to over"),
        (kmz(KML)[:-30], "cut short"),
        (KML[:-30], "not whole, valid KML"),
        ("<html><body/></html>", "not KML"),
        (geojson(({"name": "T1"}, [85, 27]))[:-9], "not whole, valid JSON"),
        (geojson(({"name": "T1"}, [85, 27])), "which line"),
        (geojson(({"line": "L"}, [85, 27])), "no name"),
        (geojson(({"line": "L"}, [85])), "Feature 1, geometry"),
        (geojson(), "no points"),
        ("line,tower,string\nL,T1,\n", "Row 2, string"),
    ],
    ids=lambda value: value if len(value) < 25 else "",
)
def test_a_harmful_or_unclear_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["name", "string"]), inner)
    ),
    max_leaves=5,
)


@given(JSON, JSON | st.lists(st.floats(), min_size=2, max_size=3))
def test_any_feature_gives_a_tower_on_the_globe_or_a_refusal(properties, coordinates):
    try:
        entries = read(geojson((properties, coordinates)), line="L", tower_prefix="T").entries
    except InputError:
        entries = []
    assert all(abs(entry.row.latitude or 0) <= 90 for entry in entries)


@on_sqlite
def test_bare_points_can_be_named_and_given_strings(empty):
    points = geojson(*(({"power": "tower"}, [85.2, 27 + n / 100]) for n in range(3)))
    bare = empty.import_register(points, line="Coast", tower_prefix="T", preview=True).json()
    assert (bare["towers_added"], bare["strings_added"]) == (3, 0)
    empty.import_register(points, line="Coast", tower_prefix="T", strings="A,B")
    found = [(each["tower"], each["string"]) for each in empty.get("/strings")["items"]]
    assert found == [(f"T00{n}", string) for n in (1, 2, 3) for string in "AB"]
