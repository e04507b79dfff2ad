"""A whole site in one ZIP file: `backup.json`, `tables/NAME.jsonl` and `files/KEY`."""

import json
import os
import re
import shutil
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import sqlalchemy as sa

from app.core import clock, migrating
from app.core.site import Site
from app.core.storage import CHUNK_BYTES, MissingFileError, Storage, scratch
from app.operations import snapshots
from app.operations.stored_files import referenced_keys, with_folders
from ml.errors import InputError

FORMAT_VERSION = 1
INDEX = "backup.json"
SIGNS_OF_USE = ("users", "lines", "originals")
_KEY = re.compile(r"[\w-][\w.-]*(/[\w-][\w.-]*)*", re.ASCII)


@dataclass(frozen=True)
class Summary:
    rows: int
    files: int
    missing: list[str]
    """Keys that the database names, but that storage did not hold."""


def back_up(site: Site, path: Path) -> Summary:
    """Safe while the site is serving. `path` appears only once it is complete."""
    partial = path.with_name(f"{path.name}.partial")
    partial.touch(mode=0o600)  # It holds password hashes and signing secrets.
    try:
        with ZipFile(partial, "w") as archive:
            summary = _write(site, archive)
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return summary


def _write(site: Site, archive: ZipFile) -> Summary:
    # Files go first, which may take hours. Then only those that came meanwhile are left to copy,
    # straight after the snapshot and so before a job can have removed any that it names.
    copied: set[str] = set()
    _copy_files(site.storage, archive, copied)
    with snapshots.snapshot(site) as connection:
        tables = snapshots.reflect(connection)
        _copy_files(site.storage, archive, copied)
        missing = _missing(connection, tables, copied)
        version_table = tables.tables[snapshots.VERSION_TABLE]
        revision = connection.scalar(sa.select(version_table))
        rows = {}
        for name, table in tables.tables.items():
            if table is not version_table:
                _add(
                    archive, f"tables/{name}.jsonl", snapshots.dump(connection, table), ZIP_DEFLATED
                )
                rows[name] = connection.execute(
                    sa.select(sa.func.count()).select_from(table)
                ).scalar_one()
    index = {"format_version": FORMAT_VERSION, "revision": revision, "rows": rows}
    archive.writestr(INDEX, json.dumps(index | {"made_at": clock.now().isoformat()}, indent=2))
    return Summary(sum(rows.values()), len(copied), missing)


def _missing(connection: sa.Connection, tables: sa.MetaData, keys: Iterable[str]) -> list[str]:
    held = {owner for key in keys for owner in with_folders(key)}
    return sorted({key for key, _ in referenced_keys(connection, tables)} - held)


def _copy_files(storage: Storage, archive: ZipFile, copied: set[str]) -> None:
    for file in storage.files():
        if file.key not in copied:
            with suppress(MissingFileError):  # Deleted since it was listed.
                chunks = storage.chunks(file.key)
                _add(archive, f"files/{file.key}", chain([next(chunks, b"")], chunks), ZIP_STORED)
                copied.add(file.key)


def _add(archive: ZipFile, name: str, chunks: Iterable[bytes], compression: int) -> None:
    entry = ZipInfo(name, clock.now().timetuple()[:6])
    entry.compress_type = compression
    with archive.open(entry, "w", force_zip64=True) as member:
        for chunk in chunks:
            member.write(chunk)


def restore(site: Site, path: Path) -> Summary:
    """Into an unused site on either database. If anything fails, the database is as it was."""
    try:
        with ZipFile(path) as archive, migrating.altering(site.database) as connection:
            return _read(site, archive, connection)
    except (BadZipFile, zlib.error, EOFError, KeyError, ValueError, sa.exc.IntegrityError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"This is not a whole Creepage backup ({cause}). Use another copy."
        ) from None


def _read(site: Site, archive: ZipFile, connection: sa.Connection) -> Summary:
    index = json.loads(archive.read(INDEX))
    if index["format_version"] > FORMAT_VERSION:
        raise InputError("A newer Creepage wrote this backup. Upgrade to restore it.")
    _clear_unused(connection)
    migrating.upgrade(connection, index["revision"])
    tables = snapshots.reflect(connection)
    with snapshots.loading(connection, tables):
        for name, rows in index["rows"].items():
            with archive.open(f"tables/{name}.jsonl") as lines:
                if snapshots.load(connection, tables.tables[name], lines) != rows:
                    raise ValueError(f"rows of {name} are missing")
    keys = [name.removeprefix("files/") for name in archive.namelist() if name.startswith("files/")]
    for key in keys:
        if not _KEY.fullmatch(key):
            raise ValueError(f"{key!r} is not a storage key")
        with scratch(site.storage) as path:
            with archive.open(f"files/{key}") as member, path.open("wb") as file:
                shutil.copyfileobj(member, file, CHUNK_BYTES)
            site.storage.put_file(key, path)
    missing = _missing(connection, tables, keys)
    migrating.upgrade(connection)
    return Summary(sum(index["rows"].values()), len(keys), missing)


def _clear_unused(connection: sa.Connection) -> None:
    """A site that has only been started holds nothing worth keeping."""
    tables = snapshots.reflect(connection).tables
    used = [name for name in SIGNS_OF_USE if name in tables]
    is_foreign = tables and len(used) < len(SIGNS_OF_USE)
    if is_foreign or any(connection.scalar(sa.select(tables[name].c.id).limit(1)) for name in used):
        raise InputError(
            "This database is in use, and a restore would replace it. Point CREEPAGE_DATA_DIR or "
            "CREEPAGE_DATABASE_URL at a new one."
        )
    cascade = " CASCADE" if connection.dialect.name == "postgresql" else ""
    for table in tables.values():
        name = connection.dialect.identifier_preparer.format_table(table)
        connection.exec_driver_sql(f"DROP TABLE {name}{cascade}")
