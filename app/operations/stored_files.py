"""Which stored files the database refers to."""

from collections.abc import Iterator

import sqlalchemy as sa

KEY_COLUMN = "storage_key"
"""A column whose name ends like this holds a file's key, or that of a folder of files."""


def referenced_keys(connection: sa.Connection, tables: sa.MetaData) -> Iterator[tuple[str, str]]:
    """Each key, with the table that holds it."""
    for table in tables.tables.values():
        for column in table.columns:
            if column.name.endswith(KEY_COLUMN):
                keys = sa.select(column).where(column.is_not(None)).distinct()
                if "dropped_at" in table.columns:
                    keys = keys.where(table.columns.dropped_at.is_(None))
                yield from ((key, table.name) for key in connection.scalars(keys))


def with_folders(key: str) -> list[str]:
    """The key, and those of the folders that it lies in."""
    steps = key.split("/")
    return ["/".join(steps[:depth]) for depth in range(len(steps), 0, -1)]
