"""What is really on each string. The site sees it only through recordings and swabs."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from sqlalchemy.orm import Session

from cli.demo.utility import PHASES, MadeUpLine, string_at

SETTLE_DAYS = 330
SOURCE_REACH_TOWERS = 2.5
STRING_SCATTER = 0.08
LEFT_BY_A_WASH = 0.22


@dataclass
class DemoDeposit:
    string_id: int
    line: MadeUpLine
    tower: int
    phase: str
    settled_mg_cm2: float
    esdd_mg_cm2: float

    def build_up(self, days: float) -> None:
        gap = self.settled_mg_cm2 - self.esdd_mg_cm2
        self.esdd_mg_cm2 += gap * -math.expm1(-days / SETTLE_DAYS)


def exposure(line: MadeUpLine, tower: int) -> float:
    """From 1, far from the line's source of pollution, to 2 beside it."""
    if not line.source_tower:
        return 1
    return 1 + math.exp(-(((tower - line.source_tower) / SOURCE_REACH_TOWERS) ** 2))


def freshly_washed(
    db: Session, lines: Iterable[MadeUpLine], rng: np.random.Generator
) -> list[DemoDeposit]:
    deposits = []
    for line in lines:
        for tower in range(1, line.towers + 1):
            for phase in PHASES:
                settled = line.settled_mg_cm2 * exposure(line, tower)
                settled *= rng.lognormal(0, STRING_SCATTER)
                string_id = string_at(db, line, tower, phase).id
                left = LEFT_BY_A_WASH * settled
                deposits.append(DemoDeposit(string_id, line, tower, phase, settled, left))
    return deposits
