"""Work orders in the columns that a maintenance system such as Maximo or SAP imports."""

import re
from collections.abc import Iterator
from enum import StrEnum
from itertools import groupby
from typing import Annotated

import sqlalchemy as sa
from pydantic import AfterValidator, BeforeValidator, Field
from sqlalchemy.orm import Session

from app.assets.models import Line, String, Tower
from app.core import formats, preferences
from app.core.fields import Input, Name, Sentence
from app.core.preferences import Preferences
from app.work_orders import queries
from app.work_orders.models import ItemOutcome, OrderItem, OrderState, WorkOrder
from app.work_orders.schemas import OrderFilter
from ml.errors import InputError

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
TYPED_COLUMN = re.compile(r"(?P<heading>[^=]+)=(?P<value>.*?)(?:\|\s*(?P<max_length>\d+))?\s*")
DESCRIPTIVE = ("crew", "method", "state", "line", "tower", "string", "grade", "reason", "notes")
EXACT = (
    *("number", "external_ref", "permit", "reclose_block", "line_ref", "tower_ref", "string_ref"),
    *("tower_tag", "string_tag", "day", "day_compact", "day_dotted", "towers", "strings", "washed"),
    *("maximo_site_id", "maximo_status", "sap_notification_type", "sap_status"),
)
"""Cutting one of these short would name something else."""
STATUSES = {
    OrderState.DRAFT: ("WAPPR", "OSNO"),
    OrderState.ISSUED: ("APPR", "NOPR"),
    OrderState.IN_PROGRESS: ("INPRG", "NOPR"),
    OrderState.DONE: ("COMP", "NOCO"),
    OrderState.CANCELLED: ("CAN", "DLFL"),
}
"""In Maximo, and in SAP."""


class RowPer(StrEnum):
    ORDER = "order"
    TOWER = "tower"
    STRING = "string"


def _known_fields(value: str) -> str:
    for name in PLACEHOLDER.findall(value):
        if name not in (*DESCRIPTIVE, *EXACT):
            raise ValueError(f"There is no field {{{name}}}.")
    return value


class ExportColumn(Input):
    heading: Name
    value: Annotated[Sentence, AfterValidator(_known_fields)] = Field(examples=["Wash {tower}"])
    max_length: int | None = Field(default=None, ge=1, le=32_000)

    def __str__(self) -> str:
        return f"{self.heading} = {self.value}" + f" | {self.max_length}" * bool(self.max_length)


def _typed_columns(typed: object) -> object:
    """A form sends the columns as lines, like `DESCRIPTION = Wash {tower} | 100`."""
    if not (isinstance(typed, list) and all(isinstance(text, str) for text in typed)):
        return typed
    columns = []
    for line in filter(str.strip, "\n".join(typed).splitlines()):
        if len(line) > 700 or (match := TYPED_COLUMN.fullmatch(line)) is None:
            raise ValueError(f"Write each column as HEADING = value, unlike “{line[:60]}”.")
        _known_fields(match["value"])
        columns.append(match.groupdict())
    return columns


class ExportLayout(Preferences):
    group = "work_order_export"

    maximo_site_id: Name | None = None
    sap_notification_type: Name | None = None
    row_per: RowPer = RowPer.ORDER
    columns: Annotated[
        list[ExportColumn], Field(max_length=60), BeforeValidator(_typed_columns)
    ] = Field(default_factory=list)


class Preset(StrEnum):
    MAXIMO = "maximo"
    SAP = "sap"


_PRESET_COLUMNS = {
    Preset.MAXIMO: [
        "DESCRIPTION = Wash {strings} insulator strings, {line} {tower} | 100",
        "LOCATION = {tower_ref}",
        "TARGSTARTDATE = {day}",
        "EXTERNALREFID = {number}",
        "SITEID = {maximo_site_id}",
        "STATUS = {maximo_status}",
    ],
    Preset.SAP: [
        "QMTXT = Wash {tower} {line} | 40",
        "TPLNR = {tower_ref} | 30",
        "STRMN = {day_compact}",
        "REFNUM = {number} | 20",
        "QMART = {sap_notification_type} | 2",
        "STTXT = {sap_status}",
    ],
}


class MaintenanceFilter(OrderFilter):
    include_closed: bool = Field(
        default=False, description="Finished and cancelled orders too. So does asking by `state`."
    )

    def orders(self) -> OrderFilter:
        is_open_work = not (self.include_closed or self.state or self.show)
        wanted = self.model_dump(include=set(OrderFilter.model_fields))
        return OrderFilter.model_validate(wanted | ({"show": "open"} if is_open_work else {}))


