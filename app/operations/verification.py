"""Checks that the database and the stored files agree, and that no file has changed."""

from dataclasses import dataclass, field
from datetime import timedelta

import sqlalchemy as sa

from app.core import clock
from app.core.orm import Base
from app.core.site import Site
from app.core.storage import DamagedFileError, MissingFileError, Storage
from app.operations.stored_files import referenced_keys, with_folders

# A file is stored before the row that names it, so a young one may be an upload in progress.
ORPHAN_AGE = timedelta(hours=1)


@dataclass
class Findings:
    files: int = 0
    size_bytes: int = 0
    missing: list[str] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)
    database: list[str] = field(default_factory=list)
    orphans: list[str] = field(default_factory=list)
    """Files that no row names. They take up room, but nothing is lost."""

    @property
    def ok(self) -> bool:
        return not (self.missing or self.damaged or self.database)


def _referenced(site: Site) -> dict[str, str]:
    with site.read() as db:
        return dict(referenced_keys(db.connection(), Base.metadata))


def verify(site: Site) -> Findings:
    """Safe while the site is serving."""
    findings, started = Findings(database=_database_faults(site)), clock.now()
    referenced, found = _referenced(site), set()
    for file in site.storage.files():
        findings.files += 1
        findings.size_bytes += file.size_bytes
        found.update(owners := [key for key in with_folders(file.key) if key in referenced])
        if not owners and file.modified_at < started - ORPHAN_AGE:
            findings.orphans.append(file.key)
        if owners and _is_damaged(site.storage, file.key):
            findings.damaged.append(file.key)
    # Asked again, since rows and their files may have gone while the files were being read.
    gone = sorted((referenced.keys() - found) & _referenced(site).keys())
    findings.missing = [f"{key} (of {referenced[key]})" for key in gone]
    return findings


def _is_damaged(storage: Storage, key: str) -> bool:
    try:
        storage.check(key)
    except MissingFileError as error:  # One that is not damaged was deleted since it was listed.
        return isinstance(error, DamagedFileError)
    return False


def _database_faults(site: Site) -> list[str]:
    """PostgreSQL never stores a broken reference; a SQLite file can be edited or damaged."""
    if site.database.engine.dialect.name != "sqlite":
        return []
    with site.read() as db:
        faults = [text for text in db.scalars(sa.text("PRAGMA quick_check")) if text != "ok"]
        broken = db.execute(sa.text("PRAGMA foreign_key_check"))
        return faults + [
            f"Row {row} of {table} names no {parent}" for table, row, parent, _ in broken
        ]
