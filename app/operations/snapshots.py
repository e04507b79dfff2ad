"""Every table as rows of JSON, in a form that either database can load."""

import base64
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time
from itertools import islice
from typing import Any

import sqlalchemy as sa

from app.core.site import Site
from app.core.storage import scratch

BATCH_ROWS = 2000
VERSION_TABLE = "alembic_version"


@contextmanager
def snapshot(site: Site) -> Iterator[sa.Connection]:
    """The database at one instant, without holding writers up while it is read."""
    engine = site.database.engine
    if engine.dialect.name == "postgresql":
        with engine.connect() as connection:
            yield connection.execution_options(isolation_level="REPEATABLE READ")
        return
    with scratch(site.storage) as path:
        live = engine.raw_connection()
        try:
            live.cursor().execute("VACUUM INTO ?", [str(path)])
        finally:
            live.close()
        copy = sa.create_engine(sa.URL.create("sqlite", database=str(path)), poolclass=sa.NullPool)
        with copy.connect() as connection:
            yield connection


def reflect(connection: sa.Connection) -> sa.MetaData:
    """The tables as the database has them, which may be older than this version's models."""
    tables = sa.MetaData()
    tables.reflect(connection)
    for table in tables.tables.values():
        for column in table.columns:
            if isinstance(column.type, sa.JSON):
                column.type = sa.JSON(none_as_null=True)
    return tables


def _as_text(value: object) -> str:
    if isinstance(value, datetime):  # SQLite keeps UTC with no offset.
        return (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)).isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    assert isinstance(value, bytes)
    return base64.b64encode(value).decode()


_FROM_TEXT: dict[type, Callable[[str], object]] = {
    sa.DateTime: datetime.fromisoformat,
    sa.Date: date.fromisoformat,
    sa.Time: time.fromisoformat,
    sa.LargeBinary: base64.b64decode,
}


def dump(connection: sa.Connection, table: sa.Table) -> Iterator[bytes]:
    """A line of column names, then a line for each row."""
    encode = json.JSONEncoder(default=_as_text, separators=(",", ":")).encode
    yield f"{encode(table.columns.keys())}\n".encode()
    rows = connection.execute(sa.select(table).execution_options(yield_per=BATCH_ROWS))
    for batch in rows.partitions():
        yield "".join(f"{encode(tuple(row))}\n" for row in batch).encode()


def load(connection: sa.Connection, table: sa.Table, lines: Iterable[bytes]) -> int:
    rows: Iterator[Any] = map(json.loads, lines)
    names, loaded = next(rows), 0
    connection.execute(sa.delete(table))  # A migration may have given it a first row.
    parsers = [
        (name, parse)
        for name in names
        for kind, parse in _FROM_TEXT.items()
        if isinstance(table.columns[name].type, kind)
    ]
    while batch := [dict(zip(names, row, strict=True)) for row in islice(rows, BATCH_ROWS)]:
        for row in batch:
            row.update({name: parse(row[name]) for name, parse in parsers if row[name] is not None})
        connection.execute(sa.insert(table), batch)
        loaded += len(batch)
    return loaded


@contextmanager
def loading(connection: sa.Connection, tables: sa.MetaData) -> Iterator[None]:
    """Lets tables be loaded in any order; references are checked at the end."""
    if connection.dialect.name == "sqlite":
        yield
        if broken := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise ValueError(f"a row of {broken[0]} names no {broken[2]}")
        return
    references = [key for table in tables.tables.values() for key in table.foreign_key_constraints]
    for key in references:
        connection.execute(sa.schema.DropConstraint(key))
    yield
    for key in references:
        connection.execute(sa.schema.AddConstraint(key))
    for table in tables.tables.values():
        if (column := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
            connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))