def layout_of(db: Session, preset: Preset | None) -> ExportLayout:
    """With no preset, the utility's own columns."""
    saved = preferences.load(db, ExportLayout)
    own = {"row_per": RowPer.TOWER, "columns": _PRESET_COLUMNS[preset]} if preset else {}
    return ExportLayout.model_validate(dict(saved) | own)


def warnings(db: Session, layout: ExportLayout, wanted: MaintenanceFilter) -> list[str]:
    """What would be blank in the file, or would be sent a second time."""
    orders = queries.matching(db, wanted.orders()).with_only_columns(WorkOrder.id)
    listed = sa.select(OrderItem).where(OrderItem.order_id.in_(orders))
    listed = listed.join(OrderItem.string).join(String.tower).join(Tower.line)
    used = {name: c.heading for c in layout.columns for name in PLACEHOLDER.findall(c.value)}
    said = []
    for noun, table in (("line", Line), ("tower", Tower), ("string", String)):
        blank = listed.where(table.external_ref.is_(None))
        counted = blank.with_only_columns(sa.func.count(table.id.distinct()))
        if (heading := used.get(f"{noun}_ref")) and (count := db.scalar(counted)):
            where = f"{heading} is blank for {formats.count(count, noun)}"
            said.append(f"{where} with no external reference in the register.")
    for name, words in (("maximo_site_id", "site"), ("sap_notification_type", "notification type")):
        if name in used and not getattr(layout, name):
            said.append(f"{used[name]} is blank until you enter your {words}.")
    known = orders.where(WorkOrder.external_status.is_not(None)).subquery()
    if count := db.scalar(sa.select(sa.func.count()).select_from(known)):
        some = formats.count(count, "order is", "orders are")
        said.append(f"{some} in your system already. Loading this file may repeat them there.")
    return said


def _fields(layout: ExportLayout, order: WorkOrder, items: list[OrderItem]) -> dict[str, str]:
    """Where a row covers several strings, a field lists each different value once."""
    shared = {
        "number": order.number,
        "maximo_site_id": layout.maximo_site_id or "",
        "sap_notification_type": layout.sap_notification_type or "",
        **dict(zip(("maximo_status", "sap_status"), STATUSES[order.state], strict=True)),
        "day": order.planned_on.isoformat(),
        "day_compact": f"{order.planned_on:%Y%m%d}",
        "day_dotted": f"{order.planned_on:%d.%m.%Y}",
        "towers": str(len({item.string.tower_id for item in items})),
        "strings": str(len(items)),
        "washed": str(sum(item.outcome is ItemOutcome.WASHED for item in items)),
    }
    for name in ("crew", "method", "state", "notes", "external_ref", "permit", "reclose_block"):
        shared[name] = getattr(order, name) or ""
    each = [
        {
            "line": item.string.tower.line.name,
            "tower": item.string.tower.name,
            "string": item.string.name,
            "line_ref": item.string.tower.line.external_ref,
            "tower_ref": item.string.tower.external_ref,
            "string_ref": item.string.external_ref,
            "tower_tag": item.string.tower.tag,
            "string_tag": item.string.tag,
            "grade": item.grade,
            "reason": item.reason,
        }
        for item in items
    ]
    return shared | {
        name: ", ".join(dict.fromkeys(filter(None, (row[name] for row in each))))
        for name in each[0]
    }


def _filled(value: str, fields: dict[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: fields[found[1]], value)


def _cell(column: ExportColumn, fields: dict[str, str]) -> str:
    """Only descriptive text after the last exact field may be cut."""
    text = _filled(column.value, fields)
    if column.max_length is None or len(text) <= column.max_length:
        return text
    exact = (found for found in PLACEHOLDER.finditer(column.value) if found[1] in EXACT)
    through_last = column.value[: max((found.end() for found in exact), default=0)]
    if len(_filled(through_last, fields)) > column.max_length:
        raise InputError(
            f"{fields['number']}: “{text}” is over the {column.max_length} characters of "
            f"{column.heading}, and cut short it would be wrong. Shorten it, or widen the column."
        )
    return text[: column.max_length].rstrip()


def rows(layout: ExportLayout, order: WorkOrder) -> Iterator[list[str]]:
    def row_of(item: OrderItem) -> int:
        by = {RowPer.ORDER: 0, RowPer.TOWER: item.string.tower_id, RowPer.STRING: item.string_id}
        return by[layout.row_per]

    for _, items in groupby(order.items, key=row_of):
        fields = _fields(layout, order, list(items))
        yield [_cell(column, fields) for column in layout.columns]
