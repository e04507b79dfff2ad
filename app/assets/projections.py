"""Positions on a projected grid, such as UTM, as WGS 84 degrees."""

import re

from ml.errors import InputError

INSTALL = (
    "needs Creepage's GIS libraries. Install creepage[all], or export it as GeoJSON in WGS 84."
)
WGS_84 = "EPSG:4326"
_MARGIN_DEGREES = 3
"""Utilities carry a grid on into the next zone."""


def grid_code(typed: str) -> str:
    """`EPSG:32632` from that, from `32632` or from `UTM 32N`, where N and S are hemispheres."""
    if code := re.fullmatch(r"(?i)(?:epsg[: ]*)?([0-9]{4,6})", typed):
        return f"EPSG:{code[1]}"
    zone = re.fullmatch(r"(?i)(?:utm)? ?(?:zone)? ?([0-9]{1,2}) ?(n|s|north|south)", typed)
    if zone and 1 <= int(zone[1]) <= 60:
        return f"EPSG:{(32600 if zone[2][0] in 'nN' else 32700) + int(zone[1])}"
    raise ValueError("Give an EPSG code, like EPSG:27700, or a zone like UTM 32N or UTM 23S.")


class MapProjection:
    def __init__(self, grid: str) -> None:
        """`grid` is an EPSG code, or a file's own description of it."""
        try:
            import pyproj
        except ImportError:
            raise InputError(f"A file on a projected grid {INSTALL}") from None
        try:
            crs = pyproj.CRS.from_user_input(grid)
            # Without the shift between datums, a tower could be hundreds of metres out.
            self._transformer = pyproj.Transformer.from_crs(
                crs, WGS_84, always_xy=True, allow_ballpark=False
            )
        except pyproj.exceptions.ProjError:
            raise InputError(
                f"The grid “{grid[:60]}” is not known, or cannot be tied to WGS 84. Check it, or "
                "export the positions in WGS 84."
            ) from None
        self._name, self._area = crs.name, crs.area_of_use

    def degrees(self, x: float, y: float) -> tuple[float, float]:
        """Longitude and latitude."""
        longitude, latitude = self._transformer.transform(x, y)
        west, south, east, north = self._area.bounds if self._area else (-180, -90, 180, 90)
        width = (east - west) % 360 or 360
        is_inside = (longitude - west + _MARGIN_DEGREES) % 360 <= width + 2 * _MARGIN_DEGREES
        if not (is_inside and south - _MARGIN_DEGREES <= latitude <= north + _MARGIN_DEGREES):
            raise InputError(
                f"{x:.10g}, {y:.10g} lies outside {self._name}. Check the grid, and which "
                "number is the easting."
            )
        return round(longitude, 8), round(latitude, 8)
