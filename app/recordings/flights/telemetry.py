"""Where and when a video was filmed, from the SRT subtitles that a drone writes beside it."""

import math
import re
from bisect import bisect_left, bisect_right
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from operator import attrgetter
from typing import NamedTuple

from app.assets.positions import KM_PER_DEGREE
from app.core.fields import YEARS
from ml.errors import InputError
from ml.kinds.uv import UvRules
from ml.reading.text import decode

MAX_BYTES = 100_000_000
METRES_PER_DEGREE = 1000 * KM_PER_DEGREE
METRES_PER_FOOT = 0.3048
FIX_EVERY_S = 0.95
HOVER_RADIUS_M = 2.5
HOVER_HEIGHT_M = 1.2

_TIME = attrgetter("time_s")
_NUMBER = r"([-+]?\d{1,5}(?:\.\d{1,15})?)"
_CUE = re.compile(r"(\d\d?):(\d\d):(\d\d[,.]\d{1,3}) *--> ")
_CLOCK = re.compile(r"(\d{4})[-./](\d\d?)[-./](\d\d?)[ T](\d\d?):(\d\d):(\d\d)")
_LATITUDE = re.compile(rf"\blat(?:itude)? *[:=] *{_NUMBER}", re.IGNORECASE)
_LONGITUDE = re.compile(rf"\blon(?:gt?itude)? *[:=] *{_NUMBER}", re.IGNORECASE)
_GPS = re.compile(rf"(?:GPS|RTK) *\( *{_NUMBER} *, *{_NUMBER}(?: *, *{_NUMBER}(M)?)?")
# Autel: GPS(W: 6.11201, N: 36.61461, 96.4m)
_LETTERED_GPS = re.compile(rf"GPS *\( *([NSEW]) *: *{_NUMBER} *, *([NSEW]) *: *{_NUMBER}")
# Best first. A bare third number in GPS(...) is no height: most DJI models count satellites there.
_HEIGHTS = [
    re.compile(rf"{label} *{_NUMBER} ?(ft)?", re.IGNORECASE)
    for label in (
        r"\b(?:barometer|rel_alt|Hb|H) *[:=( ]",
        r"\b(?:altitude|abs_alt|alt|Hs) *[:=]",
        r"GPS *\([^(),]{1,40},[^(),]{1,40},(?= *[-+.\d]{1,20} ?(?:m|ft))",
    )
]


class Fix(NamedTuple):
    time_s: float
    latitude: float
    longitude: float
    height_m: float


@dataclass(frozen=True)
class FlightTrack:
    started_at: datetime | None
    """By the drone's own clock, which has no time zone."""
    fixes: list[Fix]
    """About one a second."""
    is_labelled: bool
    """If not, latitude and longitude are in the order usual for that model, which may be wrong."""
    hovers: list[tuple[float, float]]
    """The spans in which the drone held still for long enough to film a string."""

    @property
    def warning(self) -> str | None:
        if self.fixes:
            return None
        return (
            "No position was found: the drone had no satellite fix, or writes none that Creepage "
            "can read. The tower must come from a name, the manifest or the shooting order."
        )

    def between(self, start_s: float, end_s: float) -> list[Fix]:
        first = bisect_left(self.fixes, start_s - 0.01, key=_TIME)
        return self.fixes[first : bisect_right(self.fixes, end_s + 0.01, key=_TIME)]


def read_track(data: bytes) -> FlightTrack:
    text = decode(data).replace("\xa0", " ")
    cues = list(_CUE.finditer(text))
    if not cues:
        raise InputError("This is not an SRT file: it has no timed entries. Copy it again.")
    started_at, is_labelled, due_s = None, False, 0.0
    fixes = []
    for cue, end in zip(cues, [*(cue.start() for cue in cues[1:]), len(text)], strict=True):
        time_s = int(cue[1]) * 3600 + int(cue[2]) * 60 + float(cue[3].replace(",", "."))
        if time_s < due_s:
            continue
        due_s, entry = time_s + FIX_EVERY_S, text[cue.end() : end]
        started_at = started_at or _start(entry, time_s)
        if place := _place(entry):
            latitude, longitude, is_labelled = place
            fixes.append(Fix(time_s, latitude, longitude, _height_m(entry)))
    return FlightTrack(started_at, fixes, is_labelled, _hovers(fixes))


def _start(entry: str, time_s: float) -> datetime | None:
    if (clock := _CLOCK.search(entry)) and int(clock[1]) in YEARS:
        with suppress(ValueError):
            shown = datetime.strptime(" ".join(clock.groups()), "%Y %m %d %H %M %S")  # noqa: DTZ007
            return shown - timedelta(seconds=int(time_s))
    return None


def _place(entry: str) -> tuple[float, float, bool] | None:
    if (north := _LATITUDE.search(entry)) and (east := _LONGITUDE.search(entry)):
        latitude, longitude, is_labelled = float(north[1]), float(east[1]), True
    elif gps := _LETTERED_GPS.search(entry):
        degrees = {gps[1]: float(gps[2]), gps[3]: float(gps[4])}
        latitude, longitude = _signed(degrees, "N", "S"), _signed(degrees, "E", "W")
        is_labelled = True
    elif gps := _GPS.search(entry):
        longitude, latitude, is_labelled = float(gps[1]), float(gps[2]), False
        # The Matrice, which gives the height a unit, puts latitude first.
        if abs(latitude) > 90 or (gps[4] and abs(longitude) <= 90):
            latitude, longitude = longitude, latitude
    else:
        return None
    # A receiver with no satellites writes zeros.
    is_real = (latitude or longitude) and abs(latitude) <= 90 and abs(longitude) <= 180
    return (latitude, longitude, is_labelled) if is_real else None


def _signed(degrees: dict[str, float], positive: str, negative: str) -> float:
    return -abs(degrees[negative]) if negative in degrees else degrees.get(positive, math.nan)


def _height_m(entry: str) -> float:
    for pattern in _HEIGHTS:
        if height := pattern.search(entry):
            return float(height[1]) * (METRES_PER_FOOT if height[2] else 1)
    return 0.0


def _hovers(fixes: list[Fix]) -> list[tuple[float, float]]:
    # Older models round to four decimals, so a drone that holds still can jump by a whole step.
    is_coarse = all(round(degrees, 4) == degrees for fix in fixes for degrees in fix[1:3])
    radius_m = 1.5e-4 * METRES_PER_DEGREE if is_coarse else HOVER_RADIUS_M
    spans, first = [], 0
    while first < len(fixes):
        last = first
        while last + 1 < len(fixes) and _is_near(fixes[first], fixes[last + 1], radius_m):
            last += 1
        if fixes[last].time_s - fixes[first].time_s >= UvRules.least_s:
            spans.append((round(fixes[first].time_s, 2), round(fixes[last].time_s, 2)))
            first = last
        first += 1
    return spans


def _is_near(here: Fix, there: Fix, radius_m: float) -> bool:
    east = (there.longitude - here.longitude) * math.cos(math.radians(here.latitude))
    across_m = math.hypot(there.latitude - here.latitude, east) * METRES_PER_DEGREE
    return across_m <= radius_m and abs(there.height_m - here.height_m) <= HOVER_HEIGHT_M
