"""Whether this process can do its work."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from uuid import uuid4

import sqlalchemy as sa

from app.core.site import Site
from app.core.storage import Storage, get_bytes, put_bytes
from ml.errors import InputError

ANSWER_WITHIN_S = 10.0


def check_storage(storage: Storage) -> None:
    key = f"probes/{uuid4().hex}"
    try:
        put_bytes(storage, key, b"probe")
        get_bytes(storage, key)
        storage.delete(key)
    except (OSError, InputError) as error:
        raise InputError(
            f"Cannot store files ({error}). Check the disk's free space and permissions, or "
            "CREEPAGE_STORAGE_URL, its bucket and the AWS_* variables."
        ) from None


def _database_answers(site: Site) -> bool:
    try:
        with site.read() as db:
            db.execute(sa.text("SELECT version_num FROM alembic_version"))
    except sa.exc.SQLAlchemyError:
        return False
    return True


def _storage_answers(site: Site) -> bool:
    try:
        check_storage(site.storage)
    except InputError:
        return False
    return True


class SharedProbe:
    """However many ask, one thread does the waiting, so that a silent server holds up no page."""

    def __init__(self, answers: Callable[[Site], bool]) -> None:
        self._answers, self._thread = answers, ThreadPoolExecutor(1)
        self._latest: Future[bool] | None = None

    async def passes(self, site: Site) -> bool:
        if self._latest is None or self._latest.done():
            self._latest = self._thread.submit(self._answers, site)
        done, _ = await asyncio.wait([asyncio.wrap_future(self._latest)], timeout=ANSWER_WITHIN_S)
        return any(each.result() for each in done)


_PROBES = {"database": SharedProbe(_database_answers), "storage": SharedProbe(_storage_answers)}


async def failing_parts(site: Site) -> list[str]:
    """The broker is not among them: uploads are safe without it, and their jobs wait."""
    passed = await asyncio.gather(*(probe.passes(site) for probe in _PROBES.values()))
    return [part for part, ok in zip(_PROBES, passed, strict=True) if not ok]
