"""One record of danger."""

import re
from datetime import UTC, date, datetime
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op
from safetensors.numpy import load, save

revision = "0004"
down_revision = "0003"

MOMENT = sa.DateTime(timezone=True)
FINDINGS = {
    "flashover": "The current ends as it does in a flashover.",
    "heavy_activity": "Activity is heavy, so the string may be near flashover.",
    "dry_discharge": "There is discharge in dry air.",
}


def upgrade() -> None:
    hazards = op.create_table(
        "hazards",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("string_id", sa.Integer(), sa.ForeignKey("strings.id"), nullable=False),
        sa.Column("kind", sa.String(40), nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("last_at", MOMENT, nullable=False),
        sa.Column("peak_ma", sa.Double()),
        sa.Column("finding", sa.Text(), nullable=False),
        sa.Column("source", sa.String(40), nullable=False),
        sa.Column("witness", sa.Text(), nullable=False),
        sa.Column("recording_id", sa.Integer(), sa.ForeignKey("recordings.id", ondelete="CASCADE")),
        sa.Column("flashover_id", sa.Integer(), sa.ForeignKey("flashovers.id")),
        sa.Column("state", sa.String(40), nullable=False),
        sa.Column("over", sa.Boolean(), nullable=False),
        sa.Column("lasting", sa.Boolean(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("worsened_at", MOMENT, nullable=False),
        sa.Column("pending", sa.Boolean(), nullable=False),
        sa.Column("alarm_id", sa.Integer(), sa.ForeignKey("alarms.id")),
    )
    op.create_index("ix_hazards_string_id_kind_at", "hazards", ["string_id", "kind", "at"])
    op.create_index("ix_hazards_recording_id", "hazards", ["recording_id"])
    op.create_index("ix_hazards_alarm_id", "hazards", ["alarm_id"])
    op.add_column("alarms", sa.Column("muted_until", MOMENT))
    op.add_column("alarms", sa.Column("seen_peak_ma", sa.Double()))
    op.create_index("ix_alarms_muted_until", "alarms", ["muted_until"])
    op.add_column("recordings", sa.Column("episodes", sa.JSON(none_as_null=True)))
    op.add_column("conditions", sa.Column("worst_case_mg_cm2", sa.Double()))
    op.add_column("sensors", sa.Column("heard_at", MOMENT))
    op.execute("UPDATE sensors SET heard_at = coalesce(latest_at, created_at)")
    with op.batch_alter_table("sensors") as batch:
        batch.alter_column("heard_at", existing_type=MOMENT, nullable=False)

    tables = sa.MetaData()
    tables.reflect(op.get_bind(), resolve_fks=False)
    op.bulk_insert(hazards, _hazards_so_far(tables))
    op.drop_table("sensor_warnings")
    _widen_memories(tables.tables["sensors"])
    _have_everything_worked_out(tables)


def _rows(query: sa.Select[*tuple[Any, ...]]) -> list[Any]:
    return list(op.get_bind().execute(query))


def _hazards_so_far(tables: sa.MetaData) -> list[dict[str, Any]]:
    """From reports, verdicts and sensors' alarms, each tied to the alarm that answered it."""
    names = ("alarms", "flashovers", "recordings", "assessments", "sensor_warnings")
    alarms, reports, recordings, verdicts, warnings = (tables.tables[name] for name in names)
    raised: dict[tuple[int, str], list[Any]] = {}
    for alarm in _rows(sa.select(alarms).order_by(alarms.c.id)):
        raised.setdefault((alarm.string_id, alarm.kind), []).append(alarm)
    found = []

    def add(string_id: int, kind: str, at: datetime, known_at: datetime, **more: Any) -> None:
        answering = (
            alarm.id
            for alarm in raised.get((string_id, kind), ())
            if (alarm.closed_at or known_at) >= known_at
            and (alarm.opened_at - known_at).total_seconds() < 3600
        )
        found.append(
            {"string_id": string_id, "kind": kind, "at": at, "last_at": at, "peak_ma": None}
            | {"recording_id": None, "flashover_id": None, "alarm_id": next(answering, None)}
            | {"state": "standing", "over": False, "lasting": False, "pending": False}
            | {"created_at": known_at, "worsened_at": known_at, **more}
        )

    for each in _rows(sa.select(reports).where(reports.c.voided_at.is_(None))):
        told = {"finding": "The string flashed over.", "witness": f"reported by {each.created_by}"}
        add(
            each.string_id,
            "flashover",
            each.occurred_at,
            each.created_at,
            source="report",
            flashover_id=each.id,
            **told,
        )

    by_models = sa.select(sa.func.max(verdicts.c.id)).where(verdicts.c.review.is_(None))
    newest = verdicts.c.id.in_(by_models.group_by(verdicts.c.recording_id).correlate(None))
    shown = sa.select(recordings, verdicts.c.hazard).where(newest, verdicts.c.hazard.is_not(None))
    first_seen = sa.select(
        verdicts.c.recording_id, verdicts.c.hazard, sa.func.min(verdicts.c.created_at)
    ).where(verdicts.c.hazard.is_not(None))
    since = {
        (id_, kind): at for id_, kind, at in _rows(first_seen.group_by("recording_id", "hazard"))
    }
    for each in _rows(shown.where(verdicts.c.recording_id == recordings.c.id)):
        sensor = each.as_uploaded.get("sensor")
        add(
            *(each.string_id, each.hazard, each.captured_at or each.created_at),
            since[each.id, each.hazard],
            finding=FINDINGS[each.hazard],
            source="sensor" if sensor else "upload",
            witness=f"sensor {sensor}" if sensor else each.filename,
            recording_id=each.id,
        )

    warned = {each.string_id: each.at for each in _rows(sa.select(warnings))}
    for same in raised.values():
        for alarm in same:
            if said := re.match(r".*?, (sensor \S+): (.*?\.) [A-Z]", alarm.message):
                peak = re.search(r"(\d+) mA peak", said[2])
                warned_at = warned.get(alarm.string_id) if alarm.kind == "high_current" else None
                add(
                    *(alarm.string_id, alarm.kind, alarm.opened_at, alarm.opened_at),
                    last_at=max(
                        alarm.opened_at, (alarm is same[-1] and warned_at) or alarm.opened_at
                    ),
                    peak_ma=float(peak[1]) if peak else None,
                    finding=said[2],
                    source="sensor",
                    witness=said[1],
                    over=alarm.cleared_at is not None,
                    alarm_id=alarm.id,
                )
    return found


def _widen_memories(sensors: sa.Table) -> None:
    """A sensor now remembers when each episode began, and each period's least current."""
    stored = sa.select(sensors.c.id, sensors.c.memory).where(sensors.c.memory.is_not(None))
    for id_, memory in _rows(stored):
        arrays = load(memory)
        arrays["past"] = np.ascontiguousarray(arrays["past"][:, [0, 1, 0]])
        arrays["began_s"] = arrays["times_s"][1:].copy()
        op.execute(sa.update(sensors).where(sensors.c.id == id_).values(memory=save(arrays)))


def _have_everything_worked_out(tables: sa.MetaData) -> None:
    conditions, jobs = tables.tables["conditions"], tables.tables["jobs"]
    outdated = {"worst_case_mg_cm2": conditions.c.esdd_high, "renewed_on": date(2000, 1, 1)}
    op.execute(sa.update(conditions).values(outdated))
    if _rows(sa.select(tables.tables["recordings"].c.id).limit(1)):
        now = datetime.now(UTC)
        job = {"kind": "scan_stored_current", "payload": {"after_id": 0}, "lane": "heavy"}
        waiting = {"state": "queued", "attempts": 0, "faults": 0, "progress": 0.0}
        op.execute(sa.insert(jobs).values(**job, **waiting, created_at=now, run_after=now))
