"""Connections and transactions, alike on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime, timedelta
from threading import RLock
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import DeclarativeBase, Session

from app.core import turns
from app.core.settings import Settings

SYSTEM, OPERATOR = "Creepage", "the command line"
SQLITE_WAIT_S = 60
COMPILED_QUERIES = 2000
"""The usual 500 are fewer than the site has, and compiling one takes longer than running it."""
SERIALIZATION_FAILURE, DEADLOCK, DISK_FULL = "40001", "40P01", "53100"
SQLITE_MAPPED_BYTES = 2_000_000_000


class Database:
    def __init__(self, settings: Settings) -> None:
        url = sa.make_url(settings.database_url or f"sqlite:///{settings.data_dir}/creepage.db")
        self._turn: AbstractContextManager[object]
        if url.get_backend_name() == "sqlite":
            self.engine = _sqlite_engine(url)
            # SQLite's own wait for a lock polls, so writers in one process queue here instead.
            self._turn = RLock()
        else:
            self.engine = _postgres_engine(url)
            self._turn = nullcontext()
        self._writer = self.engine.execution_options(writing=True)

    @contextmanager
    def read(self) -> Iterator[Session]:
        """End a read before starting a write: on SQLite the write would wait for it."""
        with Session(self.engine, autoflush=False) as db:
            yield db

    @contextmanager
    def write(self, actor: str = SYSTEM) -> Iterator[Session]:
        """One transaction, committed if the block ends without an exception."""
        info = {"actor": actor, "before_commit": []}
        with self._turn, Session(self._writer, expire_on_commit=False, info=info) as db:
            yield db
            db.flush()
            for step in db.info["before_commit"]:
                step()
            db.commit()


def actor_of(db: Session) -> str:
    """Who is writing."""
    return str(db.info["actor"])


@contextmanager
def on_behalf_of(db: Session, actor: str) -> Iterator[None]:
    """For a job that finishes what a person began."""
    own, db.info["actor"] = db.info["actor"], actor
    try:
        yield
    finally:
        db.info["actor"] = own


def before_commit(db: Session, step: Callable[[], None]) -> None:
    db.info["before_commit"].append(step)


def lock(db: Session, name: str) -> None:
    """Make other transactions that take this name wait. Call it before reading what you change."""
    if db.get_bind().dialect.name == "postgresql":
        turns.lock(db.connection(), name)


def is_collision(error: sa.exc.OperationalError) -> bool:
    """PostgreSQL undid this transaction to let another finish, so a second try should succeed."""
    return getattr(error.orig, "sqlstate", None) in (SERIALIZATION_FAILURE, DEADLOCK)


def is_full(error: sa.exc.OperationalError) -> bool:
    """The database has no room on its disk."""
    on_sqlite = getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
    return on_sqlite or getattr(error.orig, "sqlstate", None) == DISK_FULL


def survey_tables(db: Session | sa.Connection) -> None:
    """Tell SQLite's planner how large the tables are, as autovacuum does for PostgreSQL.

    Without this it may read all of a setup's recordings once for each swab. It takes milliseconds.
    """
    connection = db.connection() if isinstance(db, Session) else db
    if connection.dialect.name == "sqlite":
        # Other connections read the new figures only if the schema has changed.
        for step in ("DROP TABLE IF EXISTS sqlite_stat1", "PRAGMA analysis_limit=2000", "ANALYZE"):
            connection.exec_driver_sql(step)


def days_later(
    db: Session, at: sa.SQLColumnExpression[datetime], days: int
) -> sa.ColumnElement[Any]:
    """To within a second, or an hour across a change of the clocks."""
    if db.get_bind().dialect.name == "postgresql":
        return at + sa.literal(timedelta(days=days), sa.Interval())
    return sa.func.datetime(at, f"{days} days")


def upsert(
    db: Session,
    table: type[DeclarativeBase],
    rows: Sequence[Mapping[str, Any]],
    changes: Callable[[Any], Mapping[str, Any]],
) -> None:
    """Insert rows. Where a primary key is taken, set `changes(the row that was sent)` instead."""
    dialect = postgresql if db.get_bind().dialect.name == "postgresql" else sqlite
    insert = dialect.insert(table)
    key = sa.inspect(table).primary_key
    if rows:
        merging = insert.on_conflict_do_update(index_elements=key, set_=changes(insert.excluded))
        db.connection().execute(merging, rows)


def _postgres_engine(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg"),
        pool_pre_ping=True,
        pool_size=10,
        query_cache_size=COMPILED_QUERIES,
        # Without these, a call to a machine that has vanished waits a quarter of an hour or more.
        connect_args={
            "connect_timeout": 10,
            "keepalives_idle": 10,
            "keepalives_interval": 5,
            "keepalives_count": 3,
            "tcp_user_timeout": 25_000,
        },
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, record: Any) -> None:
        # The defaults suit spinning disks and long reports: they scan whole tables for a page.
        connection.execute("SET random_page_cost = 1.1; SET jit = off")
        connection.commit()

    turns.enforce(engine)
    return engine


def _wal_is_safe(version: tuple[int, int, int]) -> bool:
    """Older builds can corrupt a write-ahead log when two connections checkpoint at once."""
    first_fixed = {(3, 44): 6, (3, 50): 7}
    return version >= (3, 51, 3) or version[2] >= first_fixed.get(version[:2], 1000)


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(
        url,
        connect_args={"timeout": SQLITE_WAIT_S},
        max_overflow=-1,
        hide_parameters=True,
        query_cache_size=COMPILED_QUERIES,
    )
    journal = "WAL" if _wal_is_safe(sqlite3.sqlite_version_info) else "TRUNCATE"

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, record: Any) -> None:
        connection.isolation_level = None  # `begin` below opens each transaction.
        connection.execute(f"PRAGMA journal_mode={journal}")
        connection.execute("PRAGMA synchronous=FULL")
        connection.execute("PRAGMA foreign_keys=ON")
        # A writer that spills its cache shuts readers out until it commits.
        connection.execute("PRAGMA cache_spill=OFF")
        # Reads then use the system's cache, not a small one that each write by another empties.
        connection.execute(f"PRAGMA mmap_size={SQLITE_MAPPED_BYTES}")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        # A read that later turns into a write fails at once if another writer got in between.
        writing = connection.get_execution_options().get("writing")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")

    return engine
