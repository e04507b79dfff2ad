"""A swabbing campaign that calibrates the drone's camera, and a second camera that is not yet."""

from datetime import timedelta

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import String
from app.conditions import service as conditions
from app.conditions.models import Condition
from app.core import clock
from app.core.site import Site
from app.core.storage import Storage
from app.grading import calibrations, swabs
from app.grading.swab_schemas import SwabIn
from app.recordings import setups
from app.recordings.models import Instrument, Recording, Setup
from app.recordings.schemas import SetupIn
from cli.demo import inspections
from cli.demo.utility import CAMERA
from ml.measurement import MeasurementKind
from ml.simulation.spot_areas import uv_measurement

SECOND_CAMERA = "Handheld UV camera"
SWABBED, FILMED_BY_SECOND, SWABBED_FOR_SECOND = 20, 14, 5
SWAB_ERROR = 0.08
MISTY_PCT = 91.5

Deposits = list[tuple[String, float]]


def build(site: Site) -> None:
    """Training takes longer than a start should, so a worker does it once the demo is up."""
    rng = np.random.default_rng(4)
    with site.write() as db:
        camera = setups.find(db, CAMERA)
        second = setups.save(
            db, SetupIn(name=SECOND_CAMERA, instrument=Instrument.CAMERA, standard_distance_m=12)
        )
        deposits = _deposits(db, camera)
        chosen = set(np.linspace(0, len(deposits) - 1, SWABBED).round().astype(int).tolist())
        swabbed = [deposits[at] for at in sorted(chosen)]
        rest = [deposit for at, deposit in enumerate(deposits) if at not in chosen]
        others = [rest[at] for at in rng.permutation(len(rest))]
        humidities_pct = rng.permutation(np.linspace(80, 88, SWABBED).round()).tolist()
        _film(db, site.storage, camera, swabbed, humidities_pct, rng)
        _film(db, site.storage, second, others[:FILMED_BY_SECOND], humidities_pct, rng)
        # Damper than any swabbed recording, so these come up for review.
        _film(db, site.storage, camera, others[-3:], [MISTY_PCT] * 3, rng)
        for string, esdd_mg_cm2 in swabbed + others[:SWABBED_FOR_SECOND]:
            typed = SwabIn(
                taken_at=clock.now().replace(second=0, microsecond=0) - timedelta(days=1),
                esdd_mg_cm2=round(esdd_mg_cm2 * rng.lognormal(0, SWAB_ERROR), 3),
                nsdd_mg_cm2=round(esdd_mg_cm2 * rng.uniform(3, 6), 2),
                disc=2,
                note="Simulated",
            )
            swabs.record(db, string.id, typed)
        conditions.refresh(db, [string.id for string, _ in deposits])
        calibrations.start_training(db, camera.id, MeasurementKind.UV, then_promote=True)


def _deposits(db: Session, camera: Setup) -> Deposits:
    """Cleanest first. Each filmed string's present estimate is taken as its true deposit."""
    filmed = sa.select(Recording.string_id).where(Recording.setup_id == camera.id)
    known = sa.select(Condition).where(Condition.string_id.in_(filmed))
    found = db.scalars(known.order_by(Condition.esdd_mg_cm2, Condition.string_id))
    return [(each.string, each.esdd_mg_cm2) for each in found if each.esdd_mg_cm2]


def _film(
    db: Session,
    storage: Storage,
    setup: Setup,
    deposits: Deposits,
    humidities_pct: list[float],
    rng: np.random.Generator,
) -> None:
    at = (clock.now() - timedelta(days=2)).replace(hour=5, minute=0, second=0, microsecond=0)
    for (string, esdd_mg_cm2), humidity_pct in zip(deposits, humidities_pct, strict=False):
        at += timedelta(minutes=3)
        rows = uv_measurement(esdd_mg_cm2, humidity_pct, 8, seed=rng)
        inspections.add_graded(db, storage, string, setup, at, humidity_pct, rows)
