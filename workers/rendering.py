"""The jobs that make what a recording's page shows of its original."""

import json
from dataclasses import asdict, dataclass, replace

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core.jobs import Job
from app.core.orm import fetch
from app.core.storage import Storage, put_bytes, scratch
from app.recordings.models import Original
from app.recordings.renderings import service as renderings
from app.recordings.renderings.models import Rendering
from app.recordings.renderings.service import EXCERPT_FILE
from ml.leakage.excerpts import read_excerpt
from ml.reading.contents import Progress
from ml.reading.options import Overlay, ReadingOptions
from workers.work import Kinds, SubprocessJob


@dataclass(frozen=True)
class RenderingTask:
    original_key: str
    options: ReadingOptions
    folder: str


def _load(db: Session, job: Job) -> RenderingTask | None:
    if (rendering := db.scalar(sa.select(Rendering).filter_by(job_id=job.id))) is None:
        return None
    original_key = fetch(db, Original, rendering.original_id).storage_key
    folder = f"renderings/{rendering.name}-{job.created_at:%Y%m%d%H%M%S}"
    usual = rendering.options.get("usual_overlay")
    options = replace(
        ReadingOptions.parse(rendering.options), usual_overlay=usual and Overlay(usual)
    )
    return RenderingTask(original_key, options, folder)


def make_preview(task: RenderingTask, storage: Storage, progress: Progress) -> None:
    from ml.uv.preview import render_preview

    with storage.local_copy(task.original_key) as path, scratch(storage) as folder:
        render_preview(path, task.options, folder, progress)
        for file in sorted(folder.iterdir()):
            storage.put_file(f"{task.folder}/{file.name}", file)


def make_excerpt(task: RenderingTask, storage: Storage, progress: Progress) -> None:
    with storage.local_copy(task.original_key) as path:
        excerpt = read_excerpt(path, task.options, progress)
    put_bytes(storage, f"{task.folder}/{EXCERPT_FILE}", json.dumps(asdict(excerpt)).encode())


def _save(db: Session, job: Job, task: RenderingTask, result: None) -> None:
    db.execute(sa.update(Rendering).filter_by(job_id=job.id).values(storage_key=task.folder))


KINDS: Kinds = {
    renderings.PREVIEW_JOB: SubprocessJob(_load, make_preview, _save),
    renderings.EXCERPT_JOB: SubprocessJob(_load, make_excerpt, _save),
}
