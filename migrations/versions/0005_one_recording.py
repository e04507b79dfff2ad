"""A flight's file is a recording from its arrival, and a recording can be voided."""

from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

CONDITIONS = (
    *("humidity_pct", "humidity_source", "temperature_c", "energised", "distance_m"),
    *("undersides_seen", "several_strings", "notes", "setup_id"),
)
MOVED = ("state", "job_id", "thumbnail_storage_key", "measurement_storage_key", "measured")
STATES = {"failed": "failed", "measuring": "queued"}


def upgrade() -> None:
    with op.batch_alter_table("recordings") as batch:
        batch.alter_column("string_id", existing_type=sa.Integer(), nullable=True)
        batch.add_column(sa.Column("proposed_string_id", sa.Integer()))
        batch.add_column(sa.Column("thumbnail_storage_key", sa.Text()))
        batch.add_column(sa.Column("twin_id", sa.Integer()))
        batch.add_column(sa.Column("voided_at", sa.DateTime(timezone=True)))
        batch.add_column(sa.Column("void_reason", sa.Text()))
        batch.create_foreign_key(
            "fk_recordings_proposed_string_id", "strings", ["proposed_string_id"], ["id"]
        )
        batch.create_foreign_key("fk_recordings_twin_id", "recordings", ["twin_id"], ["id"])
        for name in ("proposed_string_id", "twin_id"):
            batch.create_index(f"ix_recordings_{name}", [name])
    op.add_column("clips", _flag("is_repeat"))
    op.add_column("clips", _flag("by_order"))
    op.execute(
        "UPDATE recordings SET thumbnail_storage_key = (SELECT max(thumbnail_storage_key) "
        "FROM clips WHERE recording_id = recordings.id) WHERE flight_id IS NOT NULL"
    )

    tables = sa.MetaData()
    tables.reflect(op.get_bind(), resolve_fks=False)
    clips = tables.tables["clips"]
    unrecorded = sa.select(clips).where(clips.c.recording_id.is_(None), clips.c.original_id > 0)
    for clip in op.get_bind().execute(unrecorded.order_by(clips.c.id)).all():
        _record(tables, clip)
    op.execute("UPDATE clips SET is_repeat = true WHERE state = 'repeat'")
    op.execute("UPDATE clips SET message = NULL WHERE original_id IS NOT NULL AND NOT is_repeat")
    with op.batch_alter_table("clips") as batch:
        batch.drop_index("ix_clips_job_id")
        for name in (*MOVED, "first_look", "hazard"):
            batch.drop_column(name)


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


def _record(tables: sa.MetaData, clip: Any) -> None:
    """With no string. A job then applies its manifest, telemetry and any confirmed string."""
    run, now = op.get_bind().execute, datetime.now(UTC)

    def insert(name: str, **values: Any) -> int:
        table = tables.tables[name]
        return int(run(sa.insert(table).values(values).returning(table.c.id)).scalar_one())

    def update(name: str, row_id: int, **values: Any) -> None:
        run(sa.update(table := tables.tables[name]).where(table.c.id == row_id).values(values))

    flights = tables.tables["flights"]
    flight = run(sa.select(flights).where(flights.c.id == clip.flight_id)).one()
    is_idle = clip.is_cut or clip.set_aside or clip.state == "repeat"
    made = {"created_at": clip.created_at}
    recording_id = insert(
        "recordings",
        **made,
        **{name: getattr(flight, name) for name in CONDITIONS},
        original_id=clip.original_id,
        flight_id=flight.id,
        filename=PurePosixPath(clip.filename).name,
        options=clip.part,
        as_uploaded={},
        captured_at=flight.flown_at,
        state="done" if is_idle else STATES.get(clip.state, "done"),
        corrected=False,
        needs=[],
        message=None if is_idle else clip.message,
        thumbnail_storage_key=clip.thumbnail_storage_key,
        created_by=flight.created_by,
        voided_at=now if is_idle else None,
        void_reason="Its clip was cut, set aside or a repeat." if is_idle else None,
    )
    update("clips", clip.id, recording_id=recording_id)
    if clip.measured:
        own = {"recording_id": recording_id, **made}
        key = clip.measurement_storage_key
        measured = {
            "measurement_id": insert("measurements", **own, **clip.measured, storage_key=key)
        }
        update("recordings", recording_id, **measured, measurement_kind=clip.measured["kind"])
        if clip.first_look:
            unknown = {"out_of_range": False, "upper_bound_only": False, "activity": {}}
            said = {"message": "A first look.", "model": "none", "created_by": "Creepage"}
            insert("assessments", **own, **measured, **clip.first_look, **unknown, **said)
    if not is_idle and (clip.state == "measured" or (clip.state == "failed" and clip.string_id)):
        job = {"kind": "measure_clip", "payload": {"clip_id": clip.id}, "lane": "quick"}
        waiting = {"state": "queued", "attempts": 0, "faults": 0, "progress": 0.0}
        insert("jobs", **job, **waiting, created_at=now, run_after=now)
