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
    towers = towers.where(on_tower).order_by(Line.name_key, Tower.name_key).limit(MOST)
    # Two lists in the index's order, each cut short, cost less than sorting every match.
    exact = Tower.name_key.in_([name_key(word) for word in words.split()])
    exact_first = [tower for among in (exact, ~exact) for tower in db.scalars(towers.where(among))]
    referenced = db.scalars(queries.with_strings().where(String.external_ref == words).limit(MOST))
    return Found(
        db.scalars(sa.select(Line).where(on_line).order_by(Line.name_key).limit(MOST)).all(),
        exact_first[:MOST],
        referenced.all() or queries.search(db, StringQuery(search=words, limit=MOST)).items,
    )
