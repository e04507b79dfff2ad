"""Making a lost or damaged measurement again from its original."""

from sqlalchemy.orm import Session

from app.core.jobs import Job
from app.core.orm import fetch
from app.core.storage import MissingFileError, Storage
from app.recordings import measurements, repairs
from app.recordings import service as recordings
from app.recordings.models import Recording
from app.recordings.repairs import MeasurementSource
from ml.measurements.series import Measurement
from ml.reading import files
from ml.reading.contents import Progress
from workers.work import Kinds, SubprocessJob


def load_or_rebuild(source: MeasurementSource, storage: Storage, progress: Progress) -> Measurement:
    try:
        return measurements.load(storage, source.key)
    except MissingFileError:
        return measurements.load(storage, rebuild(source, storage, progress))


def rebuild(source: MeasurementSource, storage: Storage, progress: Progress) -> str:
    """Gives its key, which is the old one unless this version measures differently."""
    with storage.local_copy(source.original_key) as path:
        measured = files.measure(path, source.options, progress)
    return measurements.store(storage, measured.measurement)


def _load(db: Session, job: Job) -> MeasurementSource | None:
    recording = db.get(Recording, job.payload["recording_id"])
    return repairs.source_of(recording) if recording and recording.measurement else None


def _save(db: Session, job: Job, source: MeasurementSource, key: str) -> None:
    if key != source.key:
        recording = fetch(db, Recording, job.payload["recording_id"], lock=True)
        recordings.queue(db, recording, "Its stored measurement was lost, and was made again.")


KINDS: Kinds = {repairs.JOB: SubprocessJob(_load, rebuild, _save)}
