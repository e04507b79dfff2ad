"""Brings a database up to this version's tables."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.orm import Session

from app.core.database import Database, lock, survey_tables
from app.core.settings import bundled
from ml.errors import InputError


@contextmanager
def _explaining_outages() -> Iterator[None]:
    try:
        yield
    except sa.exc.DatabaseError as error:
        if type(error) not in (sa.exc.OperationalError, sa.exc.DatabaseError):
            raise  # Such as a broken constraint, which is a fault in a migration or a backup.
        raise InputError(
            f"Cannot open the database ({str(error.orig).splitlines()[0]}). "
            "Check that it is running, and check CREEPAGE_DATABASE_URL."
        ) from None


@contextmanager
def altering(database: Database) -> Iterator[sa.Connection]:
    """One transaction for changing tables, under a lock so that two servers can start at once."""
    with _explaining_outages(), database.engine.connect() as connection:
        connection.execution_options(writing=True)
        if connection.dialect.name == "sqlite":
            # Batch mode drops and remakes tables, which would take their child rows along.
            connection.connection.cursor().execute("PRAGMA foreign_keys=OFF")
        connection.detach()
        with connection.begin(), Session(connection) as db:
            lock(db, "migrations")
            yield connection


def upgrade(connection: sa.Connection, revision: str = "head") -> None:
    config = Config()
    config.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    config.attributes["connection"] = connection
    try:
        command.upgrade(config, revision)
    except CommandError as error:
        raise InputError(
            f"A newer Creepage wrote this data ({error}). Upgrade to open it."
        ) from None


def migrate(database: Database) -> None:
    with altering(database) as connection:
        upgrade(connection)
        survey_tables(connection)
