"""Two years, lived through four weeks at a time with the clock turned back.

Only the deposits and the dates of flights are scripted. The site grades, calibrates and says what
is due as it would have then, so its grade mix and its washes avoided are its own.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from threading import Event

import numpy as np
import sqlalchemy as sa
import time_machine
from sqlalchemy.orm import Session

from app.alarms import service as alarms
from app.alarms.models import Alarm
from app.assets import flashovers, imported_washes
from app.assets.flashovers import FlashoverIn
from app.assets.models import String
from app.calibration import service as calibrations
from app.conditions.models import Condition
from app.core import changes, clock
from app.core.jobs import Lane
from app.core.site import Site
from app.dashboard import tallies
from app.imports.journal import Journal
from app.recordings import setups
from app.swabs import service as swabs
from app.swabs.schemas import SwabIn
from cli.demo import deposits, inspections, utility
from cli.demo.deposits import DemoDeposit
from cli.demo.utility import CEMENT, COAST, DRONE, HANDHELD, POORLY_WASHED_TOWER, SPUR, UPLAND
from ml.measurements.series import MeasurementKind
from ml.simulation.spot_areas import uv_measurement
from workers.child import Child
from workers.execution import Slot

ROUND = timedelta(days=28)
LAST_ROUND_AGO = timedelta(days=9)
# Rounds are counted back from the last, which is 0.
FIRST, CALIBRATION, HANDHELD_SWABS, STORM, PUMP_FAILS = 25, 18, 9, 6, 1
ROUNDS_BETWEEN_FLIGHTS = 3
STORM_SALT_MG_CM2 = 0.13
SWAB_ERROR, FILM_SCATTER = 0.08, 0.05
CLIP_S = 8
TOWERS_A_DAY = 6


def dawn_of(round_: int) -> datetime:
    day = clock.now() - LAST_ROUND_AGO - round_ * ROUND
    return day.replace(hour=5, minute=0, second=0, microsecond=0)


def build(site: Site) -> None:
    dawns = {round_: dawn_of(round_) for round_ in range(FIRST, -1, -1)}
    with time_machine.travel(dawns[FIRST], tick=False) as calendar:
        story = _Story.begin(site)
        for round_, dawn in dawns.items():
            calendar.move_to(dawn + timedelta(hours=6))
            story.inspect(round_, dawn)
            calendar.move_to(dawn + timedelta(days=2, hours=6))
            if round_ > PUMP_FAILS:
                story.wash_what_is_due()
                story.close_alarms()
            elif round_ == PUMP_FAILS:
                story.wash_with_a_failing_pump()
            for deposit in story.deposits:
                deposit.build_up(ROUND.days)
    with site.write() as db:
        utility.add_line(db, SPUR)
        changes.mark_all(db)


@dataclass(frozen=True)
class _Story:
    site: Site
    deposits: list[DemoDeposit]
    rng: np.random.Generator

    @classmethod
    def begin(cls, site: Site) -> "_Story":
        rng, lines = np.random.default_rng(0), (COAST, CEMENT, UPLAND)
        with site.write() as db:
            utility.set_up(db)
            for line in lines:
                utility.add_line(db, line)
            story, washed = cls(site, deposits.freshly_washed(db, lines, rng), rng), []
            for deposit in story.deposits:
                days = 10 + 25 * ((deposit.tower - 1) // TOWERS_A_DAY)
                deposit.build_up(days)
                washed.append((deposit.string_id, clock.now() - timedelta(days=days, hours=-5)))
            imported_washes.add_unless_known(db, washed, "From the old records", Journal())
        return story

    def inspect(self, round_: int, dawn: datetime) -> None:
        with self.site.write() as db:
            if round_ == STORM:
                self._storm(db, dawn - timedelta(days=1))
            if round_ % ROUNDS_BETWEEN_FLIGHTS == 0:
                self._fly(db, round_, dawn)
            changes.mark_all(db)
        if round_ == CALIBRATION:
            self._calibrate()
        with self.site.write() as db:
            tallies.recount(db)

    def _storm(self, db: Session, at: datetime) -> None:
        """An onshore gale leaves salt on the coast, and the drizzle after it trips the line."""
        for deposit in self.deposits:
            if deposit.line is COAST:
                deposit.esdd_mg_cm2 += STORM_SALT_MG_CM2 * deposits.exposure(COAST, deposit.tower)
        worst = max(self.deposits, key=lambda deposit: deposit.esdd_mg_cm2)
        report = FlashoverIn(occurred_at=at, note="In drizzle, after the onshore gale")
        flashovers.record(db, worst.string_id, report)

    def _fly(self, db: Session, round_: int, dawn: datetime) -> None:
        """Nobody films every string. Drones may not fly over the cement works."""
        tops = [deposit for deposit in self.deposits if deposit.phase == "A"]
        flown = [d for d in tops if d.line is COAST or (d.line is UPLAND and d.tower % 5 == 3)]
        walked = [d for d in tops if d.line is CEMENT and d.tower % 2 == 0]
        humidities_pct = self.rng.permutation(np.linspace(80, 87, len(flown)).round())
        if round_ == 0:
            humidities_pct[2] = 90  # Damper than any swabbed recording, so up for review.
        self._film(db, DRONE, flown, dawn, humidities_pct.tolist())
        self._film(db, HANDHELD, walked, dawn, [84] * len(walked))
        earlier = CALIBRATION + ROUNDS_BETWEEN_FLIGHTS
        for deposit in {
            earlier: flown[1::2],
            CALIBRATION: flown[::2],
            HANDHELD_SWABS: walked[2:],
        }.get(round_, []):
            self._swab(db, deposit)

    def _film(
        self,
        db: Session,
        camera: str,
        filmed: list[DemoDeposit],
        at: datetime,
        damp_pct: list[float],
    ) -> None:
        setup, instrument = setups.find(db, camera), utility.CAMERAS[camera]
        for deposit, humidity_pct in zip(filmed, damp_pct, strict=True):
            at += timedelta(minutes=4)
            rows = uv_measurement(
                deposit.esdd_mg_cm2,
                humidity_pct,
                CLIP_S,
                seed=self.rng,
                instrument=instrument,
                scatter=FILM_SCATTER,
            )
            string = db.get_one(String, deposit.string_id)
            inspections.add_graded(db, self.site.storage, string, setup, at, humidity_pct, rows)

    def _swab(self, db: Session, deposit: DemoDeposit) -> None:
        typed = SwabIn(
            taken_at=clock.now(),
            esdd_mg_cm2=round(deposit.esdd_mg_cm2 * self.rng.lognormal(0, SWAB_ERROR), 4),
            nsdd_mg_cm2=round(deposit.esdd_mg_cm2 * self.rng.uniform(3, 6), 2),
            disc=2,
            note="Simulated",
        )
        swabs.record(db, deposit.string_id, typed)

    def _calibrate(self) -> None:
        """The real jobs train the model, promote it and regrade the flights before."""
        with self.site.write() as db:
            drone = setups.find(db, DRONE)
            calibrations.start_training(db, drone.id, MeasurementKind.UV, then_promote=True)
        slot = Slot(self.site, Lane.HEAVY, Child(self.site.settings, warm=False), Event())
        try:
            slot.drain()
        finally:
            slot.child.close()

    def wash_what_is_due(self) -> None:
        """By whole towers."""
        with self.site.write() as db:
            soon = (clock.now() + ROUND / 4).date()
            due = set(db.scalars(sa.select(Condition.string_id).where(Condition.due_on <= soon)))
            towers = {(d.line.name, d.tower) for d in self.deposits if d.string_id in due}
            washed = [d for d in self.deposits if (d.line.name, d.tower) in towers]
            for deposit in washed:
                deposit.esdd_mg_cm2 *= deposits.LEFT_BY_A_WASH
            imported_washes.add_unless_known(
                db, [(d.string_id, clock.now()) for d in washed], "Jet truck", Journal()
            )

    def close_alarms(self) -> None:
        """A wash alone lifts no hold, so the planner answers each alarm after the round."""
        with self.site.write("demo") as db:
            for alarm_id in db.scalars(sa.select(Alarm.id).where(alarms.ACTIVE)).all():
                alarms.close(db, alarm_id, "Inspected during the washing round.")

    def wash_with_a_failing_pump(self) -> None:
        """It takes nothing off one tower. The truck is then mended, which leaves a backlog."""
        tower = [d for d in self.deposits if d.line is COAST and d.tower == POORLY_WASHED_TOWER]
        with self.site.write() as db:
            dated = [(deposit.string_id, clock.now()) for deposit in tower]
            imported_washes.add_unless_known(db, dated, "Jet truck, pressure low", Journal())
