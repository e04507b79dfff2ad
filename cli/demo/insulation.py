"""The insulation engineer's stories: a shore that was classed too light, and a worn coating."""

from datetime import timedelta

import numpy as np
from sqlalchemy.orm import Session

from app.assets import insulators, string_events
from app.assets.insulators import InsulatorTypeIn
from app.assets.models import StringEventKind
from app.assets.string_events import StringEventIn
from app.core import clock, preferences
from app.core.site import Site
from app.insulation.rules import InsulationRules
from app.severity import stations
from app.severity.schemas import DepositReadingIn, MonitoringStationIn
from cli.demo.utility import (
    CEMENT,
    COAST,
    PHASES,
    ROD,
    SPUR,
    TYPES,
    string_at,
)

YEAR = timedelta(days=365)
YEARS_MONITORED = 6


def build(site: Site) -> None:
    with site.write() as db:
        _set_up(db)
        _monitor(db, np.random.default_rng(0))
        _coat_and_replace(db)


def _set_up(db: Session) -> None:
    prices = {"coating_cost": 600, "unit_cost": 45, "fitting_cost": 350, "composite_cost": 1100}
    preferences.store(db, InsulationRules(**prices))
    for name, (material, profile, creepage_mm, diameter_mm) in TYPES.items():
        sizes = {"unit_creepage_mm": creepage_mm, "diameter_mm": diameter_mm}
        insulators.add(db, InsulatorTypeIn(name=name, material=material, profile=profile, **sizes))


def _coat_and_replace(db: Session) -> None:
    now = clock.now()
    for phase in PHASES:
        coated, replaced = (string_at(db, SPUR, tower, phase).id for tower in (4, 5))
        for string_id, kind, ago, more in (
            (coated, StringEventKind.COATED, 7 * YEAR, {}),
            (coated, StringEventKind.REPELLENCY, YEAR / 4, {"repellency_class": 5}),
            (replaced, StringEventKind.REPLACED, YEAR / 8, {"insulator_type": ROD, "units": 1}),
        ):
            typed = {"kind": kind, "occurred_at": now - ago, "note": "Simulated"} | more
            string_events.record(db, string_id, StringEventIn.model_validate(typed))


def _monitor(db: Session, rng: np.random.Generator) -> None:
    """A pilot string by the surf is read twice a year, and a gauge by the kiln every month."""
    pilot = stations.save(db, MonitoringStationIn(name="Surf pilot string", zone=COAST.zone))
    for half_years in range(2 * YEARS_MONITORED):
        esdd = round(0.75 * COAST.settled_mg_cm2 * rng.lognormal(0, 0.2), 3)
        typed = DepositReadingIn(
            taken_at=clock.now() - (half_years + 0.2) * YEAR / 2,
            esdd_mg_cm2=esdd,
            nsdd_mg_cm2=round(esdd * rng.uniform(3, 5), 2),
            exposed_days=YEAR.days,
        )
        stations.record(db, pilot.id, typed)
    gauge = stations.save(db, MonitoringStationIn(name="Kiln dust gauge", zone=CEMENT.zone))
    for months in range(1, 25):
        at, index = clock.now() - months * YEAR / 12, round(240 * rng.lognormal(0, 0.25))
        stations.record(db, gauge.id, DepositReadingIn(taken_at=at, pollution_index_us_cm=index))
