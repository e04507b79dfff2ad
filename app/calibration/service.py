"""Training a setup's model, promoting it and rolling it back."""

from dataclasses import dataclass
from itertools import compress

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assessments import scope
from app.assessments import service as assessments
from app.assessments.models import Calibration
from app.assessments.stored_models import StoredModel
from app.calibration import regrading, training_samples, validity
from app.calibration.training_samples import TrainingSample
from app.core import audit, changes, clock, jobs
from app.core.database import actor_of, lock
from app.core.errors import ConflictError, FieldError
from app.core.orm import fetch
from app.recordings.models import CONFIRMED, NOT_VOIDED, Recording, Setup
from app.swabs import pairing
from ml.errors import InputError
from ml.grading.assessment import Capture
from ml.kinds import RULES, measured_by
from ml.measurements.series import MeasurementKind
from ml.models import methods
from ml.models.card import MIN_STRINGS, Card
from ml.models.methods import TrainingMethod

TRAIN_JOB = "train_calibration"
MIN_STRINGS_TO_TRY = 3
MAX_SAMPLES = 600
NO_STANDARD_DISTANCE = (
    "The setup has no standard distance, so clips from near and far cannot be compared. "
    "Edit the setup and enter the distance that the crew aims for."
)


@dataclass(frozen=True)
class Trained:
    card: Card
    storage_key: str
    lessons: list[TrainingSample]
    compared_with: str | None


def stored(calibration: Calibration) -> StoredModel:
    if calibration.name is None or calibration.storage_key is None:
        raise ConflictError("This calibration has no model: its training has not finished.")
    return StoredModel(
        calibration.id,
        calibration.name,
        calibration.storage_key,
        calibration.holds,
        calibration.lapse,
    )


def in_use(db: Session, setup_id: int | None) -> dict[MeasurementKind, StoredModel]:
    """A kind that is left out is graded by its starter."""
    active = sa.select(Calibration).filter_by(setup_id=setup_id, active=True)
    return {each.kind: stored(each) for each in db.scalars(active)} if setup_id else {}


def kinds_of(db: Session, setup: Setup) -> list[MeasurementKind]:
    """What it has recorded or been calibrated for, or else what its instrument usually gives."""
    trained = set(db.scalars(sa.select(Calibration.kind).filter_by(setup_id=setup.id)))
    its_own = sa.exists().where(Recording.setup_id == setup.id, CONFIRMED, NOT_VOIDED)
    possible = measured_by(setup.instrument)
    asked = (its_own.where(Recording.measurement_kind == kind) for kind in possible)
    known = trained.union(compress(possible, db.execute(sa.select(*asked)).one()))
    return [kind for kind in MeasurementKind if kind in known] or possible[:1]


def lacks_distance(setup: Setup, kind: MeasurementKind) -> bool:
    return RULES[kind].needs_viewpoint and setup.standard_distance_m is None


def start_training(
    db: Session,
    setup_id: int,
    kind: MeasurementKind | None,
    method: TrainingMethod = TrainingMethod.DEFAULT,
    *,
    then_promote: bool = False,
) -> Calibration:
    """Asking again while it trains gives the same calibration."""
    setup = fetch(db, Setup, setup_id)
    if kind is None:
        kind, *others = kinds_of(db, setup)
        if others:
            choices = ", ".join([kind, *others])
            raise FieldError("kind", f"This setup has recorded {choices}. Say which to train for.")
    methods.check(method, kind)
    if lacks_distance(setup, kind):
        raise InputError(NO_STANDARD_DISTANCE)
    lock(db, validity.LOCK)
    unfinished = sa.select(Calibration).filter_by(
        setup_id=setup_id, kind=kind, method=method, name=None, error=None
    )
    if calibration := db.scalar(unfinished):
        return calibration
    strings = {m.swab_set.string_id for m in pairing.of_setup(db, setup_id, kind) if m.recordings}
    if len(strings) < MIN_STRINGS_TO_TRY:
        raise InputError(
            f"Only {len(strings)} swabbed strings pair with this setup's {kind.label}. Training "
            f"needs {MIN_STRINGS_TO_TRY}, and a calibration {MIN_STRINGS}. The setup's page says "
            "which to swab, and why any swab is unpaired."
        )
    calibration = Calibration(setup_id=setup_id, kind=kind, method=method, created_by=actor_of(db))
    calibration.job = jobs.enqueue(db, TRAIN_JOB, {"promote": then_promote}, jobs.Lane.HEAVY)
    db.add(calibration)
    db.flush()
    audit.record(
        db,
        "started training",
        f"setup {setup_id}",
        calibration=calibration.id,
        kind=kind,
        method=method,
    )
    return calibration


