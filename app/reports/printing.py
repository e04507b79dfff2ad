"""The PDFs that can be long. A short one is made while its reader waits, a long one by a job."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.assets.models import Line, String, Tower
from app.core import long_jobs
from app.core.errors import NotFoundError, TooLargeError
from app.core.fields import Input, RowId, validate
from app.core.jobs import Job
from app.core.orm import fetch
from app.core.site import Site
from app.core.storage import Storage
from app.reports import asset_sheets, lettering, order_sheets
from app.reports.exports import File
from app.work_orders import queries
from app.work_orders.models import FieldEntry, OrderItem, WorkOrder
from app.work_orders.schemas import OrderFilter
from ml.reading.contents import Progress

JOB = "print_document"
MOST_ORDERS = 50
QUICK_ROWS = 2000
"""About a second's work, counted in rows of a table."""
ROWS_A_LABEL, ROWS_AN_ORDER, ROWS_A_PHOTO = 10, 70, 300


class Subject(Input):
    id: RowId


@dataclass(frozen=True)
class Draft:
    template: str
    name: str
    data: dict[str, Any]


@dataclass(frozen=True)
class Document:
    filters: type[BaseModel]
    rows: Callable[[Session, Any], int]
    """It also refuses what cannot be printed."""
    draft: Callable[[Session, Storage, Any, str], Draft]
    """Its last argument is the site's address, for QR codes."""


def _count(db: Session, *among: sa.ColumnElement[bool]) -> int:
    return db.execute(sa.select(sa.func.count()).where(*among)).scalar_one()


def _order_rows(db: Session, order: Subject) -> int:
    return ROWS_AN_ORDER + len(fetch(db, WorkOrder, order.id).items)


def _order(db: Session, storage: Storage, subject: Subject, site_url: str) -> Draft:
    order = fetch(db, WorkOrder, subject.id)
    return Draft("orders", order.number, order_sheets.sheets(db, [order], site_url))


def _batch_rows(db: Session, wanted: OrderFilter) -> int:
    if (count := queries.count(db, wanted)) > MOST_ORDERS:
        raise TooLargeError(f"That is {count} orders; {MOST_ORDERS} fit. Choose fewer days.")
    if not count:
        raise NotFoundError("No work order matches these filters.")
    ids = queries.matching(db, wanted).with_only_columns(WorkOrder.id)
    return ROWS_AN_ORDER * count + _count(db, OrderItem.order_id.in_(ids))


def _batch(db: Session, storage: Storage, wanted: OrderFilter, site_url: str) -> Draft:
    _batch_rows(db, wanted)
    in_turn = (WorkOrder.planned_on, WorkOrder.crew, WorkOrder.id)
    orders = db.scalars(queries.matching(db, wanted).order_by(*in_turn)).all()
    return Draft("orders", "work-orders", order_sheets.sheets(db, orders, site_url))


def _completion_rows(db: Session, order: Subject) -> int:
    photos = _count(db, FieldEntry.order_id == order.id, FieldEntry.storage_key.is_not(None))
    return _order_rows(db, order) + ROWS_A_PHOTO * photos


def _completion(db: Session, storage: Storage, subject: Subject, site_url: str) -> Draft:
    order = fetch(db, WorkOrder, subject.id)
    data = order_sheets.completion(db, storage, order, site_url)
    return Draft("completion", f"{order.number} completion", data)


def _line_rows(db: Session, line: Subject) -> int:
    return _count(db, String.tower_id == Tower.id, Tower.line_id == fetch(db, Line, line.id).id)


def _line(db: Session, storage: Storage, subject: Subject, site_url: str) -> Draft:
    line = fetch(db, Line, subject.id)
    return Draft("line", f"{line.name} condition", asset_sheets.line_report(db, line))


def _label_rows(db: Session, line: Subject) -> int:
    return ROWS_A_LABEL * _count(db, Tower.line_id == fetch(db, Line, line.id).id)


def _labels(db: Session, storage: Storage, subject: Subject, site_url: str) -> Draft:
    line = fetch(db, Line, subject.id)
    towers = db.scalars(sa.select(Tower).filter_by(line_id=line.id).order_by(Tower.name_key))
    return Draft("labels", f"{line.name} labels", asset_sheets.labels(db, towers.all(), site_url))


DOCUMENTS = {
    "work-order": Document(Subject, _order_rows, _order),
    "work-orders": Document(OrderFilter, _batch_rows, _batch),
    "completion": Document(Subject, _completion_rows, _completion),
    "line": Document(Subject, _line_rows, _line),
    "labels": Document(Subject, _label_rows, _labels),
}


def query_of(name: str, filters: Mapping[str, str]) -> BaseModel:
    if name not in DOCUMENTS:
        raise NotFoundError(f"Print one of these: {', '.join(DOCUMENTS)}.")
    return validate(DOCUMENTS[name].filters, filters)


def is_short(db: Session, name: str, query: BaseModel) -> bool:
    return DOCUMENTS[name].rows(db, query) <= QUICK_ROWS


def typeset(site: Site, draft: Draft) -> File:
    pdf = lettering.document(site.settings, draft.template, draft.data)
    return File(f"{draft.name}.pdf", "application/pdf", pdf)


def drafted(site: Site, name: str, query: BaseModel, site_url: str) -> Draft:
    with site.read() as db:
        return DOCUMENTS[name].draft(db, site.storage, query, site_url)


def start(db: Session, name: str, filters: Mapping[str, str], site_url: str) -> Job:
    is_short(db, name, query_of(name, filters))  # For its refusals.
    return long_jobs.start(db, JOB, {"name": name, "filters": dict(filters), "site_url": site_url})


def write_for(site: Site, job: Job, progress: Progress) -> File:
    name = job.payload["name"]
    draft = drafted(site, name, query_of(name, job.payload["filters"]), job.payload["site_url"])
    progress(0.5)
    return typeset(site, draft)
