"""A made-up network, and a year of simulated inspections and washes on it."""

import csv
import io
import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets import washes
from app.assets.models import String
from app.assets.register_files import read_register
from app.assets.register_import import import_register
from app.assets.schemas import RegisterOptions, WashIn
from app.conditions import service as conditions
from app.core import clock, preferences
from app.core.site import Site
from app.recordings import setups
from app.recordings.models import Instrument
from app.recordings.schemas import SetupIn
from cli.demo import inspections
from ml.simulation.spot_areas import uv_measurement

CAMERA, SENSOR = "Drone UV camera", "Leakage-current logger"
FLIGHTS_DAYS_AGO = (330, 250, 170, 90, 12)
BUILD_UP_DAYS = 300
LEFT_BY_A_WASH = 0.3


@dataclass(frozen=True)
class MadeUpLine:
    name: str
    towers: int
    start: tuple[float, float]
    voltage_kv: int
    settled_esdd_mg_cm2: float
    wash_interval_days: int
    washed_days_ago: int


LINES = (
    MadeUpLine("Coast", 16, (-23.10, 14.47), 220, 0.30, 240, 200),
    MadeUpLine("Cement works", 10, (-22.98, 14.62), 132, 0.18, 365, 300),
    MadeUpLine("Upland", 14, (-22.85, 14.80), 132, 0.04, 730, 400),
)


def _register_csv() -> bytes:
    table = csv.writer(text := io.StringIO())
    names = "line tower string circuit phase latitude longitude voltage_kv wash_interval_days"
    table.writerow(names.split())
    for line in LINES:
        for number in range(1, line.towers + 1):
            latitude = line.start[0] + 0.003 * number
            longitude = line.start[1] + 0.001 * number + 0.002 * math.sin(number / 3)
            for phase in "ABC":
                place = (f"{latitude:.5f}", f"{longitude:.5f}")
                details = (line.voltage_kv, line.wash_interval_days)
                table.writerow((line.name, f"T{number}", phase, 1, phase, *place, *details))
    return text.getvalue().encode()


def build(site: Site) -> None:
    rng, now = np.random.default_rng(0), clock.now()
    with site.write() as db:
        preferences.store(db, preferences.SitePreferences(utility_name="Simulated utility"))
        file = read_register(_register_csv(), preferences.site_zone(db), RegisterOptions())
        import_register(db, file, "simulated register")
        camera = setups.save(
            db, SetupIn(name=CAMERA, instrument=Instrument.CAMERA, standard_distance_m=8)
        )
        setups.save(db, SetupIn(name=SENSOR, instrument=Instrument.CURRENT_SENSOR))
        for line in LINES:
            washed_at = now - timedelta(days=line.washed_days_ago)
            for string in _strings(db, line):
                washes.record(db, string.id, WashIn(washed_at=washed_at))
                if string.name != "C":  # Nobody films every string.
                    for at, esdd_mg_cm2 in _deposits(line, washed_at, now, rng):
                        humidity_pct = round(rng.uniform(80, 90))
                        rows = uv_measurement(esdd_mg_cm2, humidity_pct, 8, seed=rng)
                        inspections.add_graded(
                            db, site.storage, string, camera, at, humidity_pct, rows
                        )
        conditions.refresh_all(db)


def _strings(db: Session, line: MadeUpLine) -> list[String]:
    return [s for s in db.scalars(sa.select(String)) if s.tower.line.name == line.name]


def _deposits(
    line: MadeUpLine, washed_at: datetime, now: datetime, rng: np.random.Generator
) -> Iterator[tuple[datetime, float]]:
    """Deposits grow fast after a wash, then level off."""
    settled = line.settled_esdd_mg_cm2 * math.exp(0.35 * rng.standard_normal())
    for days_ago in FLIGHTS_DAYS_AGO:
        at = (now - timedelta(days=days_ago)).replace(
            hour=5, minute=int(rng.integers(60)), second=0
        )
        days = (at - washed_at).days % line.wash_interval_days
        yield at, settled * (1 - (1 - LEFT_BY_A_WASH) * math.exp(-days / BUILD_UP_DAYS))
