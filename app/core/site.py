"""One installation: its database and files, and the way to wake its workers."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from sqlalchemy.orm import Session

from app.core import changes
from app.core.changes import Changes
from app.core.database import SYSTEM, Database
from app.core.jobs import Job, enqueued
from app.core.object_storage import ObjectStorage
from app.core.settings import Settings
from app.core.storage import FolderStorage, Storage
from ml.errors import InputError

log = logging.getLogger(__name__)

Notifier = Callable[[Sequence[Job]], None]
"""Must neither block nor raise: a wake-up that is lost only delays a job until the next sweep."""


def open_storage(settings: Settings) -> Storage:
    if settings.storage_url is None:
        return FolderStorage(settings.data_dir.resolve() / "files")
    url = urlsplit(settings.storage_url)
    if url.scheme == "file":
        return FolderStorage(Path(url2pathname(url.path)))
    if url.scheme == "s3":
        return ObjectStorage(settings.storage_url, settings.data_dir / "scratch")
    raise InputError(
        "CREEPAGE_STORAGE_URL must be like file:///srv/creepage or s3://bucket/folder."
    )


class Site:
    def __init__(self, settings: Settings, rebuild: Callable[[Session, Changes], None]) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self._rebuild = rebuild
        self.database = Database(settings)
        self.storage = open_storage(settings)
        self.notify: Notifier | None = None

    def read(self) -> AbstractContextManager[Session]:
        return self.database.read()

    @contextmanager
    def write(self, actor: str = SYSTEM) -> Iterator[Session]:
        with self.database.write(actor) as db:
            yield db
            while changed := changes.take(db):
                self._rebuild(db, changed)
        if self.notify and (jobs := enqueued(db)):
            log.info("Queued jobs", extra={"job_ids": [job.id for job in jobs]})
            self.notify(jobs)

    def close(self) -> None:
        self.database.engine.dispose()
