"""Highest voltages, a calibration's method and scope, and swabs known only by their day."""

from datetime import UTC, time
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("strings", sa.Column("highest_voltage_kv", sa.Double()))
    op.add_column("swabs", sa.Column("taken_on", sa.Date()))
    op.add_column("swabs", sa.Column("before_wash", sa.Boolean()))
    op.add_column(
        "washes", sa.Column("swab_first", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column(
        "calibrations", sa.Column("method", sa.String(40), nullable=False, server_default="default")
    )
    scopes = op.create_table(
        "calibration_scopes",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("calibration_id", sa.Integer(), sa.ForeignKey("calibrations.id"), nullable=False),
        sa.Column("voltage_kv", sa.Double()),
        sa.Column("material", sa.String(40)),
    )
    op.create_index("ix_calibration_scopes_calibration_id", scopes.name, ["calibration_id"])

    tables, run = sa.MetaData(), op.get_bind().execute
    names = (
        "calibrations",
        "strings",
        "swabs",
        "washes",
        "order_items",
        "preferences",
        "zone_estimates",
    )
    tables.reflect(op.get_bind(), only=names, resolve_fks=False)
    calibrations, strings, swabs, washes, items, preferences, zones = (
        tables.tables[name] for name in names
    )

    for id_, samples in run(sa.select(calibrations.c.id, calibrations.c.lessons)).all():
        learnt = strings.c.id.in_({each["string_id"] for each in samples if each["new"]})
        kinds = sa.select(sa.literal(id_), strings.c.voltage_kv, strings.c.material).where(learnt)
        run(
            sa.insert(scopes).from_select(
                ["calibration_id", "voltage_kv", "material"], kinds.distinct()
            )
        )

    asked = sa.select(items.c.wash_id).where(items.c.swab_first)
    run(sa.update(washes).where(washes.c.id.in_(asked)).values(swab_first=True))

    # An import put a swab with no time at 23:59 on the site's clock.
    site = run(sa.select(preferences.c.choices).where(preferences.c.name == "site")).scalar() or {}
    zone = ZoneInfo(site.get("time_zone", "UTC"))
    for id_, at in run(sa.select(swabs.c.id, swabs.c.taken_at)).all():
        if (local := (at if at.tzinfo else at.replace(tzinfo=UTC)).astimezone(zone)).time() == time(
            23, 59
        ):
            run(sa.update(swabs).where(swabs.c.id == id_).values(taken_on=local.date()))

    run(sa.update(zones).values(pending=True))
