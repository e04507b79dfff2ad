"""Lists that page by the last row seen, so that any page costs the same and skips nothing."""

import base64
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Generic, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel, Field, TypeAdapter
from pydantic_core import to_json
from sqlalchemy.orm import Mapper, QueryableAttribute, Session

from app.core.errors import FieldError
from app.core.fields import Day, Input, Moment, Notes
from app.core.orm import UtcDateTime

T = TypeVar("T")
U = TypeVar("U")
SortColumn = QueryableAttribute[Any] | sa.ColumnElement[Any]

_CURSOR_VALUES: dict[type, TypeAdapter[Any]] = {
    int: TypeAdapter(int),
    float: TypeAdapter(float),
    str: TypeAdapter(Notes),
    date: TypeAdapter(Day),
    datetime: TypeAdapter(Moment),
}


class Paging(Input):
    limit: int = Field(default=100, ge=1, le=10_000)
    cursor: str | None = Field(default=None, description="`next` from the page before.")


class Listing(BaseModel, Generic[T]):
    items: list[T]
    next: str | None


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    next: str | None

    def listing(self, shape: Callable[[T], U]) -> Listing[U]:
        return Listing(items=[shape(item) for item in self.items], next=self.next)


def page_of(
    db: Session,
    query: sa.Select[T],
    order: Sequence[SortColumn],
    paging: Paging,
    *,
    descending: bool = False,
) -> Page[T]:
    """The columns of `order` hold no nulls, and together tell any two rows apart."""
    if paging.cursor:
        last = _decode(paging.cursor, order)
        seen, row = sa.tuple_(*last), sa.tuple_(*order)
        query = query.where(row < seen if descending else row > seen)
        # Implied by that, but an index can serve it even when the columns are of several tables.
        query = query.where(order[0] <= last[0] if descending else order[0] >= last[0])
    query = query.order_by(*(c.desc() if descending else c for c in order)).limit(paging.limit + 1)
    table = sa.inspect(query.column_descriptions[0]["entity"])
    is_joined = any(each.lazy == "joined" for each in table.relationships)
    if is_joined:
        # Picked before the eager joins, or a database may join a whole table for one page.
        query = query.with_only_columns(*table.primary_key, maintain_column_froms=True)
    rows = db.execute(query.add_columns(*order)).all()
    shown, cursor = rows[: paging.limit], None
    if len(rows) > paging.limit:
        cursor = base64.urlsafe_b64encode(to_json(shown[-1][-len(order) :])).decode().rstrip("=")
    firsts = [row[: -len(order)] for row in shown]
    return Page(_loaded(db, table, firsts) if is_joined else [row[0] for row in firsts], cursor)


def _loaded(db: Session, table: Mapper[T], keys: Sequence[Sequence[Any]]) -> list[T]:
    """In the order of these primary keys, without any that has been deleted meanwhile."""
    if not keys:
        return []
    among = (column.in_({key[at] for key in keys}) for at, column in enumerate(table.primary_key))
    rows = db.execute(sa.select(table, *table.primary_key).where(*among))
    found = {row[1:]: row[0] for row in rows}
    return [found[key] for key in keys if key in found]


def _decode(cursor: str, order: Sequence[SortColumn]) -> list[sa.ColumnElement[Any]]:
    try:
        values = json.loads(base64.urlsafe_b64decode(cursor + "=="))
        return [_bound(*pair) for pair in zip(values, order, strict=True)]
    except (ValueError, TypeError):
        raise FieldError("cursor", "Pass `next` from the page before, unchanged.") from None


def _bound(value: object, column: SortColumn) -> sa.ColumnElement[Any]:
    kind = datetime if isinstance(column.type, UtcDateTime) else column.type.python_type
    checked = _CURSOR_VALUES[kind].validate_python(value)
    if kind is int and abs(checked) >= 2**63:
        raise ValueError(checked)
    return sa.literal(checked, sa.BigInteger() if kind is int else column.type)
