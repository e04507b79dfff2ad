"""Two years of made-up desert-coast weather, and a week's forecast."""

import numpy as np

from app.core import clock
from app.core.site import Site
from app.weather import stations
from app.weather.hours import HOUR, Hour, hour_ending
from app.weather.schemas import StationIn

PAST_HOURS, COMING_HOURS = 2 * 365 * 24, 7 * 24
STORM_DAYS_AGO = 130


def build(site: Site) -> None:
    """Humid nights, rare showers, one storm, and fog in three days' time."""
    rng = np.random.default_rng(1)
    offsets = np.arange(-PAST_HOURS, COMING_HOURS)
    now = hour_ending(clock.now())
    night = np.cos(2 * np.pi * (offsets + now.hour - 4) / 24)
    days = np.repeat(rng.normal(0, 5, offsets.size // 24), 24)
    humidity_pct = 68 + 17 * night + days + 30 * (abs(offsets - 72) < 7)
    rain_mm = (rng.random(offsets.size) < 0.002) * rng.exponential(2, offsets.size)
    rain_mm += 4 * (abs(offsets + 24 * STORM_DAYS_AGO) < 6)
    humidity_pct = np.where(rain_mm > 0, 97, humidity_pct.clip(20, 100))
    columns = np.round([humidity_pct, rain_mm, 18 - 5 * night, 4.5 - 2.5 * night], 1).T.tolist()
    hours = [Hour(now + at * HOUR, *row) for at, row in zip(offsets.tolist(), columns, strict=True)]
    with site.write() as db:
        mast = stations.save(db, StationIn(name="Simulated mast", latitude=-22.98, longitude=14.6))
        stations.store(db, mast, hours)
