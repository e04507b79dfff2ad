"""The features of a zipped shapefile or a GeoPackage."""

import math
import struct
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from app.assets.features import UNSTATED, Features, MapPoint
from app.assets.projections import INSTALL
from app.assets.schemas import RegisterRow
from app.core import archives
from app.core.errors import TooLargeError
from app.core.tables import MAX_ROWS
from ml.errors import InputError

SHAPEFILE_START = b"\x00\x00\x27\x0a"
GEOPACKAGE_START = b"SQLite format 3\x00"
MAX_LAYERS = 200
_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_DAMAGED = "This is not a whole shapefile or GeoPackage. Export it again."
_UNCUT = {name[:10]: name for name in [*RegisterRow.model_fields, "last_washed"]}
"""A shapefile cuts its names to ten letters."""


def read_geopackage(data: bytes) -> Features:
    if not (data.startswith(GEOPACKAGE_START) and data[68:70] == b"GP"):
        raise InputError(_DAMAGED)
    with TemporaryDirectory(prefix="creepage-") as folder:
        (path := Path(folder, "map.gpkg")).write_bytes(data)
        return [*_features(path, None)]


def read_shapefiles(archive: zipfile.ZipFile) -> Features:
    """GDAL gets only the parts of a shapefile, under names that are ours."""
    parts = {name.casefold(): name for name in archives.members(archive, *_PARTS)}
    features: Features = []
    for name in archives.members(archive, ".shp")[:MAX_LAYERS]:
        own = {end: parts.get(name.casefold().removesuffix(".shp") + end) for end in _PARTS}
        if missing := [end for end in _PARTS[:3] if not own[end]]:
            raise InputError(f"{name} lacks its {missing[0]} file. Zip all of its files together.")
        with TemporaryDirectory(prefix="creepage-") as folder:
            for end, member in own.items():
                if member:
                    content = archive.read(member)
                    if end == ".shp" and not content.startswith(SHAPEFILE_START):
                        raise InputError(_DAMAGED)
                    Path(folder, f"map{end}").write_bytes(content)
            features += _features(Path(folder, "map.shp"), PurePosixPath(name).stem)
    return features


def _features(path: Path, shapefile: str | None) -> Iterator[MapPoint | None]:
    try:
        import pyogrio
    except ImportError:
        raise InputError(f"A shapefile or GeoPackage {INSTALL}") from None
    # It warns of heights and measures that it drops.
    warnings.filterwarnings("ignore", module="pyogrio")
    try:
        for layer, kind in pyogrio.list_layers(path)[:MAX_LAYERS]:
            if kind is None:
                continue  # A table with no geometry, such as a program's styles.
            about, _, shapes, columns = pyogrio.raw.read(
                path, layer=layer, force_2d=True, datetime_as_string=True, max_features=MAX_ROWS + 1
            )
            if len(shapes) > MAX_ROWS:
                raise TooLargeError(f"A layer has over {MAX_ROWS:,} features. Split it.")
            names = [_UNCUT.get(n.casefold(), n) if shapefile else n for n in about["fields"]]
            grid = about["crs"] if about["crs"] and "Undefined" not in about["crs"] else UNSTATED
            for shape, *values in zip(shapes, *(each.tolist() for each in columns), strict=True):
                position = _position(shape)
                named = _properties(names, values) | {"Layer name": shapefile or layer}
                yield None if position is None else MapPoint(named, position, grid=grid)
    except (RuntimeError, ValueError, struct.error) as error:
        raise InputError(_DAMAGED) from error


def _properties(names: Iterable[str], values: Iterable[Any]) -> dict[str, Any]:
    """A blank number is read as NaN."""
    pairs = zip(names, values, strict=True)
    return {name: v for name, v in pairs if not (isinstance(v, float) and math.isnan(v))}


def _position(shape: bytes | None) -> tuple[float, ...] | None:
    """From well-known binary: a byte order, a type, and the numbers. None if not one point."""
    if shape is None:
        return ()
    order = "<" if shape[0] else ">"
    kind, count = struct.unpack_from(f"{order}II", shape, 1)
    if kind == 4 and count == 1:  # A collection of one point.
        return _position(shape[9:])
    if kind != 1:
        return None
    position = struct.unpack_from(f"{order}dd", shape, 5)
    return () if math.isnan(position[0]) else position
