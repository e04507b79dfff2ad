"""QR codes, route sketches and photos, in forms that a typst template takes as data."""

import base64
import math
from collections.abc import Sequence
from typing import Any

import segno

from app.assets.models import Tower
from app.assets.positions import KM_PER_DEGREE
from app.work_orders import photos

SKETCH_MM = (128, 44)
LABEL_GAP_MM = 8
PHOTO_SIDE_PX = 900


def qr_svg(url: str) -> str:
    code = segno.make_qr(url, error="m").svg_inline(omitsize=True, border=2)
    return code.replace("<svg ", '<svg xmlns="http://www.w3.org/2000/svg" ', 1)


def photo_svg(jpeg: bytes) -> str:
    """JSON cannot carry bytes, but it can carry an SVG that holds them."""
    encoded = base64.b64encode(photos.shrunk(jpeg, PHOTO_SIDE_PX)).decode()
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 400 300">'
        f'<image width="400" height="300" href="data:image/jpeg;base64,{encoded}"/></svg>'
    )


def sketch(towers: Sequence[Tower]) -> dict[str, Any] | None:
    """North up and to scale, in millimetres. Stops are numbered where there is room."""
    located = [
        (number, tower.latitude, tower.longitude)
        for number, tower in enumerate(towers, 1)
        if tower.latitude is not None and tower.longitude is not None
    ]
    if len(located) < 2:
        return None
    _, north, west = located[0]
    across = math.cos(math.radians(north))
    xs = [math.remainder(east - west, 360) * across * KM_PER_DEGREE for _, _, east in located]
    ys = [(north - latitude) * KM_PER_DEGREE for _, latitude, _ in located]
    spans = [max(max(axis) - min(axis), 0.1) for axis in (xs, ys)]
    mm_per_km = min(size / span for size, span in zip(SKETCH_MM, spans, strict=True))
    centre_x, centre_y = ((max(axis) + min(axis)) / 2 for axis in (xs, ys))
    points = [
        (
            (x - centre_x) * mm_per_km + SKETCH_MM[0] / 2,
            (y - centre_y) * mm_per_km + SKETCH_MM[1] / 2,
        )
        for x, y in zip(xs, ys, strict=True)
    ]
    labels: dict[int, tuple[float, float]] = {}
    for at in (0, len(points) - 1, *range(1, len(points) - 1)):
        if all(math.dist(points[at], other) >= LABEL_GAP_MM for other in labels.values()):
            labels[located[at][0]] = points[at]
    bar_km = float(f"{20 / mm_per_km:.1g}")
    return {
        "points": points,
        "labels": [(str(number), *point) for number, point in labels.items()],
        "bar_mm": bar_km * mm_per_km,
        "bar": f"{bar_km:g} km",
        "unlocated": len(towers) - len(located),
    }
