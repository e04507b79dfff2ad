"""The register as files that import again unchanged."""

import json
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from xml.etree.ElementTree import Element, SubElement, tostring
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import Circuit, Line, String, Tower, Wash
from app.assets.register_files import NO_STRING
from app.core import exports
from app.core.exports import Cell, TableFormat


class RegisterFormat(StrEnum):
    CSV = "csv"
    XLSX = "xlsx"
    GEOJSON = "geojson"
    KML = "kml"


MEDIA_TYPES = {
    **{RegisterFormat(form): media_type for form, media_type in exports.MEDIA_TYPES.items()},
    RegisterFormat.GEOJSON: "application/geo+json",
    RegisterFormat.KML: "application/vnd.google-earth.kml+xml",
}
_LAST_WASHED = (
    sa.select(sa.func.max(Wash.washed_at))
    .where(Wash.string_id == String.id, Wash.voided_at.is_(None))
    .scalar_subquery()
)
_COLUMNS = (
    Line.name.label("line"),
    Tower.name.label("tower"),
    sa.func.coalesce(String.name, NO_STRING).label("string"),
    Circuit.name.label("circuit"),
    String.phase,
    String.orientation,
    Tower.zone,
    Tower.latitude,
    Tower.longitude,
    String.voltage_kv,
    String.highest_voltage_kv,
    String.creepage_mm,
    String.material,
    Tower.site_class,
    _LAST_WASHED.label("last_washed"),
    String.wash_interval_days,
    String.external_ref,
    Tower.external_ref.label("tower_external_ref"),
    String.insulator_type,
    String.units,
    String.installed_year,
)
HEADER = [str(column.key) for column in _COLUMNS]

Properties = dict[str, Cell]


def rows(db: Session, line_id: int | None) -> Sequence[Sequence[Cell]]:
    """A row for each string in service, and for each tower that has none."""
    in_service = sa.and_(String.tower_id == Tower.id, String.retired_at.is_(None))
    query = (
        sa.select(*_COLUMNS)
        .select_from(Tower)
        .join(Line)
        .outerjoin(String, in_service)
        .outerjoin(Circuit, Circuit.id == String.circuit_id)
        .where(Line.id == line_id if line_id else sa.true())
    )
    return db.execute(query.order_by(Line.name_key, Tower.name_key, String.name_key)).all()


def write(table: exports.Rows, form: RegisterFormat, zone: ZoneInfo) -> bytes:
    if form in (RegisterFormat.CSV, RegisterFormat.XLSX):
        return exports.write_table(HEADER, table, TableFormat(form), zone)
    features: list[Properties] = [
        {
            name: cell.astimezone(zone).isoformat() if isinstance(cell, datetime) else cell
            for name, cell in zip(HEADER, row, strict=True)
            if cell is not None
        }
        for row in table
    ]
    return _geojson(features) if form is RegisterFormat.GEOJSON else _kml(features)


def _take_position(properties: Properties) -> list[Cell]:
    return [properties.pop(name) for name in ("longitude", "latitude") if name in properties]


def _geojson(features: list[Properties]) -> bytes:
    def feature(properties: Properties) -> dict[str, object]:
        position = _take_position(properties)
        point = {"type": "Point", "coordinates": position} if position else None
        return {"type": "Feature", "geometry": point, "properties": properties}

    collection = {"type": "FeatureCollection", "features": [feature(each) for each in features]}
    return json.dumps(collection, ensure_ascii=False).encode()


def _kml(features: list[Properties]) -> bytes:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    for properties in features:
        placemark, position = SubElement(document, "Placemark"), _take_position(properties)
        SubElement(placemark, "name").text = str(properties["tower"])
        data = SubElement(placemark, "ExtendedData")
        for name, cell in properties.items():
            SubElement(SubElement(data, "Data", name=name), "value").text = str(cell)
        if position:
            point = SubElement(placemark, "Point")
            SubElement(point, "coordinates").text = ",".join(map(str, position))
    return bytes(tostring(root, "utf-8", xml_declaration=True))
