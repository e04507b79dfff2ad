"""Merges a register file into the register, in a handful of statements whatever its size.

An import adds and updates. It never removes, and a blank cell leaves a stored value alone.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.assets import washes
from app.assets.models import Circuit, Line, String, Tagged, Tower
from app.assets.names import name_key, new_tag
from app.assets.register import LOCK
from app.assets.register_files import RegisterFile
from app.assets.schemas import ImportSummary, StringDetails
from app.core import audit
from app.core.database import lock

Values = dict[str, Any]
Place = tuple[int | None, str]
"""The parent's id, and the name key."""

_STRING_COLUMNS = [name for name in StringDetails.model_fields if name != "circuit"]


@dataclass(frozen=True)
class Imported:
    summary: ImportSummary
    changed_string_ids: list[int]


@dataclass(frozen=True)
class _Merged:
    rows: dict[Place, Values]
    added: list[int]
    updated: list[int]


def import_register(db: Session, file: RegisterFile, filename: str) -> Imported:
    lock(db, LOCK)
    entries = file.entries
    wanted_lines: dict[Place, Values] = {}
    for entry in entries:
        wanted_lines.setdefault((None, entry.tower_key[0]), {"name": entry.row.line})
    lines = _merge(db, Line, None, wanted_lines)
    line_ids = [lines.rows[None, entry.tower_key[0]]["id"] for entry in entries]

    wanted_circuits: dict[Place, Values] = {}
    wanted_towers: dict[Place, Values] = {}
    for entry, line_id in zip(entries, line_ids, strict=True):
        details = {"name": entry.row.tower, **file.towers[entry.tower_key]}
        wanted_towers.setdefault((line_id, entry.tower_key[1]), details)
        if circuit := entry.row.circuit:
            wanted_circuits.setdefault((line_id, name_key(circuit)), {"name": circuit})
    circuits = _merge(db, Circuit, "line_id", wanted_circuits, lines)
    towers = _merge(db, Tower, "line_id", wanted_towers, lines)

    wanted_strings: dict[Place, Values] = {}
    for entry, line_id in zip(entries, line_ids, strict=True):
        row = entry.row
        values = {
            name: cell for name in _STRING_COLUMNS if (cell := getattr(row, name)) is not None
        }
        if row.circuit:
            values["circuit_id"] = circuits.rows[line_id, name_key(row.circuit)]["id"]
        tower_id = towers.rows[line_id, entry.tower_key[1]]["id"]
        wanted_strings[tower_id, name_key(row.string)] = {"name": row.string, **values}
    strings = _merge(db, String, "tower_id", wanted_strings, towers)

    dated = [
        (strings.rows[place]["id"], entry.last_washed)
        for place, entry in zip(wanted_strings, entries, strict=True)
        if entry.last_washed
    ]
    washed = washes.add_unless_known(db, dated, f"From {filename}")
    summary = ImportSummary(
        lines_added=len(lines.added),
        towers_added=len(towers.added),
        strings_added=len(strings.added),
        towers_updated=len(towers.updated),
        strings_updated=len(strings.updated),
        strings_unchanged=len(entries) - len(strings.added) - len(strings.updated),
        washes_added=len(washed),
        ignored_columns=file.ignored_columns,
    )
    audit.record(db, "imported a register", f"file {filename}", **summary.model_dump())
    changed_towers = set(towers.updated)
    moved = [row["id"] for row in strings.rows.values() if row["tower_id"] in changed_towers]
    return Imported(summary, sorted({*strings.added, *strings.updated, *washed, *moved}))


def _merge(
    db: Session,
    table: type[Line | Circuit | Tower | String],
    parent_column: str | None,
    wanted: Mapping[Place, Values],
    parents: _Merged | None = None,
) -> _Merged:
    stored = db.connection().execute(sa.select(table.__table__)).mappings()
    rows = {(row.get(parent_column or ""), row["name_key"]): dict(row) for row in stored}
    parent_tags = {row["id"]: row["tag"] for row in parents.rows.values()} if parents else {}
    tags = {row.get("tag") for row in rows.values()}
    new, updates = [], []
    for place, values in wanted.items():
        if row := rows.get(place):
            if changes := {k: v for k, v in values.items() if k != "name" and row[k] != v}:
                updates.append({"id": row["id"], **changes})
            continue
        rows[place] = row = {"name_key": place[1], **values}
        if parent_column:
            row[parent_column] = place[0]
        if issubclass(table, Tagged):
            row["tag"] = new_tag(parent_tags.get(place[0]), row["name"], tags.__contains__)
            tags.add(row["tag"])
        new.append(row)
    if new:
        blank = dict.fromkeys(name for row in new for name in row)
        keys = [
            table.id,
            table.name_key,
            getattr(table, parent_column) if parent_column else sa.null(),
        ]
        inserted = db.connection().execute(
            sa.insert(table).returning(*keys), [blank | row for row in new]
        )
        for row_id, key, parent_id in inserted:
            rows[parent_id, key]["id"] = row_id
    if updates:
        db.execute(sa.update(table), updates)
    return _Merged(rows, [row["id"] for row in new], [row["id"] for row in updates])
