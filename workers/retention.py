"""The job that drops old originals."""

from datetime import timedelta

from app.core.storage import Storage
from app.operations import retention
from ml.reading.contents import Progress
from workers.work import Kinds, SubprocessJob


def _delete(keys: list[str], storage: Storage, progress: Progress) -> None:
    for done, key in enumerate(keys):
        progress(done / len(keys))
        storage.delete(key)


# Rows are marked before their files go, so a crash can leave an orphan but never a missing file.
KINDS: Kinds = {
    "drop_old_originals": SubprocessJob(
        load=lambda db, job: retention.drop_old_originals(db) or None,
        compute=_delete,
        save=lambda db, job, keys, result: None,
        every=timedelta(hours=6),
    ),
}
