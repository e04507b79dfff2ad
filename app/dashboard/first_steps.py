"""What a new site has still to do."""

from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assessments.models import Calibration
from app.assets.models import String
from app.recordings.models import CONFIRMED, Setup
from app.work_orders.models import WorkOrder


@dataclass(frozen=True)
class Step:
    title: str
    why: str
    path: str
    done: bool


_STEPS = (
    (
        "Import the register",
        "Lines, towers and strings, from a spreadsheet or a map.",
        "/register",
        sa.exists(String.id),
    ),
    (
        "Add a setup",
        "One for each camera or sensor, at its usual settings.",
        "/setups",
        sa.exists(Setup.id),
    ),
    (
        "Upload a first flight",
        "Its grades are provisional, but they rank the strings.",
        "/flights",
        sa.exists().where(CONFIRMED),
    ),
    (
        "Swab and calibrate",
        "About a dozen swabs make a setup's grades fit to put a wash off.",
        "/swabs",
        sa.exists().where(Calibration.active, Calibration.holds),
    ),
    (
        "Make a first plan",
        "Add your crews, then approve their work orders.",
        "/plan",
        sa.exists(WorkOrder.id),
    ),
)


def steps(db: Session) -> list[Step]:
    done = db.execute(sa.select(*(step[3] for step in _STEPS))).one()
    return [Step(*step[:3], is_done) for step, is_done in zip(_STEPS, done, strict=True)]
