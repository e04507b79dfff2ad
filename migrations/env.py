"""Alembic's entry point. `app.core.migrating.migrate` supplies the connection and transaction."""

from typing import Any, Literal

from alembic import context
from alembic.autogenerate.api import AutogenContext

from app.core.database import Database
from app.core.orm import UtcDateTime
from app.core.settings import Settings
from app.tables import metadata


def _plain_types(kind: str, item: Any, autogen: AutogenContext) -> str | Literal[False]:
    """Migrations never import the application, whose types may change."""
    return "sa.DateTime(timezone=True)" if isinstance(item, UtcDateTime) else False


def _run(connection: Any) -> None:
    context.configure(
        connection, target_metadata=metadata, render_as_batch=True, render_item=_plain_types
    )
    context.run_migrations()


if supplied := context.config.attributes.get("connection"):
    _run(supplied)
else:  # The `alembic` command, for writing a new migration.
    with Database(Settings()).engine.begin() as opened:
        _run(opened)
