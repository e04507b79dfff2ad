"""Findings and their pictures. No estimate, due date or hold reads them."""

import hashlib
from collections.abc import Sequence
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets.models import String, Tower
from app.core import audit, clock, jobs, preferences, voiding
from app.core.database import actor_of, lock
from app.core.errors import ConflictError, FieldError
from app.core.orm import fetch
from app.core.paging import Page, SortColumn, page_of
from app.findings.models import Finding, FindingPicture, FindingSeverity, PictureKind
from app.findings.schemas import FindingIn, FindingQuery
from app.recordings.uploads import service as uploads
from app.work_orders import photos

LOCK = "findings"
MAX_PICTURES = 24
SAME = ("found_at", "component", "note")
"""With its string, these tell one finding from another."""
_GRAVITY = sa.case(*((Finding.severity == each, at) for at, each in enumerate(FindingSeverity)))


def check_days(typed: FindingIn, zone: ZoneInfo) -> None:
    found_on = typed.found_at.astimezone(zone).date()
    for name in ("due_on", "closed_on"):
        if (getattr(typed, name) or found_on) < found_on:
            raise FieldError(name, "This is before it was found. Check the dates.")
    if typed.closed_on and typed.closed_on > clock.today(zone):
        raise FieldError("closed_on", "This is in the future. Check the date.")


def _same(db: Session, string_id: int, typed: FindingIn) -> Finding | None:
    lock(db, LOCK)
    check_days(typed, preferences.site_zone(db))
    alike = typed.model_dump(include=set(SAME))
    return db.scalar(sa.select(Finding).filter_by(string_id=string_id, voided_at=None, **alike))


def record(db: Session, string_id: int, typed: FindingIn) -> Finding:
    """Recording the same finding twice gives the first record."""
    string = fetch(db, String, string_id)
    if same := _same(db, string_id, typed):
        if any(value not in (None, getattr(same, name)) for name, value in typed):
            raise ConflictError(
                f"This is on record as finding {same.id}, with other details. Change that one."
            )
        return same
    db.add(finding := Finding(string=string, created_by=actor_of(db), pictures=[], **dict(typed)))
    db.flush()
    audit.record(db, "recorded a finding", f"finding {finding.id}", **dict(typed))
    return finding


def change(db: Session, finding_id: int, typed: FindingIn) -> Finding:
    same = _same(db, fetch(db, Finding, finding_id).string_id, typed)
    finding = fetch(db, Finding, finding_id, lock=True)
    if same and same is not finding:
        raise ConflictError(f"That is on record as finding {same.id}. Void one of the two.")
    if edits := audit.assign(finding, dict(typed)):
        audit.record(db, "changed a finding", f"finding {finding_id}", **edits)
    if "closed_on" in edits:
        finding.closed_by_order_id = None
    return finding


def void(db: Session, finding_id: int, why: str) -> Finding:
    return voiding.void(db, Finding, finding_id, why)


def restore(db: Session, finding_id: int, why: str) -> Finding:
    return voiding.restore(db, Finding, finding_id, why, SAME)


def attach(
    db: Session, finding_id: int, kind: PictureKind, data: bytes, key: str
) -> FindingPicture:
    """`key` is from `photos.receive`. The same file again only corrects its kind."""
    finding, sha256 = fetch(db, Finding, finding_id, lock=True), hashlib.sha256(data).hexdigest()
    if known := next((each for each in finding.pictures if each.sha256 == sha256), None):
        uploads.discard(db, [photos.folder_of(key)])
        known.kind = kind
        return known
    if len(finding.pictures) >= MAX_PICTURES:
        raise ConflictError(f"A finding holds {MAX_PICTURES} pictures at most.")
    picture = FindingPicture(kind=kind, sha256=sha256, storage_key=key, created_by=actor_of(db))
    finding.pictures.append(picture)
    db.flush()
    jobs.enqueue(db, photos.JOB, {"picture_id": picture.id})
    audit.record(db, "added a picture", f"finding {finding_id}", kind=kind)
    return picture


def search(db: Session, query: FindingQuery) -> Page[Finding]:
    """The gravest first, and then the oldest."""
    given = query.model_dump(include={"string_id", "severity"}, exclude_none=True)
    found, stands = sa.select(Finding).filter_by(**given), Finding.voided_at.is_(None)
    in_state = {
        "open": stands & Finding.closed_on.is_(None),
        "closed": stands & Finding.closed_on.is_not(None),
        "voided": ~stands,
        "all": stands,
    }
    if query.line_id:
        on_line = sa.select(String.id).join(String.tower).where(Tower.line_id == query.line_id)
        found = found.where(Finding.string_id.in_(on_line))
    order: list[SortColumn] = [_GRAVITY, Finding.found_at, Finding.id]
    return page_of(db, found.where(in_state[query.state]), order, query)


def open_on(db: Session, string_id: int) -> Sequence[Finding]:
    return search(db, FindingQuery(string_id=string_id)).items
