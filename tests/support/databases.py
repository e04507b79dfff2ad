"""Databases built by the migrations, once a session.

Most tests share one database of each kind, which is put back as it was before each. Making a new
one, and compiling every query again for it, took longer than the usual test.
"""

import shutil
from uuid import uuid4

import psycopg
import pytest
import sqlalchemy as sa

from app.core.database import Database
from app.core.settings import Settings
from cli.wiring import open_site


def _sql(server, statement):
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(statement)


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    open_site(Settings(data_dir=folder, database_url=None)).close()
    return folder / "creepage.db"


@pytest.fixture(scope="session")
def postgres_template(postgres_server, tmp_path_factory):
    _sql(postgres_server, "CREATE DATABASE migrated")
    url = f"{postgres_server}/migrated"
    open_site(Settings(data_dir=tmp_path_factory.mktemp("template"), database_url=url)).close()
    return postgres_server


def _database(server, template):
    name = f"site_{uuid4().hex}"
    _sql(server, f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY file_copy")
    yield f"{server}/{name}"
    _sql(server, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def sqlite_url(sqlite_template, tmp_path):
    return f"sqlite:///{shutil.copy(sqlite_template, tmp_path)}"


@pytest.fixture
def postgres_url(postgres_template):
    yield from _database(postgres_template, "migrated")


@pytest.fixture
def blank_postgres_url(postgres_server):
    yield from _database(postgres_server, "template1")


class SharedSqlite:
    def __init__(self, template):
        self.template, self.path = template, template.with_name("shared.db")
        self.url = f"sqlite:///{self.path}"
        self.database = Database(Settings(database_url=self.url))

        @sa.event.listens_for(self.database.engine, "connect")
        def never_wait_for_the_disk(connection, record):
            connection.execute("PRAGMA synchronous=OFF")

    def reset(self):
        self.database.engine.dispose()
        for path in self.path.parent.glob("shared.db*"):
            path.unlink()
        shutil.copy(self.template, self.path)


class SharedPostgres:
    """A test that changes the tables must do so by a migration, or this will not notice."""

    _USED = """SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r'
        AND relnamespace = 'public'::regnamespace AND pg_relation_size(oid) > 0"""
    _SEQUENCES = """SELECT format('SELECT setval(%L, %s, %L)', sequencename,
        coalesce(last_value, start_value), last_value IS NOT NULL) FROM pg_sequences"""

    def __init__(self, server):
        self.server, self.url = server, f"{server}/shared"
        self.database = Database(Settings(database_url=self.url))
        self._create()

    def _create(self):
        _sql(self.server, "CREATE DATABASE shared TEMPLATE migrated")
        self.connection = psycopg.connect(self.url, autocommit=True)
        self.connection.execute("SET session_replication_role = replica")  # No foreign keys.
        self.revision, self.refill = self._revision(), self._column(self._SEQUENCES)
        for table in self._column(self._USED):
            self.connection.execute(f"CREATE TEMP TABLE first_{table} AS TABLE {table}")
            self.refill.append(f"INSERT INTO {table} TABLE first_{table}")

    def _column(self, query):
        return [value for (value,) in self.connection.execute(query)]

    def _revision(self):
        return self._column("TABLE alembic_version")

    def reset(self):
        if self._revision() != self.revision:
            self.close()
            _sql(self.server, "DROP DATABASE shared WITH (FORCE)")
            self._create()
        used = self._column(self._USED)
        self.connection.execute(";".join(f"DELETE FROM {table}" for table in used))
        self.connection.execute(f"VACUUM {','.join(used)}")  # New rows then lie as in a new table.
        self.connection.execute(";".join(self.refill))

    def close(self):
        self.connection.close()
        self.database.engine.dispose()


@pytest.fixture(scope="session")
def shared_sqlite(sqlite_template):
    yield (shared := SharedSqlite(sqlite_template))
    shared.database.engine.dispose()


@pytest.fixture(scope="session")
def shared_postgres(postgres_template):
    yield (shared := SharedPostgres(postgres_template))
    shared.close()
