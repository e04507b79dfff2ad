"""How regrading a setup's history grows with its length, on simulated clips.

python benchmarks/regrading.py [RECORDINGS...]
"""

import sys
import tempfile
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import String
from app.assets.register_files import read_register
from app.assets.register_import import import_register
from app.assets.schemas import RegisterOptions
from app.conditions import review_queue
from app.conditions import service as conditions
from app.core import clock, preferences
from app.core.jobs import Lane
from app.core.settings import Settings
from app.core.site import Site
from app.grading import calibrations, evidence, service, swabs
from app.grading.models import Assessment
from app.grading.swab_schemas import SwabIn
from app.recordings import setups
from app.recordings.models import Instrument, Recording
from app.recordings.schemas import SetupIn
from cli import wiring
from cli.demo.inspections import add_graded
from ml.simulation.spot_areas import uv_measurement
from workers.child import Child
from workers.execution import Slot

CLIPS_A_STRING = 4
SWABBED = 20


def build(site: Site, recordings: int) -> int:
    """A flight a month, with some strings swabbed after the last. Gives the calibration's id."""
    rng, now = np.random.default_rng(0), clock.now()
    rows = (f"L,T{n // 3},{'ABC'[n % 3]}\n" for n in range(recordings // CLIPS_A_STRING))
    register = f"line,tower,string\n{''.join(rows)}".encode()
    with site.write() as db:
        file = read_register(register, preferences.site_zone(db), RegisterOptions())
        import_register(db, file, "simulated")
        typed = SetupIn(name="Camera", instrument=Instrument.CAMERA, standard_distance_m=8)
        camera, strings = setups.save(db, typed), db.scalars(sa.select(String)).all()
        deposits = np.geomspace(0.02, 0.4, SWABBED).tolist()
        swabbed, filmed = list(zip(strings, deposits, strict=False)), []
        for month in reversed(range(CLIPS_A_STRING)):
            at = now - timedelta(days=2 + 30 * month)
            for string, esdd_mg_cm2 in swabbed:
                humidity_pct = rng.uniform(80, 90)
                clip = uv_measurement(esdd_mg_cm2, humidity_pct, 10, seed=rng)
                filmed.append(add_graded(db, site.storage, string, camera, at, humidity_pct, clip))
        repeat(db, filmed, [string.id for string in strings[SWABBED:]])
        for string, esdd_mg_cm2 in swabbed:
            swabs.record(db, string.id, SwabIn(taken_at=now, esdd_mg_cm2=esdd_mg_cm2))
        conditions.refresh_all(db)
        return calibrations.start_training(db, camera.id, None).id


def repeat(db: Session, filmed: list[Recording], string_ids: list[int]) -> None:
    """Give the other strings the same clips, since simulating takes longer than regrading."""

    def copy(row: Any, **changes: Any) -> Any:
        names = {column.key for column in row.__table__.columns} - {"id"}
        return type(row)(**{name: getattr(row, name) for name in names} | changes)

    def stored(rows: list[Any]) -> list[Any]:
        db.add_all(rows)
        db.flush()
        return rows

    verdicts = service.current(db, filmed)
    pairs = [
        (old, id_) for n, id_ in enumerate(string_ids) for old in filmed[n % SWABBED :: SWABBED]
    ]
    copies = stored([copy(old, string_id=string_id) for old, string_id in pairs])
    both = [(old, new) for (old, _), new in zip(pairs, copies, strict=True)]
    measurements = stored([copy(old.measurement, recording_id=new.id) for old, new in both])
    assessments = stored([copy(verdicts[old.id], recording_id=new.id) for old, new in both])
    for new, measurement, assessment in zip(copies, measurements, assessments, strict=True):
        new.measurement_id, new.assessment_id = measurement.id, assessment.id


def run(recordings: int, folder: Path) -> None:
    settings = Settings(data_dir=folder, database_url=None, broker_url=None, storage_url=None)
    with closing(wiring.open_site(settings)) as site, closing(Child(settings)) as child:
        calibration_id, worker = build(site, recordings), Slot(site, Lane.HEAVY, child, Event())
        worker.drain()
        started = time.perf_counter()
        with site.write() as db:
            conditions.refresh(db, calibrations.promote(db, calibration_id))
        worker.drain()
        regraded_at = time.perf_counter()
        with site.read() as db:
            waiting = review_queue.count(db)
            counted_at = time.perf_counter()
            evidence.of_strings(db, range(1, 251))
            read_at = time.perf_counter()
            regraded = db.scalar(sa.select(sa.func.count(Assessment.calibration_id)))
    print(
        f"{regraded:>6,} regraded in {regraded_at - started:5.1f} s, "
        f"{1000 * (regraded_at - started) / recordings:.1f} ms each; "
        f"{waiting} to review, counted in {1000 * (counted_at - regraded_at):.0f} ms; "
        f"250 strings' evidence in {1000 * (read_at - counted_at):.0f} ms",
        flush=True,
    )


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or ("1000", "10000")):
        with tempfile.TemporaryDirectory() as scratch:
            run(size, Path(scratch))
