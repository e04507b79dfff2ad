"""Strings with their conditions, for lists."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from typing import TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import Session, contains_eager

from app.assets.models import RETIRED, Line, String, Tower
from app.assets.names import name_key, search_words
from app.conditions.models import BESIDE_RANK, Condition
from app.conditions.schemas import StringQuery
from app.core.orm import fetch
from app.core.paging import Page, SortColumn, page_of

T = TypeVar("T")
FLAGS = ("trusted", "inferred", "conflict", "postponed")
MOST_WORDS_IN_A_NAME = 4
ORDERS: dict[str, list[SortColumn]] = {
    "register": [Line.name_key, Tower.name_key, String.name_key],
    "worst": [Condition.rank, Condition.string_id],
    "due": [Condition.due_on, Condition.rank, Condition.string_id],
}


def with_strings() -> sa.Select[Condition]:
    """Joined so that it can be filtered by string, tower and line."""
    joined = _with_names(sa.select(Condition).join(Condition.string))
    eager = contains_eager(Condition.string).contains_eager(String.tower).contains_eager(Tower.line)
    return joined.options(eager)


def named_by(words: str, *keys: SortColumn) -> sa.ColumnElement[bool]:
    """Each word is part of one of these names. T12 also finds T012."""

    def matches(word: str) -> sa.ColumnElement[bool]:
        counted, _, folded = name_key(word).partition("\t")
        # Part of a number is not a match: T1 is not T12.
        parts = dict.fromkeys([counted] if folded[-1].isdigit() else [counted, folded])
        return sa.or_(*(key.contains(part, autoescape=True) for part in parts for key in keys))

    return sa.and_(*map(matches, search_words(words)))


def naming_a_string(text: str) -> sa.ColumnElement[bool]:
    """The words end with a tower's name and then the whole of a string's, like “Coast T5 A”."""
    words = search_words(text)

    def split_at(at: int) -> sa.ColumnElement[bool]:
        return sa.and_(
            String.name_key == name_key(" ".join(words[at:])),
            named_by(words[at - 1], Tower.name_key),
            named_by(" ".join(words[:at]), Line.name_key, Tower.name_key),
        )

    return sa.or_(sa.false(), *map(split_at, range(1, len(words))[-MOST_WORDS_IN_A_NAME:]))


def _found_by(text: str) -> sa.ColumnElement[bool]:
    """A string that is named outright hides the rest: “A” is also part of “Coast”."""
    loosely = named_by(text, Line.name_key, Tower.name_key, String.name_key)
    outright = naming_a_string(text)
    any_outright = _with_names(sa.select(String.id)).where(outright).correlate(None).exists()
    return loosely & (outright | ~any_outright)


def matching(query: StringQuery) -> sa.Select[Condition]:
    if query.order == "register":
        return _filtered(query).where(String.retired_at.is_(None))
    return _filtered(query).where(Condition.string_id.not_in(RETIRED))


def _filtered(query: StringQuery) -> sa.Select[Condition]:
    """Retired strings too. Names are joined only where they are needed."""
    found = sa.select(Condition).where(*_on_condition(query))
    if query.order == "register":
        return _with_names(found.join(Condition.string)).where(*_on_names(query))
    if on_names := list(_on_names(query)):  # They are read far faster in their own order.
        named = _with_names(sa.select(String.id)).where(*on_names)
        return found.where(Condition.string_id.in_(named.correlate(None)))
    return found


def _with_names(strings: sa.Select[T]) -> sa.Select[T]:
    return strings.join(String.tower).join(Tower.line)


def _on_names(query: StringQuery) -> Iterator[sa.ColumnElement[bool]]:
    if query.line:
        yield Line.name_key == name_key(query.line)
    if query.tower:
        yield Tower.name_key == name_key(query.tower)
    if query.zone:
        yield Tower.zone == query.zone
    if query.external_ref:
        yield String.external_ref == query.external_ref
    if query.search:
        yield _found_by(query.search)


def _on_condition(query: StringQuery) -> Iterator[sa.ColumnElement[bool]]:
    for name in ("grade", "status", "needs_inspection", *FLAGS):
        if (wanted := getattr(query, name)) is not None:
            yield getattr(Condition, name) == wanted
    if query.has_grade is not None:
        yield Condition.grade.is_not(None) if query.has_grade else Condition.grade.is_(None)
    if query.due_by:
        yield Condition.due_on <= query.due_by
    if query.order == "due":
        yield Condition.due_on >= date.min  # Not null, put so that an index serves it.


def count(db: Session, query: StringQuery, *left_out: sa.Select[int]) -> int:
    """The few strings that are retired or left out are subtracted, not looked for on every row."""
    unordered = query.model_copy(update={"order": "worst"}) if query.order == "register" else query
    found = (
        _filtered(unordered).with_only_columns(sa.func.count(Condition.string_id)).correlate(None)
    )
    if any(True for _ in _on_names(query)):  # Names cost more to match twice.
        kept = (Condition.string_id.not_in(ids) for ids in (RETIRED, *left_out))
        return db.execute(found.where(*kept)).scalar_one()
    if any(getattr(query, flag) is not None for flag in BESIDE_RANK):
        # True of all, but SQLite then reads the narrow index and not the table.
        found = found.where(Condition.rank < sys.float_info.max)
    few = found.where(Condition.string_id.in_(sa.union(RETIRED, *left_out)))
    return int(db.execute(sa.select(found.scalar_subquery() - few.scalar_subquery())).scalar_one())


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
