"""Whether this process can do its work."""

from uuid import uuid4

import sqlalchemy as sa

from app.core.site import Site
from app.core.storage import Storage, get_bytes, put_bytes
from ml.errors import InputError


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


def failing_parts(site: Site) -> list[str]:
    """The broker is not among them: uploads are safe without it, and their jobs wait."""
    failing = []
    try:
        with site.read() as db:
            db.execute(sa.text("SELECT version_num FROM alembic_version"))
    except sa.exc.SQLAlchemyError:
        failing.append("database")
    try:
        check_storage(site.storage)
    except InputError:
        failing.append("storage")
    return failing
