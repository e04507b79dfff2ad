"""The points of a GeoJSON, KML or KMZ file, as rows of a table."""

import io
import json
import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from app.core import workbooks
from app.core.errors import RowProblem, RowsError
from app.core.headings import column_name
from app.core.tables import BLANKS, Row
from ml.errors import InputError
from ml.reading.text import decode

FEATURE = "Feature"
_MAX_FOLDER_DEPTH = 50
# Marks and the zero bytes of UTF-16 may come before the first letter.
_START = re.compile(rb"[\xef\xbb\xbf\xff\xfe\x00\s]*([<{])")


@dataclass(frozen=True)
class Point:
    row: Row
    """Its properties and position. The number counts every feature of the file, from 1."""
    group: str | None
    """The name of the collection or folder that holds it."""


@dataclass(frozen=True)
class MapFile:
    points: list[Point]
    skipped: int
    """Routes, areas and other features that are not one point."""


def read_map(data: bytes) -> MapFile | None:
    """None for a file of any other kind."""
    if data.startswith(workbooks.ZIP_START):
        with workbooks.unpacking(data) as archive:
            found = _kmz(archive)
    elif start := _START.match(data):
        found = _kml(data) if start[1] == b"<" else _geojson(data)
    else:
        found = None
    if found is None:
        return None
    if not (points := [point for point in found if point]):
        raise InputError("The file holds no points. Export the towers as points, not as a route.")
    return MapFile(points, len(found) - len(points))


def _row(number: int, properties: Mapping[str, Any], position: list[Any]) -> Row:
    cells = {column_name(name): _text(value) for name, value in properties.items()}
    if position:
        cells |= {"longitude": _text(position[0]), "latitude": _text([*position, "?"][1])}
    return Row(
        number, {k: text for k, text in cells.items() if k and text.casefold() not in BLANKS}
    )


def _text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(str(each) for each in value)
    if isinstance(value, float):
        return f"{value:.15g}"
    # JSON can spell half of a character, which no database can hold.
    return "" if value is None else str(value).encode(errors="replace").decode().strip()


def _geojson(data: bytes) -> list[Point | None]:
    try:
        document = json.loads(decode(data))
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not whole, valid JSON ({error}). Export it again.") from None
    features = [document] if document.get("type") == "Feature" else document.get("features")
    if not isinstance(features, list):
        raise InputError("This JSON has no “features”. Export it as a GeoJSON FeatureCollection.")
    # Programs put a collection's name at the top, or among tags of their own.
    tags = (value for key, value in document.items() if isinstance(value, dict) and key != "crs")
    name = next((each["name"] for each in (document, *tags) if each.get("name")), None)
    group = _text(name) if "features" in document else ""
    return [_feature(number, each, group or None) for number, each in enumerate(features, 1)]


def _feature(number: int, feature: Any, group: str | None) -> Point | None:
    match feature:
        case {"geometry": {"type": "Point", "coordinates": [_, _, *_] as position}}:
            pass
        case {"geometry": {"type": "MultiPoint", "coordinates": [[_, _, *_] as position]}}:
            pass
        case {"geometry": None}:
            position = []
        case {"geometry": {"type": str(kind)}} if kind != "Point":
            return None
        case _:
            message = "Give a point as [longitude, latitude]."
            raise RowsError([RowProblem(number, "geometry", message, FEATURE)])
    properties = feature.get("properties")
    named = {"id": feature.get("id")} | (properties if isinstance(properties, dict) else {})
    return Point(_row(number, named, position), group)


def _kmz(archive: zipfile.ZipFile) -> list[Point | None] | None:
    names = [name for name in archive.namelist() if name.casefold().endswith(".kml")]
    if not (names := [name for name in names if not name.startswith("__MACOSX/")]):
        return None
    return _kml(archive.read("doc.kml" if "doc.kml" in names else names[0]))


def _kml(data: bytes) -> list[Point | None]:
    try:
        root = ElementTree.parse(io.StringIO(decode(data).lstrip())).getroot()
    except DefusedXmlException:
        raise InputError(workbooks.ENTITIES) from None
    except ElementTree.ParseError as error:
        raise InputError(f"This is not whole, valid KML ({error}). Export it again.") from None
    if root is None or _tag(root) != "kml":
        raise InputError("This is XML or a web page, but not KML. Save it as KML, XLSX or CSV.")
    placemarks = enumerate(_placemarks(root, None, _MAX_FOLDER_DEPTH), 1)
    return [_placemark(number, each, group) for number, (each, group) in placemarks]


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _placemarks(
    folder: Element, group: str | None, depth: int
) -> Iterator[tuple[Element, str | None]]:
    if not depth:
        raise InputError(f"Folders are nested over {_MAX_FOLDER_DEPTH} deep. Flatten them.")
    group = _text(folder.findtext("{*}name")) or group
    for child in folder:
        if _tag(child) == "Placemark":
            yield child, group
        elif _tag(child) in ("Document", "Folder"):
            yield from _placemarks(child, group, depth - 1)


def _placemark(number: int, placemark: Element, group: str | None) -> Point | None:
    places = placemark.findall(".//{*}Point/{*}coordinates")
    if len(places) > 1 or (not places and placemark.find(".//{*}coordinates") is not None):
        return None
    properties = {"name": placemark.findtext("{*}name")}
    for each in placemark.iterfind(".//{*}Data"):
        properties[each.get("name", "")] = each.findtext("{*}value")
    for each in placemark.iterfind(".//{*}SimpleData"):
        properties[each.get("name", "")] = each.text
    position = _text(places[0].text).split(",") if places else []
    if len(position) > 3:  # Decimal commas, which cannot be told from the separators.
        message = "Give a point as longitude,latitude, with decimal points."
        raise RowsError([RowProblem(number, "coordinates", message, FEATURE)])
    return Point(_row(number, properties, position), group)
