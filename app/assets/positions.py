"""Positions as people write them, and the distances between near ones."""

import re

import numpy as np
from numpy.typing import NDArray

from ml.reading.text import narrow

KM_PER_DEGREE = 111.195

Degrees = float | NDArray[np.float64]


_PART = r"(\d{1,3}(?:\.\d+)?)"
_MARKS = "'’\N{PRIME}\N{ACUTE ACCENT}"
_SEXAGESIMAL = re.compile(
    rf"([NSEW+-]?) ?{_PART}(?:(?: ?[°º˚:d-] ?| ){_PART}(?:(?: ?[{_MARKS}:m-] ?| ){_PART})?)?"
    rf""" ?(?:[°º˚"″”{_MARKS}]{{1,2}}|(?<=\d)s(?=.))? ?([NSEW]?)""",
    re.ASCII | re.IGNORECASE,
)


def degrees(typed: str, hemispheres: str) -> float:
    """From `-45.2`, `45,2 S` or `45°12'01.5"S`. `hemispheres` is NS or EW."""
    # A coordinate never reaches a thousand, so its comma can only be a decimal one.
    text = " ".join(narrow(typed).replace(",", ".").replace("−", "-").split())
    if re.fullmatch(r"[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]{1,2})?", text):
        return float(text)
    # In 45d12m01s the last letter stands for seconds, not south.
    if parts := _SEXAGESIMAL.fullmatch(re.sub(r"(m ?[\d.]+)s$", r"\1", text)):
        before, *written, after = parts.groups("")
        side, numbers = (before + after).upper(), [float(each) for each in written if each]
        is_whole = all(each.is_integer() for each in numbers[:-1])
        if side in ("", "+", "-", *hemispheres) and is_whole and max(numbers[1:], default=0) < 60:
            size = sum(number / 60**place for place, number in enumerate(numbers))
            return round(-size if side in ("-", hemispheres[1]) else size, 8)
    raise ValueError(
        f"“{typed[:40]}” is not in degrees {' or '.join(hemispheres)}. "
        f"Write it like 45.2004 or 45°12'01.5\"{hemispheres[0]}."
    )


def apart_km(
    latitude: float, longitude: float, latitudes: Degrees, longitudes: Degrees
) -> NDArray[np.float64]:
    """From one place to others, near enough for the earth to count as flat.

    It reaches across the date line, and is NaN for a place with no position.
    """
    east = ((longitudes - longitude + 180) % 360 - 180) * np.cos(np.radians(latitude))
    return np.asarray(KM_PER_DEGREE * np.hypot(latitudes - latitude, east))
