"""Coatings, replacements and spray tests. Each keeps the string's register entry in step."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, Any, Self

import sqlalchemy as sa
from pydantic import Field, model_validator
from sqlalchemy.orm import Session

from app.assets import insulators, register
from app.assets.models import Material, String, StringEvent, StringEventKind, Wash
from app.assets.schemas import Units
from app.core import audit, changes, preferences, voiding
from app.core.database import actor_of, lock
from app.core.errors import ConflictError, FieldError
from app.core.fields import AnyCase, Input, Name, Output, PastMoment, Sentence, Typed
from app.core.orm import fetch
from app.imports.journal import adopt

COATED, REPLACED, REPELLENCY = StringEventKind
_IN_ORDER = (StringEvent.occurred_at, StringEvent.kind == COATED, StringEvent.id)
"""A coating at the time of a replacement is on the new insulators."""
_NOUNS = {COATED: "coating", REPLACED: "replacement", REPELLENCY: "spray test"}


class StringEventIn(Input):
    kind: Annotated[StringEventKind, AnyCase]
    occurred_at: PastMoment
    insulator_type: Name | None = Field(
        default=None, description="Of a replacement, from the catalogue. Null for like with like."
    )
    units: Units | None = Field(default=None, description="Needed with `insulator_type`.")
    repellency_class: Annotated[int, Field(ge=1, le=7), Typed] | None = Field(
        default=None, description="Of a spray test: 1 for beads, to 7 for a film."
    )
    note: Sentence | None = None

    @model_validator(mode="after")
    def has_what_its_kind_needs(self) -> Self:
        if (self.kind is REPELLENCY) != (self.repellency_class is not None):
            raise ValueError("A spray test needs a repellency class, and nothing else takes one.")
        if self.kind is not REPLACED and (self.insulator_type or self.units):
            raise ValueError("Only a replacement takes an insulator type and units.")
        if bool(self.insulator_type) != bool(self.units):
            raise ValueError("Give both the new type and its units, or neither for like with like.")
        return self


class StringEventOut(Output):
    id: int
    string_id: int
    kind: StringEventKind
    occurred_at: datetime
    repellency_class: int | None
    fitted: dict[str, str | int | None] = Field(description="What it put in the register.")
    note: str | None
    created_by: str
    voided_at: datetime | None
    void_reason: str | None


def record(db: Session, string_id: int, typed: StringEventIn) -> StringEvent:
    """Recording the same event twice gives the first record."""
    lock(db, register.LOCK)
    string, at = fetch(db, String, string_id, lock=True), typed.occurred_at
    fitted = _fitted(db, typed)
    if same := find(db, string_id, typed):
        return adopt(db, same, same.created_at)
    event = StringEvent(
        string_id=string_id,
        fitted=fitted,
        created_by=actor_of(db),
        **typed.model_dump(exclude={"insulator_type", "units"}),
    )
    if typed.kind is REPLACED:
        db.add(wash := Wash(string_id=string_id, washed_at=at, created_by=actor_of(db)))
        wash.note = "The insulators were replaced."
        db.flush()
        event.wash_id = wash.id
    with _rewound(db, string, at):
        db.add(event)
    told = typed.model_dump(exclude={"kind"})
    audit.record(db, f"recorded a {_NOUNS[typed.kind]}", f"string {string_id}", **told)
    changes.mark(db, [string_id])
    return event


def find(db: Session, string_id: int, typed: StringEventIn) -> StringEvent | None:
    """The standing record of this event. One that tells it differently is refused."""
    alike = {"string_id": string_id, "kind": typed.kind, "occurred_at": typed.occurred_at}
    same = db.scalar(sa.select(StringEvent).filter_by(voided_at=None, **alike))
    if same and (same.fitted, same.repellency_class) != (
        _fitted(db, typed),
        typed.repellency_class,
    ):
        raise ConflictError(
            f"Another {_NOUNS[typed.kind]} is on record at this time. Void it first."
        )
    return same


def void(db: Session, event_id: int, why: str) -> StringEvent:
    with _rewound_to(db, event_id):
        return voiding.void(db, StringEvent, event_id, why)


def restore(db: Session, event_id: int, why: str) -> StringEvent:
    with _rewound_to(db, event_id):
        return voiding.restore(db, StringEvent, event_id, why, ["kind", "occurred_at"])


def of_string(db: Session, string_id: int) -> Sequence[StringEvent]:
    """Newest first, with the voided."""
    events = sa.select(StringEvent).filter_by(string_id=string_id)
    return db.scalars(events.order_by(*_IN_ORDER)).all()[::-1]


def standing(
    db: Session, string_ids: Collection[int] | sa.Select[int]
) -> dict[int, list[StringEvent]]:
    """Oldest first."""
    found = defaultdict(list)
    events = sa.select(StringEvent).filter_by(voided_at=None).order_by(*_IN_ORDER)
    for event in db.scalars(events.where(StringEvent.string_id.in_(string_ids))):
        found[event.string_id].append(event)
    return found


def _fitted(db: Session, typed: StringEventIn) -> dict[str, Any]:
    if typed.kind is not REPLACED:
        return {"material": Material.COATED} if typed.kind is COATED else {}
    year = {"installed_year": typed.occurred_at.astimezone(preferences.site_zone(db)).year}
    if typed.insulator_type is None:
        return year
    if (new := insulators.find(db, typed.insulator_type)) is None:
        unknown = f"The catalogue has no type “{typed.insulator_type}”. Check it, or add it first."
        raise FieldError("insulator_type", unknown)
    design = {"insulator_type": new.name, "units": typed.units, "material": new.material}
    return year | design | {"creepage_mm": None}


@contextmanager
def _rewound_to(db: Session, event_id: int) -> Iterator[None]:
    lock(db, register.LOCK)
    event = fetch(db, StringEvent, event_id)
    with _rewound(db, fetch(db, String, event.string_id, lock=True), event.occurred_at):
        yield
    if event.wash_id:
        wash = fetch(db, Wash, event.wash_id)
        wash.voided_at, wash.void_reason = event.voided_at, event.void_reason


@contextmanager
def _rewound(db: Session, string: String, since: datetime) -> Iterator[None]:
    """Take this time's and later events off the register entry, and then put back those that stand.

    So they may be recorded and voided in any order. A value that someone has edited since stays.
    """

    def events() -> list[StringEvent]:
        db.flush()
        return [each for each in standing(db, [string.id])[string.id] if each.occurred_at >= since]

    edited: dict[str, object] = {}
    for event in reversed(events()):
        for name, old in event.was.items():
            if getattr(string, name) != event.fitted.get(name):
                edited.setdefault(name, getattr(string, name))
            setattr(string, name, old)
    yield
    for event in events():
        values = dict(event.fitted)
        if event.kind is REPLACED and string.material == Material.COATED:
            values.setdefault("material", None)  # The coating left with the old insulators.
        event.was = {name: getattr(string, name) for name in values}
        for name, value in values.items():
            setattr(string, name, value)
    for name, value in edited.items():
        setattr(string, name, value)
    db.flush()
    db.refresh(string)
