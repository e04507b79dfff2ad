"""How calibrating a setup and regrading its history grow with their size, on simulated clips.

python -m benchmarks regrading
"""

import tempfile
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assessments import service as assessments
from app.assessments.models import Assessment
from app.assets.models import String
from app.assets.register_files import read_register
from app.assets.register_import import import_register
from app.assets.schemas import RegisterOptions
from app.calibration import service as calibrations
from app.core import changes, clock, preferences
from app.core.site import Site
from app.recordings import setups
from app.recordings.models import Recording
from app.recordings.schemas import SetupIn
from app.swabs import service as swabs
from app.swabs.schemas import SwabIn
from benchmarks.large_sites import open_site, run_jobs
from benchmarks.table import Row, linear
from cli.demo.inspections import add_graded
from ml.kinds.base import InstrumentKind
from ml.simulation.spot_areas import uv_measurement
from workers.child import Child

CLIPS_A_STRING = 4
RECORDINGS_A_SWAB = 50


def build(site: Site, recordings: int) -> int:
    """A flight a month, with some strings swabbed after the last. Gives the setup's id."""
    rng, now = np.random.default_rng(0), clock.now()
    rows = (f"L,T{n // 3},{'ABC'[n % 3]}\n" for n in range(recordings // CLIPS_A_STRING))
    register = f"line,tower,string\n{''.join(rows)}".encode()
    with site.write() as db:
        file = read_register(register, preferences.site_zone(db), RegisterOptions())
        import_register(db, file, "simulated")
        typed = SetupIn(name="Camera", instrument=InstrumentKind.CAMERA, standard_distance_m=8)
        camera, strings = setups.save(db, typed), db.scalars(sa.select(String)).all()
        deposits = np.geomspace(0.02, 0.4, recordings // RECORDINGS_A_SWAB).tolist()
        swabbed, filmed = list(zip(strings, deposits, strict=False)), []
        for month in reversed(range(CLIPS_A_STRING)):
            at = now - timedelta(days=2 + 30 * month)
            for string, esdd_mg_cm2 in swabbed:
                humidity_pct = rng.uniform(80, 90)
                clip = uv_measurement(esdd_mg_cm2, humidity_pct, 10, seed=rng)
                filmed.append(add_graded(db, site.storage, string, camera, at, humidity_pct, clip))
        repeat(db, filmed, [string.id for string in strings[len(swabbed) :]])
        for string, esdd_mg_cm2 in swabbed:
            swabs.record(db, string.id, SwabIn(taken_at=now, esdd_mg_cm2=esdd_mg_cm2))
        changes.mark_all(db)
        return camera.id


def repeat(db: Session, filmed: list[Recording], string_ids: list[int]) -> None:
    """Give the other strings the same clips, since simulating takes longer than regrading."""

    def copy(row: Any, **changes: Any) -> Any:
        names = {column.key for column in row.__table__.columns} - {"id"}
        return type(row)(**{name: getattr(row, name) for name in names} | changes)

    def stored(rows: list[Any]) -> list[Any]:
        db.add_all(rows)
        db.flush()
        return rows

    verdicts, swabbed = assessments.current(db, filmed), len(filmed) // CLIPS_A_STRING
    pairs = [
        (old, id_) for n, id_ in enumerate(string_ids) for old in filmed[n % swabbed :: swabbed]
    ]
    copies = stored([copy(old, string_id=string_id) for old, string_id in pairs])
    both = [(old, new) for (old, _), new in zip(pairs, copies, strict=True)]
    measurements = stored([copy(old.measurement, recording_id=new.id) for old, new in both])
    results = stored([copy(verdicts[old.id], recording_id=new.id) for old, new in both])
    for new, measurement, assessment in zip(copies, measurements, results, strict=True):
        new.measurement_id, new.assessment_id = measurement.id, assessment.id


def _seconds(recordings: int) -> tuple[float, float]:
    """To train, with the loading of its libraries, and then to regrade."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(open_site(Path(folder))) as site,
        closing(Child(site.settings)) as child,
    ):
        setup_id = build(site, recordings)
        run_jobs(site, child)
        started = time.perf_counter()
        with site.write() as db:
            calibration_id = calibrations.start_training(db, setup_id, None).id
        run_jobs(site, child)
        trained = time.perf_counter()
        with site.write() as db:
            calibrations.promote(db, calibration_id)
        run_jobs(site, child)
        regraded = time.perf_counter()
        with site.read() as db:
            assert db.scalar(sa.select(sa.func.count(Assessment.calibration_id))) >= recordings
    return trained - started, regraded - trained


def rows(recordings: int = 10_000) -> list[Row]:
    works = (
        f"Calibrate on {recordings // RECORDINGS_A_SWAB} swabbed strings",
        f"Regrade {recordings:,} recordings, with their conditions",
    )
    return list(map(linear, works, _seconds(recordings), _seconds(recordings // 10)))
