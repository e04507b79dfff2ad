"""A map's features, and the table that its points make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import polars as pl

from app.assets.projections import WGS_84, MapProjection
from app.core.errors import TooLargeError
from ml.errors import InputError
from ml.tables.headings import column_name
from ml.tables.records import MAX_COLUMNS, ROW, Grid, tidy_cells

FEATURE = "Feature"
GROUP = "Folder or collection"
UNSTATED = "unstated"
"""The grid of a file that should state one and does not."""
MAX_CELLS = 20_000_000
_NO_GRID = "The file does not name its grid. Any positions in degrees are taken as WGS 84."


@dataclass(frozen=True)
class MapPoint:
    properties: Mapping[str, Any] = field(default_factory=dict)
    position: Sequence[Any] = ()
    """East, then north. Empty for a feature with no geometry."""
    group: str | None = None
    """The name of the collection or folder that holds it."""
    grid: str | None = None
    """As the file states it."""
    fault: str | None = None


Features = list[MapPoint | None]
"""None for a route, an area or anything else that is not one point."""


def as_text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(str(each) for each in value)
    if isinstance(value, float):
        return f"{value:.15g}"
    # JSON can spell half of a character, which no database can hold.
    return "" if value is None else str(value).encode(errors="replace").decode().strip()


def grid_of(features: Features) -> Grid:
    """Its rows are numbered by counting every feature of the file, from 1."""
    points = {number: point for number, point in enumerate(features, 1) if point}
    if not points:
        raise InputError("The file holds no points. Export the towers as points, not as a route.")
    name_of, projection = cache(column_name), cache(MapProjection)
    headings: dict[str, str] = {}
    rows, faults = [], {number: point.fault for number, point in points.items() if point.fault}
    for number, point in points.items():
        given, position = {**point.properties, GROUP: point.group}, point.position[:2]
        if position and point.grid not in (None, UNSTATED, WGS_84):
            on_grid = projection(point.grid)
            try:
                position = on_grid.degrees(*map(float, position))
            except (InputError, TypeError, ValueError, OverflowError) as error:
                faults[number] = str(error) if isinstance(error, InputError) else "Give numbers."
        given |= zip(("longitude", "latitude"), position, strict=False)
        rows.append({name_of(key): text for key, each in given.items() if (text := as_text(each))})
        for key in given:
            if name_of(key) in rows[-1]:
                headings.setdefault(name_of(key), as_text(key))
    if len(headings) > MAX_COLUMNS or len(headings) * len(rows) > MAX_CELLS:
        raise TooLargeError("The points have too many properties. Export only those needed.")
    columns = {str(n): [row.get(name) for row in rows] for n, name in enumerate(headings)}
    cells = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
    skipped = [number for number, point in enumerate(features, 1) if not point]
    return Grid(
        [*headings.values()],
        tidy_cells(pl.DataFrame({ROW: [*points]}).hstack(cells.get_columns())),
        unused_rows=dict.fromkeys(skipped, "It is not one point."),
        spoilt_rows={number: {"geometry": fault} for number, fault in faults.items()},
        noun=FEATURE,
        notes=[_NO_GRID] if any(point.grid == UNSTATED for point in points.values()) else [],
    )
