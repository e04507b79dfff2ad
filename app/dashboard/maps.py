"""Where it is dirty: every tower with its worst string."""

from collections import defaultdict
from typing import Annotated
from urllib.parse import urlsplit

import sqlalchemy as sa
from pydantic import Field, StringConstraints
from sqlalchemy.orm import Session

from app.assets import register
from app.assets.models import String, Tower
from app.conditions.models import Condition, share_pct
from app.core.fields import Name, Output, advice
from app.core.preferences import Preferences
from ml.grading.grades import Grade, grade_of

TileAddress = Annotated[
    str,
    StringConstraints(pattern=r"^https?://[A-Za-z0-9.-]+(:[0-9]+)?/[!-~]*$", max_length=500),
    advice("Give an address like https://tiles.example.org/{z}/{x}/{y}.png."),
]


class MapPreferences(Preferences):
    group = "map"

    tile_url: TileAddress | None = Field(default=None, description="With {z}, {x} and {y}.")
    tile_credit: Name | None = None

    @property
    def tile_origin(self) -> str:
        address = urlsplit(self.tile_url or "")
        return f"{address.scheme}://{address.netloc}" if self.tile_url else ""


TowerMark = tuple[int, str, float, float, Grade | None, int, bool]


class MappedLine(Output):
    id: int
    name: str
    towers: list[TowerMark] = Field(
        description="In order along the line: id, name, latitude, longitude, worst grade, how "
        "many strings have no grade, and whether one shows a flashover or heavy activity."
    )
    limit_pct: list[int | None] = Field(
        description="For each of `towers`: its highest ESDD as a percentage of that string's limit."
    )


class NetworkMap(Output):
    lines: list[MappedLine]
    towers_without_position: int


def network(db: Session) -> NetworkMap:
    by_tower = (
        sa.select(
            String.tower_id,
            sa.func.max(Condition.esdd_mg_cm2),
            sa.func.count() - sa.func.count(Condition.grade),
            sa.func.count(Condition.hazard),
            sa.func.max(Condition.esdd_mg_cm2 / Condition.limit_mg_cm2),
        )
        .join(Condition, Condition.string_id == String.id)
        .where(String.retired_at.is_(None))
        .group_by(String.tower_id)
    )
    states = {row[0]: row[1:] for row in db.connection().execute(by_tower).all()}
    towers = sa.select(Tower.line_id, Tower.id, Tower.name, Tower.latitude, Tower.longitude)
    marks: dict[int, list[TowerMark]] = defaultdict(list)
    limit_pct: dict[int, list[int | None]] = defaultdict(list)
    unplaced = 0
    in_order = db.connection().execute(towers.order_by(Tower.line_id, Tower.name_key))
    for line_id, tower_id, name, latitude, longitude in in_order.all():
        if latitude is None or longitude is None:
            unplaced += 1
            continue
        worst, unknown, hazards, share = states.get(tower_id, (None, 0, 0, None))
        limit_pct[line_id].append(share_pct(share))
        grade = None if worst is None else grade_of(worst)
        marks[line_id].append((tower_id, name, latitude, longitude, grade, unknown, hazards > 0))
    lines = [
        MappedLine.model_construct(
            id=line.id, name=line.name, towers=marks[line.id], limit_pct=limit_pct[line.id]
        )
        for line in register.lines(db)
    ]
    return NetworkMap(lines=lines, towers_without_position=unplaced)
