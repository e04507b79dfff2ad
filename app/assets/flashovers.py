"""Flashovers that people report, on a string, a tower or only a line."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Annotated, Any, NamedTuple, Self

import sqlalchemy as sa
from pydantic import Field, model_validator
from sqlalchemy.orm import Session

from app.assets import chainage, register
from app.assets.models import Flashover, FlashoverCause, Reclose, String
from app.assets.schemas import StringAddress
from app.core import audit, changes, voiding
from app.core.database import actor_of, lock
from app.core.errors import ConflictError
from app.core.fields import AnyCase, Input, Name, Output, PastMoment, Sentence, Typed
from app.core.orm import fetch
from app.imports.journal import adopt

DETAILS = ("cause", "reclose", "outage_minutes")
BLANKS = (None, FlashoverCause.UNKNOWN)
BEARS_ON_STRING = (Flashover.tower_id == String.tower_id) & (
    Flashover.string_id.is_(None) | (Flashover.string_id == String.id)
)
"""If its string is not known, any on its tower may be the one."""


class FlashoverIn(Input):
    occurred_at: PastMoment
    cause: Annotated[FlashoverCause, AnyCase] = Field(
        default=FlashoverCause.UNKNOWN, description="Only `unknown` and `pollution` demand a wash."
    )
    reclose: Annotated[Reclose, AnyCase] | None = None
    outage_minutes: Annotated[float, Field(ge=0, le=1e6), Typed] | None = None
    note: Sentence | None = None


class TripIn(FlashoverIn):
    """A flashover, with as much of its place as is known."""

    line: Name
    tower: Name | None = None
    string: Name | None = None
    distance_km: Annotated[float, Field(ge=0, le=5000), Typed] | None = Field(
        default=None, description="From the line's first tower."
    )

    @model_validator(mode="after")
    def has_a_tower_for_its_string(self) -> Self:
        if self.string and not self.tower:
            raise ValueError("Name the string's tower too.")
        return self


class FlashoverOut(Output):
    id: int
    place: str
    line_id: int
    tower_id: int | None
    string_id: int | None
    distance_km: float | None
    by_distance: bool = Field(description="Its tower is only the nearest to that distance.")
    occurred_at: datetime
    cause: FlashoverCause
    reclose: Reclose | None
    outage_minutes: float | None
    note: str | None
    created_by: str
    voided_at: datetime | None
    void_reason: str | None


class FaultPlace(NamedTuple):
    line_id: int
    tower_id: int | None = None
    string_id: int | None = None
    distance_km: float | None = None
    by_distance: bool = False

    @classmethod
    def along(cls, line_id: int, distance_km: float | None, km: chainage.Chainage | None) -> Self:
        if distance_km is None or km is None:
            return cls(line_id, distance_km=distance_km)
        return cls(line_id, chainage.nearest_tower(km, distance_km), None, distance_km, True)

    def is_that_of(self, stored: "Flashover | FaultPlace") -> bool:
        """At one moment on one line. The stored one may have been traced further since."""
        if self.tower_id and not self.by_distance:
            return self.tower_id == stored.tower_id and self.string_id in (None, stored.string_id)
        return self.distance_km in (None, stored.distance_km)


def record(db: Session, string_id: int, typed: FlashoverIn) -> Flashover:
    """Recording the same flashover twice gives the first record."""
    string = fetch(db, String, string_id, lock=True)
    return _record(db, FaultPlace(string.tower.line_id, string.tower_id, string_id), typed)


def record_trip(db: Session, typed: TripIn) -> Flashover:
    return _record(db, _place(db, typed), typed)


def _place(db: Session, typed: TripIn) -> FaultPlace:
    if typed.tower is None:
        line_id = register.find_line(db, typed.line).id
        km = chainage.of_lines(db, [line_id]).get(line_id)
        return FaultPlace.along(line_id, typed.distance_km, km)
    tower, string_id = register.find_tower(db, typed.line, typed.tower), None
    if typed.string:
        address = StringAddress(line=typed.line, tower=typed.tower, string=typed.string)
        string_id = register.find_string(db, address).id
    return FaultPlace(tower.line_id, tower.id, string_id, typed.distance_km)


def _values(place: FaultPlace, typed: FlashoverIn) -> dict[str, Any]:
    return typed.model_dump(include=set(FlashoverIn.model_fields)) | place._asdict()


def _same(db: Session, place: FaultPlace, at: datetime) -> list[Flashover]:
    lock(db, register.LOCK)
    then = sa.select(Flashover).filter_by(line_id=place.line_id, occurred_at=at, voided_at=None)
    return [each for each in db.scalars(then.order_by(Flashover.id)) if place.is_that_of(each)]


def _record(db: Session, place: FaultPlace, typed: FlashoverIn) -> Flashover:
    for same in _same(db, place, typed.occurred_at):
        if any(getattr(typed, name) not in (*BLANKS, getattr(same, name)) for name in DETAILS):
            raise ConflictError(
                f"This is on record as flashover {same.id}, with other details. Correct that one."
            )
        return adopt(db, same, same.created_at)
    db.add(flashover := Flashover(created_by=actor_of(db), **_values(place, typed)))
    db.flush()
    audit.record(db, "recorded a flashover", flashover.subject, **typed.model_dump())
    mark(db, [flashover.id])
    return flashover


def correct(db: Session, flashover_id: int, typed: TripIn) -> Flashover:
    """As when a patrol has found the string, or the cause."""
    place = _place(db, typed)
    others = _same(db, place, typed.occurred_at)
    flashover = fetch(db, Flashover, flashover_id, lock=True)
    for same in others:
        if same is not flashover and same.string_id == place.string_id:
            raise ConflictError(f"That is on record as flashover {same.id}. Void one of the two.")
    mark(db, [flashover_id])
    if edits := audit.assign(flashover, _values(place, typed)):
        audit.record(db, "corrected a flashover", f"flashover {flashover_id}", **edits)
        db.flush()
        db.refresh(flashover)
        mark(db, [flashover_id])
    return flashover


def mark(db: Session, flashover_ids: Collection[int]) -> None:
    touched = sa.select(String.id).join(Flashover, BEARS_ON_STRING)
    changes.mark(db, db.scalars(touched.where(Flashover.id.in_(flashover_ids))))


def void(db: Session, flashover_id: int, why: str) -> Flashover:
    mark(db, [flashover_id])
    return voiding.void(db, Flashover, flashover_id, why)


def restore(db: Session, flashover_id: int, why: str) -> Flashover:
    mark(db, [flashover_id])
    same = ["occurred_at", "line_id", "tower_id", "distance_km"]
    return voiding.restore(db, Flashover, flashover_id, why, same)


def of_string(db: Session, string_id: int) -> Sequence[Flashover]:
    its = sa.select(Flashover).join(String, BEARS_ON_STRING).where(String.id == string_id)
    return db.scalars(its).all()
