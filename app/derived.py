"""The one step that rebuilds what is derived from evidence, just before each commit."""

from sqlalchemy.orm import Session

from app.conditions import service as conditions
from app.core.changes import Changes


def rebuild(db: Session, changes: Changes) -> None:
    if changes.everything:
        conditions.refresh_all(db)
    else:
        conditions.refresh(db, changes.string_ids)
