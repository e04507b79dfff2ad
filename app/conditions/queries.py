"""Strings with their conditions, for lists."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import sqlalchemy as sa
from sqlalchemy.orm import Session, contains_eager

from app.assets.models import RETIRED, Line, String, Tower
from app.assets.names import name_key
from app.conditions.models import Condition
from app.conditions.schemas import StringQuery
from app.core.orm import fetch
from app.core.paging import Page, SortColumn, page_of

FLAGS = ("trusted", "inferred", "conflict", "postponed")
ORDERS: dict[str, list[SortColumn]] = {
    "register": [Line.name_key, Tower.name_key, String.name_key],
    "worst": [Condition.rank, Condition.string_id],
    "due": [Condition.due_on, Condition.rank, Condition.string_id],
}


def with_strings() -> sa.Select[Condition]:
    """Joined so that it can be filtered by string, tower and line."""
    joined = sa.select(Condition).join(Condition.string).join(String.tower).join(Tower.line)
    eager = contains_eager(Condition.string).contains_eager(String.tower).contains_eager(Tower.line)
    return joined.options(eager)


def named_by(words: str, *keys: SortColumn) -> sa.ColumnElement[bool]:
    """Each word is part of one of these names. T12 also finds T012."""

    def matches(word: str) -> sa.ColumnElement[bool]:
        counted, _, folded = name_key(word).partition("\t")
        return sa.or_(
            *(key.contains(counted, autoescape=True) for key in keys),
            # Part of a number is not a match: T1 is not T12.
            *(key.contains(folded, autoescape=True) for key in keys if not folded[-1].isdigit()),
        )

    return sa.and_(*map(matches, words.split()))


def matching(query: StringQuery) -> sa.Select[Condition]:
    found = with_strings().where(String.retired_at.is_(None))
    if query.line:
        found = found.where(Line.name_key == name_key(query.line))
    if query.tower:
        found = found.where(Tower.name_key == name_key(query.tower))
    if query.external_ref:
        found = found.where(String.external_ref == query.external_ref)
    if query.search:
        named = named_by(query.search, Line.name_key, Tower.name_key, String.name_key)
        if query.order != "register":  # Names are read far faster in their own order.
            ids = sa.select(String.id).join(String.tower).join(Tower.line).where(named)
            named = Condition.string_id.in_(ids.correlate(None))
        found = found.where(named)
    return found.where(*_on_condition(query))


def _on_condition(query: StringQuery) -> Iterator[sa.ColumnElement[bool]]:
    for name in ("grade", "status", "needs_inspection", *FLAGS):
        if (wanted := getattr(query, name)) is not None:
            yield getattr(Condition, name) == wanted
    if query.has_grade is not None:
        yield Condition.grade.is_not(None) if query.has_grade else Condition.grade.is_(None)
    if query.due_by:
        yield Condition.due_on <= query.due_by
    if query.order == "due":
        yield Condition.due_on.is_not(None)


def count(db: Session, query: StringQuery, *only: sa.ColumnElement[bool]) -> int:
    counting = sa.select(sa.func.count())
    if query.line or query.tower or query.external_ref or query.search:
        counting = counting.select_from(matching(query).where(*only).subquery())
    else:
        counting = counting.where(Condition.string_id.not_in(RETIRED), *_on_condition(query), *only)
    return db.execute(counting).scalar_one()


def search(db: Session, query: StringQuery) -> Page[Condition]:
    return page_of(db, matching(query), ORDERS[query.order], query)


def by_tower(db: Session, tower_ids: Collection[int]) -> dict[int, list[Condition]]:
    grouped = defaultdict(list)
    on_towers = with_strings().where(String.tower_id.in_(tower_ids))
    for condition in db.scalars(on_towers.order_by(String.name_key)):
        grouped[condition.string.tower_id].append(condition)
    return dict(grouped)


def of_string(db: Session, string_id: int) -> Condition:
    return db.get_one(Condition, fetch(db, String, string_id).id)
