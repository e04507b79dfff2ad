"""Work orders in the columns that a maintenance system such as Maximo or SAP imports."""

import re
from collections.abc import Iterator
from enum import StrEnum
from itertools import groupby
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from app.core.fields import Input, Name, Sentence
from app.core.preferences import Preferences
from app.work_orders.models import ItemOutcome, OrderItem, WorkOrder
from ml.errors import InputError

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
TYPED_COLUMN = re.compile(r"(?P<heading>[^=]+)=(?P<value>.*?)(?:\|\s*(?P<max_length>\d+))?\s*")
DESCRIPTIVE = ("crew", "method", "state", "line", "tower", "string", "grade", "reason", "notes")
EXACT = (
    *("number", "external_ref", "permit", "reclose_block", "line_ref", "tower_ref", "string_ref"),
    *("tower_tag", "string_tag", "day", "day_compact", "day_dotted", "towers", "strings", "washed"),
)
"""Cutting one of these short would name something else."""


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
    ],
    Preset.SAP: [
        "QMTXT = Wash {tower} {line} | 40",
        "TPLNR = {tower_ref} | 30",
        "STRMN = {day_compact}",
        "REFNUM = {number} | 20",
    ],
}


def preset(name: Preset) -> ExportLayout:
    return ExportLayout.model_validate({"row_per": RowPer.TOWER, "columns": _PRESET_COLUMNS[name]})


def _fields(order: WorkOrder, items: list[OrderItem]) -> dict[str, str]:
    """Where a row covers several strings, a field lists each different value once."""
    shared = {
        "number": order.number,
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
        fields = _fields(order, list(items))
        yield [_cell(column, fields) for column in layout.columns]
