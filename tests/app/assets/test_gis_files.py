import io
import json
import struct
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyogrio import raw

from app.assets.positions import degrees
from ml.errors import InputError
from tests.app.assets.test_register_files import geojson, read

# On its central meridian, 9° E, UTM's northing is 0.9996 of the arc of 4,984,944.4 m to 45° N.
UTM_32N, DEGREES = (500_000.0, 4_982_950.4), (9, 45)


def positions(data, **options):
    towers = read(data, **options).towers.values()
    return [pytest.approx((each["longitude"], each["latitude"]), abs=1e-6) for each in towers]


def layer(path, crs="EPSG:32632", **options):
    shapes = np.array([struct.pack("<BIdd", 1, 1, *UTM_32N)], object)
    columns = [np.array(["T1"], object), np.array([6125.0]), np.array([np.nan])]
    names = ["Name", "creepage_m" if path.suffix == ".shp" else "creepage_mm", "voltage_kv"]
    raw.write(path, shapes, columns, names, geometry_type="Point", crs=crs, **options)


def shapefile(folder, without=()):
    layer(folder / "Coast.shp")
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for path in folder.glob("Coast.*"):
            if path.suffix not in without:
                archive.write(path, f"export/{path.name}")
    return file.getvalue()


def test_a_shapefile_or_geopackage_gives_its_towers_in_degrees(tmp_path):
    layer(tmp_path / "map.gpkg", layer="Coast")
    for data in (shapefile(tmp_path), (tmp_path / "map.gpkg").read_bytes()):
        (entry,) = read(data, strings="A", match=["Layer name=line"]).entries
        assert (entry.row.line, entry.row.tower, entry.row.creepage_mm) == ("Coast", "T1", 6125)
        assert positions(data, line="L", crs="UTM 33S") == [DEGREES]  # Its own grid outranks this.
        with pytest.raises(InputError):
            read(data[: len(data) // 2])


def test_a_grid_that_the_file_does_not_name_is_asked_for(tmp_path):
    table = "line,tower,string,Easting (m),Northing (m)\nL,T1,A,{},{}".format(*UTM_32N)
    points = geojson(({"name": "T1", "line": "L"}, UTM_32N))
    for data in (table, points, shapefile(tmp_path, without=[".prj"])):
        with pytest.raises(InputError, match=r"^crs: The positions are on a grid"):
            read(data, line="L")
        assert positions(data, line="L", crs="utm 32n") == [DEGREES]
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32632"}}
    assert positions(json.dumps(json.loads(points) | {"crs": crs})) == [DEGREES]
    with pytest.raises(InputError, match="outside WGS 84 / UTM zone 32N"):
        read(table.replace("Easting (m),Northing", "Northing (m),Easting"), crs="32632")


def test_what_is_missing_from_a_shapefile_or_the_server_is_named(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"lacks its \.dbf"):
        read(shapefile(tmp_path, without=[".dbf"]))
    data = shapefile(tmp_path)
    monkeypatch.setitem(sys.modules, "pyogrio", None)
    with pytest.raises(InputError, match=r"creepage\[all\]"):
        read(data)


def test_a_towers_own_material_is_not_its_insulators():
    points = [({"name": name, "material": name}, [10, 45]) for name in ("steel", "composite")]
    assert [each.row.material for each in read(geojson(*points), line="L").entries] == [None] * 2
    with pytest.raises(InputError, match="Row 3, material"):
        read("line,tower,string,material\nL,1,A,glass\nL,2,A,steel")


@given(
    st.integers(0, 90 * 360_000),
    st.sampled_from(
        ["{}°{}'{}\"{}", "{3} {0} {1} {2}", "{}º {}\N{PRIME} {}″ {}", "{}:{}:{}{}", "{}d{}m{}s{}"]
    ),
    st.sampled_from("NS"),
)
def test_degrees_minutes_and_seconds_are_read_however_they_are_written(hundredths, form, side):
    parts = hundredths // 360_000, hundredths // 6000 % 60, f"{hundredths % 6000 / 100:05.2f}"
    expected = hundredths / 360_000 * (1 if side == "N" else -1)
    assert degrees(form.format(*parts, side), "NS") == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("typed", ["10°30'E", "45°61'N", "-45.2 S", "45.5°30'", "N45S", "nan"])
def test_a_latitude_that_contradicts_itself_is_refused(typed):
    with pytest.raises(ValueError, match="not in degrees N or S"):
        degrees(typed, "NS")
