"""Brings a database up to this version's tables."""

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from app.core.database import Database, lock
from app.core.settings import bundled
from ml.errors import InputError


def migrate(database: Database, revision: str = "head") -> None:
    """In one transaction, under a lock, so that two servers can start at once."""
    config = Config()
    config.set_main_option("script_location", str(bundled("migrations")).replace("%", "%%"))
    try:
        connection = database.engine.connect().execution_options(writing=True)
    except OperationalError as error:
        raise InputError(
            f"Cannot open the database ({str(error.orig).splitlines()[0]}). "
            "Check that it is running, and check CREEPAGE_DATABASE_URL."
        ) from None
    with connection:
        if connection.dialect.name == "sqlite":
            # Batch mode drops and remakes tables, which would take their child rows along.
            connection.connection.cursor().execute("PRAGMA foreign_keys=OFF")
        connection.detach()
        config.attributes["connection"] = connection
        with connection.begin(), Session(connection) as db:
            lock(db, "migrations")
            try:
                command.upgrade(config, revision)
            except CommandError as error:
                raise InputError(
                    f"A newer Creepage wrote this database ({error}). Upgrade to open it."
                ) from None
