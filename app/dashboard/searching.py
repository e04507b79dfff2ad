"""One box that finds lines, towers and strings."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import Session, contains_eager

from app.assets.models import Line, String, Tower
from app.assets.names import name_key, search_words
from app.conditions import queries
from app.conditions.models import Condition
from app.conditions.schemas import StringQuery

MOST = 25
NAME_KEYS = (Line.name_key, Tower.name_key, String.name_key)


@dataclass(frozen=True)
class Found:
    lines: Sequence[Line]
    towers: Sequence[Tower]
    strings: Sequence[Condition]

    @property
    def only_path(self) -> str | None:
        """Where to go at once, if the words can mean only one thing."""
        for paths in (
            [f"/lines/{line.id}" for line in self.lines],
            [f"/towers/{tower.id}" for tower in self.towers],
            [f"/strings/{condition.string_id}" for condition in self.strings],
        ):
            if paths:
                return paths[0] if len(paths) == 1 else None
        return None


def find(db: Session, text: str) -> Found:
    """A label; or words that are each part of a name; or an external reference."""
    if found := _labelled(db, text):
        return found
    on_line = queries.named_by(text, Line.name_key) | (Line.external_ref == text)
    lines = db.scalars(sa.select(Line).where(on_line).order_by(Line.name_key).limit(MOST)).all()
    towers = _towers(db, text)
    if meant := [tower for tower in towers if _reads_as(tower.label, text)]:
        return Found([line for line in lines if _reads_as(line.name, text)], meant, [])
    is_a_line = any(_reads_as(line.name, text) for line in lines)
    if not is_a_line and (strings := _strings(db, queries.naming_a_string(text))):
        return Found([], [], [s for s in strings if _reads_as(s.string.label, text)] or strings)
    referenced = _strings(db, String.external_ref == text)
    return Found(
        lines, towers, referenced or queries.search(db, StringQuery(search=text, limit=MOST)).items
    )


def _labelled(db: Session, text: str) -> Found | None:
    """A label as pages show it, whose dots say where each name ends."""
    keys = [name_key(name) for name in text.split("·")]
    named = [column == key for column, key in zip(NAME_KEYS, keys, strict=False)]
    if len(keys) == 2 and (tower := db.scalar(sa.select(Tower).join(Tower.line).where(*named))):
        return Found([], [tower], [])
    if len(keys) == 3 and (strings := _strings(db, *named)):
        return Found([], [], strings)
    return None


def _reads_as(label: str, text: str) -> bool:
    return name_key(" ".join(search_words(label))) == name_key(" ".join(search_words(text)))


def _strings(db: Session, *matches: sa.ColumnElement[bool]) -> Sequence[Condition]:
    return db.scalars(queries.with_strings().where(*matches).order_by(*NAME_KEYS).limit(MOST)).all()


def _towers(db: Session, text: str) -> list[Tower]:
    towers = sa.select(Tower).join(Tower.line).options(contains_eager(Tower.line))
    on_tower = queries.named_by(text, Line.name_key, Tower.name_key) | (Tower.external_ref == text)
    towers = towers.where(on_tower).order_by(Line.name_key, Tower.name_key).limit(MOST)
    # Two lists in the index's order, each cut short, cost less than sorting every match.
    exact = Tower.name_key.in_([name_key(word) for word in search_words(text)])
    return [tower for among in (exact, ~exact) for tower in db.scalars(towers.where(among))][:MOST]