def training_samples_for(
    db: Session, calibration: Calibration
) -> list[tuple[TrainingSample, Capture]]:
    """Each swab's nearest recordings, and the newest swabs if there are too many."""
    matches = pairing.of_setup(db, calibration.setup_id, calibration.kind)
    newest = sorted(matches, key=lambda match: match.swab_set.at, reverse=True)
    choices = [
        (place, match.swab_set, candidate)
        for match in newest
        # A silent channel is tried last: it is more often a fault than a clean string.
        for place, candidate in enumerate(
            sorted(match.recordings, key=lambda t: t.reason == "no_signal")
        )
        if place < pairing.NEAREST
    ]
    chosen = sorted(choices, key=lambda choice: choice[0])[:MAX_SAMPLES]
    wanted = sa.select(Recording).where(Recording.id.in_([t.recording_id for *_, t in chosen]))
    recordings = {recording.id: recording for recording in db.scalars(wanted)}
    return [
        (
            TrainingSample(
                candidate.recording_id,
                candidate.string_id,
                recordings[candidate.recording_id].string.label,
                swab_set.swab_ids,
                swab_set.esdd_mg_cm2,
                candidate.measurement_key,
                candidate.humidity_pct,
                candidate.circumstances.distance_m,
            ),
            assessments.capture_of(db, recordings[candidate.recording_id]),
        )
        for _, swab_set, candidate in chosen
    ]


def finish_training(db: Session, calibration: Calibration, trained: Trained) -> None:
    calibration.name, calibration.storage_key = trained.card.name, trained.storage_key
    calibration.card, calibration.holds = trained.card.as_dict(), trained.card.calibrated
    calibration.lessons = training_samples.to_json(trained.lessons)
    calibration.compared_with = trained.compared_with
    scope.learn(db, calibration, {each.recording_id for each in trained.lessons if each.new})


def _active(db: Session, like: Calibration) -> Calibration | None:
    same = sa.select(Calibration).filter_by(setup_id=like.setup_id, kind=like.kind, active=True)
    return db.scalar(same)


def _bring_up_to_date(db: Session, calibration: Calibration) -> None:
    """Only the model in use is watched, so swabs may have been voided since this one was."""
    if calibration.holds or calibration.lapse:
        calibration.lapse = validity.lapse_of(db, calibration)
        calibration.holds = calibration.lapse is None


def promote(db: Session, calibration_id: int, why: str | None = None) -> None:
    """Grade with it from now on, and regrade the setup's history."""
    lock(db, validity.LOCK)
    calibration = fetch(db, Calibration, calibration_id, lock=True)
    name = stored(calibration).name
    if calibration.active:
        if calibration.job and calibration.job.error:
            regrading.start(db, calibration, actor_of(db), f"Regrading with {name} was resumed.")
        return
    _bring_up_to_date(db, calibration)
    if present := _active(db, calibration):
        if present.holds and not calibration.holds:
            raise ConflictError(
                f"{name} is not calibrated, and {present.name} is. Add swabs and train again, or "
                "roll the present model back first."
            )
        present.active = False
        db.flush()
    calibration.active, calibration.promoted_at = True, clock.now()
    _changed_over(db, calibration, "promoted", f"Promoted {name}", why)


def roll_back(db: Session, calibration_id: int, why: str) -> None:
    """Go back to the model that it replaced, or to the starter."""
    lock(db, validity.LOCK)
    calibration = fetch(db, Calibration, calibration_id, lock=True)
    if not calibration.active:
        raise ConflictError("This model is not in use, so there is nothing to roll back.")
    calibration.active, calibration.promoted_at = False, None
    db.flush()
    promoted = sa.select(Calibration).where(Calibration.promoted_at.is_not(None))
    promoted = promoted.filter_by(setup_id=calibration.setup_id, kind=calibration.kind)
    if earlier := db.scalar(promoted.order_by(Calibration.promoted_at.desc()).limit(1)):
        _bring_up_to_date(db, earlier)
        earlier.active = True
    _changed_over(db, calibration, "rolled back", f"Rolled back {calibration.name}", why)


def _changed_over(
    db: Session, calibration: Calibration, verb: str, deed: str, why: str | None
) -> None:
    subject = f"setup {calibration.setup_id}"
    audit.record(db, f"{verb} a model", subject, model=calibration.name, why=why)
    regrading.start(db, calibration, actor_of(db), f"{deed}: {why}" if why else f"{deed}.")
    changes.mark(db, validity.strings_of(db, calibration.setup_id))
