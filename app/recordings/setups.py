from collections.abc import Mapping, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.names import name_key
from app.core import audit
from app.core.database import lock
from app.core.errors import FieldError
from app.recordings.models import Measurement, Recording, Setup
from app.recordings.schemas import SetupIn
from ml.reading.options import OPTION_NAMES

# The other options describe one file, not the instrument.
REMEMBERED_OPTIONS = (
    "rate_hz",
    "unit",
    "shunt_ohms",
    "full_scale_ma",
    "ma_per_count",
    "mains_hz",
    "kind",
    "date_order",
    "overlay",
)
# Spot areas and currents do not carry over when one of these changes.
DEFINING_SETTINGS = (
    "instrument",
    "gain_pct",
    "threshold_pct",
    "zoom",
    "standard_distance_m",
    "voltage_kv",
)
NAMED_RECORDINGS = 10


def all_setups(db: Session) -> Sequence[Setup]:
    return db.scalars(sa.select(Setup).order_by(Setup.name_key)).all()


def _named(db: Session, name: str) -> Setup | None:
    return db.scalar(sa.select(Setup).where(Setup.name_key == name_key(name)))


def find(db: Session, name: str) -> Setup:
    if (setup := _named(db, name)) is None:
        known = ", ".join(other.name for other in all_setups(db)) or "none yet"
        raise FieldError("setup", f"There is no setup “{name}”. There are: {known}.")
    return setup


def save(db: Session, typed: SetupIn, setup: Setup | None = None) -> Setup:
    lock(db, "setups")
    if _named(db, typed.name) not in (None, setup):
        raise FieldError("name", "There is already a setup of this name.")
    if setup and db.scalar(sa.select(Recording.id).filter_by(setup_id=setup.id).limit(1)):
        for name in DEFINING_SETTINGS:
            if getattr(setup, name) not in (None, getattr(typed, name)):
                raise FieldError(name, "Recordings were made with the old value. Add a new setup.")
    if setup:
        _keep_what_was_relied_on(db, setup, _lasting(typed.options()))
    action = "changed a setup" if setup else "added a setup"
    setup = setup or Setup()
    values = typed.model_dump(exclude=set(OPTION_NAMES)) | {"options": _lasting(typed.options())}
    edits = audit.assign(setup, values)
    setup.name_key = name_key(typed.name)
    db.add(setup)
    db.flush()
    if edits:
        audit.record(db, action, f"setup {setup.id}", **edits)
    return setup


def _keep_what_was_relied_on(db: Session, setup: Setup, wanted: Mapping[str, str]) -> None:
    """Only a person knows if the old answer was wrong or the instrument has changed since."""
    for name, old in setup.options.items():
        if wanted.get(name) == old:
            continue
        relying = _read_with(setup, name, old).with_only_columns(Recording.id)
        relying = relying.where(Recording.options[name].as_string().is_(None))
        if ids := db.scalars(relying.order_by(Recording.id).limit(NAMED_RECORDINGS)).all():
            raise FieldError(
                name,
                f"Recordings were read with {old}, such as number {', '.join(map(str, ids))}. If "
                "that was wrong, correct each first. If the instrument changed, add a new setup.",
            )


def _read_with(setup: Setup, name: str, text: str) -> sa.Select[Recording]:
    return (
        sa.select(Recording)
        .filter_by(setup_id=setup.id)
        .join(Measurement, Measurement.id == Recording.measurement_id)
        .where(Measurement.options[name].as_string() == text)
    )


def reconsider(db: Session, corrected: Recording, read_with: Mapping[str, str]) -> None:
    """A correction of what the setup remembered replaces it, unless other files were read with it.

    Then only a person knows which is right: they keep it as their own, and the next file asks.
    """
    setup = corrected.setup
    assert setup
    for name, old in setup.options.items():
        new = corrected.options.get(name, old)
        if new == old or read_with.get(name) != old:
            continue
        alike = _read_with(setup, name, old).where(Recording.id != corrected.id)
        alike = alike.where(sa.func.coalesce(Recording.options[name].as_string(), old) == old)
        locked = alike.order_by(Recording.id).with_for_update(key_share=True, of=Recording)
        others = db.scalars(locked).all()
        for other in others:
            other.options = other.options | {name: old}
        rest = {key: text for key, text in setup.options.items() if key != name}
        setup.options = rest if others else rest | {name: new}
        change = {name: [old, setup.options.get(name)]}
        audit.record(db, "corrected a setup's answer", f"setup {setup.id}", **change)


def remember(db: Session, setup: Setup, answers: Mapping[str, str]) -> None:
    """Keep answers about one file for the setup's later files."""
    if new := {name: text for name, text in _lasting(answers).items() if name not in setup.options}:
        setup.options = setup.options | new
        audit.record(db, "answered for a setup", f"setup {setup.id}", **new)


def _lasting(options: Mapping[str, str]) -> dict[str, str]:
    return {name: text for name, text in options.items() if name in REMEMBERED_OPTIONS}
