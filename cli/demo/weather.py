"""Two years of made-up desert-coast weather, and a week's forecast."""

import numpy as np

from app.core import clock
from app.core.site import Site
from app.weather import stations
from app.weather.hours import HOUR, Hour, hour_ending, hourly
from app.weather.schemas import StationIn
from cli.demo import history
from cli.demo.utility import DEPOT

PAST_HOURS, COMING_HOURS = 2 * 365 * 24, 7 * 24
LAST_NIGHT_PCT = (60, 66, 74, 82, 88, 94, 97, 97, 95, 92, 88, 84, 80)
"""Hourly humidity, up to now."""
NEXT_FOG_HOURS = 40


def build(site: Site) -> None:
    """Humid nights, rare showers, one gale with drizzle behind it, and two fogs."""
    rng = np.random.default_rng(1)
    offsets = np.arange(-PAST_HOURS, COMING_HOURS)
    now = hour_ending(clock.now())
    night = np.cos(2 * np.pi * (offsets + now.hour - 4) / 24)
    days = np.repeat(rng.normal(0, 5, offsets.size // 24), 24) * (offsets < 0)
    humidity_pct = 68 + 17 * night + days
    humidity_pct[abs(offsets - NEXT_FOG_HOURS) < 5] = 97
    humidity_pct[(offsets > -len(LAST_NIGHT_PCT)) & (offsets <= 0)] = LAST_NIGHT_PCT
    rain_mm = (rng.random(offsets.size) < 0.002) * rng.exponential(2, offsets.size) * (offsets < 0)
    to_storm = offsets - (history.dawn_of(history.STORM) - now) / HOUR
    rain_mm += 0.8 * (abs(to_storm + 24) < 5)
    wind_m_s = 4.5 - 2.5 * night + 20 * np.exp(-(((to_storm + 48) / 12) ** 2))
    humidity_pct = np.where(rain_mm > 0, 97, humidity_pct.clip(20, 100))
    columns = np.round([humidity_pct, rain_mm, 18 - 5 * night, wind_m_s], 1).T.tolist()
    hours = [Hour(now + at * HOUR, *row) for at, row in zip(offsets.tolist(), columns, strict=True)]
    with site.write() as db:
        mast = StationIn(name="Simulated mast", latitude=DEPOT[0], longitude=DEPOT[1])
        stations.store(db, stations.save(db, mast), hourly(hours, now))
