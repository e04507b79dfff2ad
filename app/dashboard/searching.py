"""One box that finds lines, towers and strings."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import Session, contains_eager

from app.assets.models import Line, String, Tower
from app.assets.names import name_key
from app.conditions import queries
from app.conditions.models import Condition
from app.conditions.schemas import StringQuery

MOST = 25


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


def find(db: Session, words: str) -> Found:
    """Each word is part of a name; or all of it is an external reference."""
    towers = sa.select(Tower).join(Tower.line).options(contains_eager(Tower.line))
    on_line = queries.named_by(words, Line.name_key) | (Line.external_ref == words)
    on_tower = queries.named_by(words, Line.name_key, Tower.name_key) | (
        Tower.external_ref == words
    )
    exact_first = Tower.name_key.not_in([name_key(word) for word in words.split()])
    towers = towers.where(on_tower).order_by(exact_first, Line.name_key, Tower.name_key)
    referenced = db.scalars(queries.with_strings().where(String.external_ref == words).limit(MOST))
    return Found(
        db.scalars(sa.select(Line).where(on_line).order_by(Line.name_key).limit(MOST)).all(),
        db.scalars(towers.limit(MOST)).all(),
        referenced.all() or queries.search(db, StringQuery(search=words, limit=MOST)).items,
    )
