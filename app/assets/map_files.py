"""The features of a map file: GeoJSON, KML and KMZ here, and others through `gis_files`."""

import io
import json
import re
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from app.assets import gis_files
from app.assets.features import Features, MapPoint, as_text
from app.core import archives
from ml.errors import InputError
from ml.reading.text import decode
from ml.tables.workbooks import ENTITIES

_MAX_FOLDER_DEPTH = 50
# Marks and the zero bytes of UTF-16 may come before the first letter.
_START = re.compile(rb"[\xef\xbb\xbf\xff\xfe\x00\s]*([<{])")


def read_map(data: bytes) -> Features | None:
    """None for a file of any other kind."""
    if data.startswith(archives.ZIP_START):
        with archives.unpacking(data) as archive:
            return _zipped(archive)
    if data.startswith(gis_files.GEOPACKAGE_START):
        return gis_files.read_geopackage(data)
    if data.startswith(gis_files.SHAPEFILE_START):
        raise InputError("This is one part of a shapefile. Zip it with its DBF, SHX and PRJ files.")
    if start := _START.match(data):
        return _kml(data) if start[1] == b"<" else _geojson(data)
    return None


def _geojson(data: bytes) -> Features:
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
    group = as_text(name) if "features" in document else ""
    grid = _stated_grid(document.get("crs"))
    return [_feature(each, group or None, grid) for each in features]


def _stated_grid(crs: object) -> str | None:
    """GeoJSON is now always in WGS 84, but GIS programs still write other grids this way."""
    code = re.search(
        r"(?i)EPSG(?:[:/][\d.]*[:/]|:|\W+properties\W+code\W+)(\d{4,6})", str(crs)[:500]
    )
    return f"EPSG:{code[1]}" if code else None


def _feature(feature: Any, group: str | None, grid: str | None) -> MapPoint | None:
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
            return MapPoint(fault="Give a point as [longitude, latitude].")
    properties = feature.get("properties")
    named = {"id": feature.get("id")} | (properties if isinstance(properties, dict) else {})
    return MapPoint(named, position, group, grid)


def _zipped(archive: zipfile.ZipFile) -> Features | None:
    if archives.members(archive, ".shp"):
        return gis_files.read_shapefiles(archive)
    if names := archives.members(archive, ".gpkg"):
        return [each for name in names for each in gis_files.read_geopackage(archive.read(name))]
    if names := archives.members(archive, ".kml"):
        return _kml(archive.read("doc.kml" if "doc.kml" in names else names[0]))
    return None


def _kml(data: bytes) -> Features:
    try:
        root = ElementTree.parse(io.StringIO(decode(data).lstrip())).getroot()
    except DefusedXmlException:
        raise InputError(ENTITIES) from None
    except ElementTree.ParseError as error:
        raise InputError(f"This is not whole, valid KML ({error}). Export it again.") from None
    if root is None or _tag(root) != "kml":
        raise InputError("This is XML or a web page, but not KML. Save it as KML, XLSX or CSV.")
    return [_placemark(*each) for each in _placemarks(root, None, _MAX_FOLDER_DEPTH)]


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _placemarks(
    folder: Element, group: str | None, depth: int
) -> Iterator[tuple[Element, str | None]]:
    if not depth:
        raise InputError(f"Folders are nested over {_MAX_FOLDER_DEPTH} deep. Flatten them.")
    group = as_text(folder.findtext("{*}name")) or group
    for child in folder:
        if _tag(child) == "Placemark":
            yield child, group
        elif _tag(child) in ("Document", "Folder"):
            yield from _placemarks(child, group, depth - 1)


def _placemark(placemark: Element, group: str | None) -> MapPoint | None:
    places = placemark.findall(".//{*}Point/{*}coordinates")
    if len(places) > 1 or (not places and placemark.find(".//{*}coordinates") is not None):
        return None
    properties = {"name": placemark.findtext("{*}name")}
    for each in placemark.iterfind(".//{*}Data"):
        properties[each.get("name", "")] = each.findtext("{*}value")
    for each in placemark.iterfind(".//{*}SimpleData"):
        properties[each.get("name", "")] = each.text
    position = as_text(places[0].text).split(",") if places else []
    if len(position) in (0, 2, 3):  # Decimal commas cannot be told from the separators.
        return MapPoint(properties, position, group)
    return MapPoint(fault="Give a point as longitude,latitude, with decimal points.")
