"""Past inspections, graded on the spot so that the demo starts quickly."""

import hashlib
import io
from datetime import datetime

from sqlalchemy.orm import Session

from app.assessments import service as assessments
from app.assessments import stored_models
from app.assets.models import String
from app.calibration import service as calibrations
from app.core.database import SYSTEM
from app.core.storage import Checksummed, Storage, put_bytes
from app.recordings import measurements
from app.recordings.models import HumiditySource, Measurement, Recording, Setup
from app.recordings.schemas import Details
from app.recordings.service import create, original_key, original_of
from ml.measurements import series as measurement
from ml.measurements.csv_form import write_csv


def add_graded(
    db: Session,
    storage: Storage,
    string: String,
    setup: Setup,
    at: datetime,
    humidity_pct: float,
    rows: measurement.Measurement,
) -> Recording:
    """Its original is the measurement as a CSV file, so it can be corrected like any other."""
    write_csv(rows, file := io.BytesIO())
    sha256 = hashlib.sha256(file.getvalue()).hexdigest()
    put_bytes(storage, original_key(sha256), file.getvalue())
    details = Details(
        setup=setup.name,
        captured_at=at,
        humidity_pct=humidity_pct,
        humidity_source=HumiditySource.TOWER,
        energised=True,
        distance_m=setup.standard_distance_m,
        undersides_seen=True,
    )
    original = original_of(db, Checksummed(sha256, file.tell()))
    filename = f"simulated-{string.tower.name}-{string.name}-{at:%Y%m%d}.csv"
    recording = create(db, original, filename, details, string)
    recording.created_at, recording.created_by = at, SYSTEM
    recording.measurement = Measurement(
        recording_id=recording.id,
        kind=rows.kind,
        storage_key=measurements.store(storage, rows),
        options={},
        read_as={"format": "csv"},
        duration_s=measurement.duration_s(rows),
    )
    db.flush()
    model = calibrations.in_use(db, setup.id).get(rows.kind)
    verdict = stored_models.assess(storage, rows, assessments.capture_of(db, recording), model)
    assessments.add(db, recording, verdict, SYSTEM, None, model)
    return recording
