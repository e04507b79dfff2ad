"""Single lines, circuits, towers and strings, for keeping in step with an asset system."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query
from sqlalchemy.orm import Session

from app.accounts.access import Caller, Planner, Viewer
from app.assets import register
from app.assets.models import Circuit, Line, String, Tower
from app.assets.names import name_key
from app.assets.schemas import (
    CircuitIn,
    CircuitOut,
    LineIn,
    LineOut,
    StringIn,
    TowerIn,
    TowerOut,
)
from app.conditions import queries
from app.conditions.models import Condition
from app.conditions.schemas import StringOut
from app.core.database import lock
from app.core.fields import Name, RowId, Why
from app.core.orm import Row, fetch
from app.core.paging import Listing, Paging, page_of
from app.core.patches import patch_for, patched

router = APIRouter(tags=["Register"])
LinePatch = patch_for(LineIn, "LinePatch")
TowerPatch = patch_for(TowerIn, "TowerPatch")
StringPatch = patch_for(StringIn, "StringPatch")


class LineQuery(Paging):
    name: Name | None = None
    external_ref: Name | None = None


class TowerQuery(Paging):
    line: Name | None = None
    zone: Name | None = None
    external_ref: Name | None = None


def _to_change(db: Session, table: type[Row], row_id: int) -> Row:
    """Locked before it is read, so that two changes to different fields both stand."""
    lock(db, register.LOCK)
    return fetch(db, table, row_id)


@router.get("/lines")
def list_lines(caller: Viewer, query: Annotated[LineQuery, Query()]) -> Listing[LineOut]:
    lines = sa.select(Line).filter_by(
        **query.model_dump(include={"external_ref"}, exclude_none=True)
    )
    lines = lines.filter_by(name_key=name_key(query.name)) if query.name else lines
    with caller.read() as db:
        return page_of(db, lines, [Line.name_key], query).listing(LineOut.model_validate)


@router.post("/lines", status_code=201)
def add_line(caller: Planner, typed: LineIn) -> LineOut:
    with caller.write() as db:
        return LineOut.model_validate(register.save_line(db, typed))


@router.get("/lines/{line_id}")
def get_line(caller: Viewer, line_id: RowId) -> LineOut:
    with caller.read() as db:
        return LineOut.model_validate(fetch(db, Line, line_id))


@router.patch("/lines/{line_id}")
def change_line(caller: Planner, line_id: RowId, typed: LinePatch) -> LineOut:  # type: ignore[valid-type]
    """Renaming never changes a tag."""
    with caller.write() as db:
        line = _to_change(db, Line, line_id)
        return LineOut.model_validate(register.save_line(db, patched(LineIn, line, typed), line))


@router.get("/lines/{line_id}/circuits")
def list_circuits(
    caller: Viewer, line_id: RowId, paging: Annotated[Paging, Query()]
) -> Listing[CircuitOut]:
    with caller.read() as db:
        circuits = sa.select(Circuit).filter_by(line_id=fetch(db, Line, line_id).id)
        return page_of(db, circuits, [Circuit.name_key], paging).listing(CircuitOut.model_validate)


@router.post("/lines/{line_id}/circuits", status_code=201)
def add_circuit(caller: Planner, line_id: RowId, typed: CircuitIn) -> CircuitOut:
    with caller.write() as db:
        return CircuitOut.model_validate(register.save_circuit(db, fetch(db, Line, line_id), typed))


@router.patch("/circuits/{circuit_id}")
def rename_circuit(caller: Planner, circuit_id: RowId, typed: CircuitIn) -> CircuitOut:
    with caller.write() as db:
        circuit = fetch(db, Circuit, circuit_id)
        line = fetch(db, Line, circuit.line_id)
        return CircuitOut.model_validate(register.save_circuit(db, line, typed, circuit))


@router.get("/towers")
def list_towers(caller: Viewer, query: Annotated[TowerQuery, Query()]) -> Listing[TowerOut]:
    with caller.read() as db:
        towers = register.towers(register.find_line(db, query.line).id if query.line else None)
        wanted = query.model_dump(include={"zone", "external_ref"}, exclude_none=True)
        page = page_of(db, towers.filter_by(**wanted), [Tower.line_id, Tower.name_key], query)
        return page.listing(TowerOut.model_validate)


@router.post("/lines/{line_id}/towers", status_code=201)
def add_tower(caller: Planner, line_id: RowId, typed: TowerIn) -> TowerOut:
    with caller.write() as db:
        return TowerOut.model_validate(register.save_tower(db, fetch(db, Line, line_id), typed))


@router.get("/towers/{tower_id}")
def get_tower(caller: Viewer, tower_id: RowId) -> TowerOut:
    with caller.read() as db:
        return TowerOut.model_validate(fetch(db, Tower, tower_id))


@router.patch("/towers/{tower_id}")
def change_tower(caller: Planner, tower_id: RowId, typed: TowerPatch) -> TowerOut:  # type: ignore[valid-type]
    with caller.write() as db:
        tower = _to_change(db, Tower, tower_id)
        register.save_tower(db, tower.line, patched(TowerIn, tower, typed), tower)
        return TowerOut.model_validate(tower)


@router.get("/towers/{tower_id}/strings")
def list_tower_strings(
    caller: Viewer, tower_id: RowId, paging: Annotated[Paging, Query()]
) -> Listing[StringOut]:
    """Retired ones too."""
    with caller.read() as db:
        strings = queries.with_strings().where(String.tower_id == fetch(db, Tower, tower_id).id)
        return page_of(db, strings, [String.name_key], paging).listing(StringOut.of)


def _rebuilt(caller: Caller, string_id: int) -> StringOut:
    """Read after the commit, when its condition is up to date."""
    with caller.read() as db:
        return StringOut.of(db.get_one(Condition, string_id))


@router.post("/towers/{tower_id}/strings", status_code=201)
def add_string(caller: Planner, tower_id: RowId, typed: StringIn) -> StringOut:
    """A circuit that the line does not have yet is added."""
    with caller.write() as db:
        string = register.save_string(db, fetch(db, Tower, tower_id), typed)
    return _rebuilt(caller, string.id)


@router.patch("/strings/{string_id}")
def change_string(caller: Planner, string_id: RowId, typed: StringPatch) -> StringOut:  # type: ignore[valid-type]
    with caller.write() as db:
        string = _to_change(db, String, string_id)
        wanted = patched(StringIn, string, typed, circuit=string.circuit and string.circuit.name)
        register.save_string(db, string.tower, wanted, string)
    return _rebuilt(caller, string.id)


@router.post("/strings/{string_id}/retire")
def retire_string(caller: Planner, string_id: RowId, typed: Why) -> StringOut:
    """It keeps its history, and leaves the lists and the plan."""
    with caller.write() as db:
        register.set_retired(db, string_id, True, typed.why)
    return _rebuilt(caller, string_id)


@router.post("/strings/{string_id}/reinstate")
def reinstate_string(caller: Planner, string_id: RowId, typed: Why) -> StringOut:
    with caller.write() as db:
        register.set_retired(db, string_id, False, typed.why)
    return _rebuilt(caller, string_id)
