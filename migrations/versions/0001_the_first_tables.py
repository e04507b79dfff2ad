"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "api_tokens",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.String(40), nullable=False),
        sa.Column("secret_hash", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("revoked_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("secret_hash"),
    )
    op.create_table(
        "audit_entries",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("detail", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_audit_entries_subject", "audit_entries", ["subject"])

    op.create_table(
        "crews",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("method", sa.String(40), nullable=False),
        sa.Column("weekdays", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("days_off", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("strings_per_day", sa.Integer(), nullable=False),
        sa.Column("hours_per_day", sa.Double(), nullable=False),
        sa.Column("speed_kmh", sa.Double(), nullable=False),
        sa.Column("latitude", sa.Double(), nullable=True),
        sa.Column("longitude", sa.Double(), nullable=True),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("feed_digest", sa.Text(), nullable=True),
        sa.Column(
            "name_key", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("feed_digest"),
        sa.UniqueConstraint("name_key"),
    )
    op.create_table(
        "done_writes",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("request", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("status", sa.Integer(), nullable=True),
        sa.Column("headers", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("body", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("ix_done_writes_at", "done_writes", ["at"])

    op.create_table(
        "events",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("payload", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_events_kind_at", "events", ["kind", "at"])

    op.create_table(
        "failed_sign_ins",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("username_hash", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("payload", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("lane", sa.String(40), nullable=False),
        sa.Column("state", sa.String(40), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("faults", sa.Integer(), nullable=False),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("run_after", sa.DateTime(timezone=True), nullable=False),
        sa.Column("lease_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("result", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("storage_key", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_jobs_state_lane_run_after", "jobs", ["state", "lane", "run_after"])

    op.create_table(
        "lines",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("criticality", sa.String(40), nullable=False),
        sa.Column("calendar", sa.String(40), nullable=False),
        sa.Column("interval_days", sa.Integer(), nullable=True),
        sa.Column("deadline", sa.Text(), nullable=True),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("external_ref", sa.Text(), nullable=True),
        sa.Column(
            "name_key", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name_key"),
        sa.UniqueConstraint("tag"),
    )
    op.create_index("ix_lines_external_ref", "lines", ["external_ref"])

    op.create_table(
        "originals",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("size_bytes", sa.BigInteger(), nullable=False),
        sa.Column("storage_key", sa.Text(), nullable=False),
        sa.Column("dropped_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("contents", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("sha256"),
    )
    op.create_table(
        "plans",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(40), nullable=False),
        sa.Column("first_day", sa.Date(), nullable=False),
        sa.Column("last_day", sa.Date(), nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=True),
        sa.Column("message", sa.Text(), nullable=True),
        sa.Column("summary", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("basis", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("comparison_job_id", sa.Integer(), nullable=True),
        sa.Column("comparison", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "preferences",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("choices", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "receivers",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("channel", sa.String(40), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("topics", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("secret", sa.Text(), nullable=True),
        sa.Column("old_secret", sa.Text(), nullable=True),
        sa.Column("rotated_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("seen_event", sa.BigInteger(), nullable=False),
        sa.Column("seen_grades_event", sa.BigInteger(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "setups",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column(
            "name_key", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False
        ),
        sa.Column("instrument", sa.String(40), nullable=False),
        sa.Column("string_type", sa.Text(), nullable=True),
        sa.Column("gain_pct", sa.Double(), nullable=True),
        sa.Column("threshold_pct", sa.Double(), nullable=True),
        sa.Column("zoom", sa.Double(), nullable=True),
        sa.Column("standard_distance_m", sa.Double(), nullable=True),
        sa.Column("voltage_kv", sa.Double(), nullable=True),
        sa.Column("options", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name_key"),
    )
    op.create_table(
        "stations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column(
            "name_key", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False
        ),
        sa.Column("latitude", sa.Double(), nullable=True),
        sa.Column("longitude", sa.Double(), nullable=True),
        sa.Column("uses_feed", sa.Boolean(), nullable=False),
        sa.Column("feed_error", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name_key"),
    )
    op.create_table(
        "tallies",
        sa.Column("month", sa.Date(), nullable=False),
        sa.Column("counted_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("event_id", sa.BigInteger(), nullable=False),
        sa.Column("figures", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("month"),
    )
    op.create_table(
        "users",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("username", sa.Text(), nullable=False),
        sa.Column("role", sa.String(40), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("username"),
    )
    op.create_table(
        "zone_estimates",
        sa.Column("zone", sa.Text(), nullable=False),
        sa.Column("says", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("pending", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("zone"),
    )
    op.create_table(
        "browser_sessions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("secret_hash", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("secret_hash"),
    )
    op.create_index("ix_browser_sessions_user_id", "browser_sessions", ["user_id"])

    op.create_table(
        "calibrations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("setup_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(40), nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("storage_key", sa.Text(), nullable=True),
        sa.Column("card", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("lessons", sa.JSON(), nullable=False),
        sa.Column("compared_with", sa.Text(), nullable=True),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("promoted_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("holds", sa.Boolean(), nullable=False),
        sa.Column("lapse", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["setup_id"], ["setups.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_calibrations_job_id", "calibrations", ["job_id"])
    op.create_index("ix_calibrations_setup_id", "calibrations", ["setup_id"])
    op.create_index(
        "uq_calibrations_active",
        "calibrations",
        ["setup_id", "kind"],
        unique=True,
        sqlite_where=sa.text("active"),
        postgresql_where=sa.text("active"),
    )

    op.create_table(
        "circuits",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("line_id", sa.Integer(), nullable=False),
        sa.Column(
            "name_key", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False
        ),
        sa.ForeignKeyConstraint(["line_id"], ["lines.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("line_id", "name_key"),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("receiver_id", sa.Integer(), nullable=False),
        sa.Column("message_id", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(40), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("attempts", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("next_attempt_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["receiver_id"], ["receivers.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_deliveries_receiver_id_id", "deliveries", ["receiver_id", "id"])
    op.create_index(
        "ix_deliveries_state_receiver_id_priority_id",
        "deliveries",
        ["state", "receiver_id", "priority", "id"],
    )

    op.create_table(
        "flights",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("line_id", sa.Integer(), nullable=False),
        sa.Column("setup_id", sa.Integer(), nullable=True),
        sa.Column("crew", sa.Text(), nullable=False),
        sa.Column("shooting_order", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("flown_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("humidity_pct", sa.Double(), nullable=True),
        sa.Column("humidity_source", sa.String(40), nullable=True),
        sa.Column("temperature_c", sa.Double(), nullable=True),
        sa.Column("energised", sa.Boolean(), nullable=True),
        sa.Column("distance_m", sa.Double(), nullable=True),
        sa.Column("undersides_seen", sa.Boolean(), nullable=True),
        sa.Column("several_strings", sa.Boolean(), nullable=True),
        sa.Column("notes", sa.Text(), nullable=True),
        sa.Column("manifest", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("discharge_seen", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["line_id"], ["lines.id"]),
        sa.ForeignKeyConstraint(["setup_id"], ["setups.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_flights_crew", "flights", ["crew"])
    op.create_index("ix_flights_line_id", "flights", ["line_id"])

    op.create_table(
        "invitations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("secret_hash", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=True),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("secret_hash"),
    )
    op.create_table(
        "renderings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("original_id", sa.Integer(), nullable=False),
        sa.Column("options", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=True),
        sa.Column("storage_key", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["original_id"], ["originals.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
    )
    op.create_index("ix_renderings_job_id", "renderings", ["job_id"])

    op.create_table(
        "towers",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("line_id", sa.Integer(), nullable=False),
        sa.Column("latitude", sa.Double(), nullable=True),
        sa.Column("longitude", sa.Double(), nullable=True),
        sa.Column("zone", sa.Text(), nullable=True),
        sa.Column("site_class", sa.Text(), nullable=True),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("external_ref", sa.Text(), nullable=True),
        sa.Column(
            "name_key", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False
        ),
        sa.ForeignKeyConstraint(["line_id"], ["lines.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("line_id", "name_key"),
        sa.UniqueConstraint("tag"),
    )
    op.create_index("ix_towers_external_ref", "towers", ["external_ref"])
    op.create_index("ix_towers_zone", "towers", ["zone"])

    op.create_table(
        "weather_hours",
        sa.Column("station_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("humidity_pct", sa.Double(), nullable=True),
        sa.Column("rain_mm", sa.Double(), nullable=True),
        sa.Column("temperature_c", sa.Double(), nullable=True),
        sa.Column("wind_m_s", sa.Double(), nullable=True),
        sa.Column("is_forecast", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["station_id"], ["stations.id"]),
        sa.PrimaryKeyConstraint("station_id", "at"),
    )
    op.create_table(
        "work_orders",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(40), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("crew", sa.Text(), nullable=False),
        sa.Column("crew_id", sa.Integer(), nullable=True),
        sa.Column("planned_on", sa.Date(), nullable=False),
        sa.Column("method", sa.String(40), nullable=True),
        sa.Column("external_ref", sa.Text(), nullable=True),
        sa.Column("permit", sa.Text(), nullable=True),
        sa.Column("reclose_block", sa.Text(), nullable=True),
        sa.Column("notes", sa.Text(), nullable=True),
        sa.Column("checklist", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("checked", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("issued_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("closed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("closed_by", sa.Text(), nullable=True),
        sa.Column("closing_note", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["crew_id"], ["crews.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_work_orders_crew_id_planned_on", "work_orders", ["crew_id", "planned_on"])
    op.create_index("ix_work_orders_external_ref", "work_orders", ["external_ref"])
    op.create_index("ix_work_orders_planned_on_id", "work_orders", ["planned_on", "id"])
    op.create_index("ix_work_orders_state_planned_on", "work_orders", ["state", "planned_on"])

    op.create_table(
        "outages",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("circuit_id", sa.Integer(), nullable=False),
        sa.Column("line_id", sa.Integer(), nullable=False),
        sa.Column("first_day", sa.Date(), nullable=False),
        sa.Column("last_day", sa.Date(), nullable=False),
        sa.Column("reference", sa.Text(), nullable=True),
        sa.Column("cancelled_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["circuit_id"], ["circuits.id"]),
        sa.ForeignKeyConstraint(["line_id"], ["lines.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_outages_circuit_id_last_day", "outages", ["circuit_id", "last_day"])

    op.create_table(
        "plan_routes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("plan_id", sa.Integer(), nullable=False),
        sa.Column("crew_id", sa.Integer(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("towers", sa.Integer(), nullable=False),
        sa.Column("strings", sa.Integer(), nullable=False),
        sa.Column("late_strings", sa.Integer(), nullable=False),
        sa.Column("travel_km", sa.Double(), nullable=False),
        sa.Column("minutes", sa.Double(), nullable=False),
        sa.Column("order_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["crew_id"], ["crews.id"]),
        sa.ForeignKeyConstraint(["order_id"], ["work_orders.id"]),
        sa.ForeignKeyConstraint(["plan_id"], ["plans.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("plan_id", "day", "crew_id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "station_links",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("station_id", sa.Integer(), nullable=False),
        sa.Column("line_id", sa.Integer(), nullable=False),
        sa.Column("tower_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["line_id"], ["lines.id"]),
        sa.ForeignKeyConstraint(["station_id"], ["stations.id"]),
        sa.ForeignKeyConstraint(["tower_id"], ["towers.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_station_links_station_id", "station_links", ["station_id"])

    op.create_table(
        "strings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("tower_id", sa.Integer(), nullable=False),
        sa.Column("circuit_id", sa.Integer(), nullable=True),
        sa.Column("phase", sa.Text(), nullable=True),
        sa.Column("orientation", sa.Text(), nullable=True),
        sa.Column("voltage_kv", sa.Double(), nullable=True),
        sa.Column("creepage_mm", sa.Double(), nullable=True),
        sa.Column("material", sa.String(40), nullable=True),
        sa.Column("wash_interval_days", sa.Integer(), nullable=True),
        sa.Column("registered_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("retired_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("external_ref", sa.Text(), nullable=True),
        sa.Column(
            "name_key", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False
        ),
        sa.ForeignKeyConstraint(["circuit_id"], ["circuits.id"]),
        sa.ForeignKeyConstraint(["tower_id"], ["towers.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("tag"),
        sa.UniqueConstraint("tower_id", "name_key"),
    )
    op.create_index("ix_strings_circuit_id", "strings", ["circuit_id"])
    op.create_index("ix_strings_external_ref", "strings", ["external_ref"])
    op.create_index(
        "ix_strings_retired",
        "strings",
        ["id"],
        sqlite_where=sa.text("retired_at IS NOT NULL"),
        postgresql_where=sa.text("retired_at IS NOT NULL"),
    )

    op.create_table(
        "tracks",
        sa.Column("flight_id", sa.Integer(), nullable=False),
        sa.Column("stem", sa.Text(), nullable=False),
        sa.Column("track", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["flight_id"], ["flights.id"]),
        sa.PrimaryKeyConstraint("flight_id", "stem"),
    )
    op.create_table(
        "adjustments",
        sa.Column("string_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(40), nullable=False),
        sa.Column("day", sa.Date(), nullable=True),
        sa.Column("crew_id", sa.Integer(), nullable=True),
        sa.Column("until", sa.Date(), nullable=False),
        sa.Column("why", sa.Text(), nullable=True),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("risk", sa.Double(), nullable=False),
        sa.Column("flashed_over", sa.Boolean(), nullable=False),
        sa.Column("evidence_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("last_washed_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["crew_id"], ["crews.id"]),
        sa.ForeignKeyConstraint(["string_id"], ["strings.id"]),
        sa.PrimaryKeyConstraint("string_id"),
    )
    op.create_table(
        "conditions",
        sa.Column("string_id", sa.Integer(), nullable=False),
        sa.Column("status", sa.String(40), nullable=False),
        sa.Column("grade", sa.String(40), nullable=True),
        sa.Column("esdd_mg_cm2", sa.Double(), nullable=True),
        sa.Column("esdd_low", sa.Double(), nullable=True),
        sa.Column("esdd_high", sa.Double(), nullable=True),
        sa.Column("trusted", sa.Boolean(), nullable=False),
        sa.Column("inferred", sa.Boolean(), nullable=False),
        sa.Column("basis", sa.String(40), nullable=True),
        sa.Column("conflict", sa.Boolean(), nullable=False),
        sa.Column("hazard", sa.String(40), nullable=True),
        sa.Column("flashed_over", sa.Boolean(), nullable=False),
        sa.Column("limit_mg_cm2", sa.Double(), nullable=True),
        sa.Column("limit_on", sa.Date(), nullable=True),
        sa.Column("build_up_mg_cm2_year", sa.Double(), nullable=True),
        sa.Column("evidence_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("stale_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("last_washed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("needs_inspection", sa.Boolean(), nullable=False),
        sa.Column("inspect_on", sa.Date(), nullable=True),
        sa.Column("inspect_worth", sa.Double(), nullable=False),
        sa.Column("calendar_due_on", sa.Date(), nullable=True),
        sa.Column("postponed", sa.Boolean(), nullable=False),
        sa.Column("relies_on_zone", sa.Boolean(), nullable=False),
        sa.Column("due_on", sa.Date(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("risk", sa.Double(), nullable=False),
        sa.Column("rank", sa.Double(), nullable=False),
        sa.Column("renewed_on", sa.Date(), nullable=False),
        sa.ForeignKeyConstraint(["string_id"], ["strings.id"]),
        sa.PrimaryKeyConstraint("string_id"),
    )
    op.create_index("ix_conditions_conflict_string_id", "conditions", ["conflict", "string_id"])
    op.create_index(
        "ix_conditions_due", "conditions", ["due_on", "rank", "string_id", "risk", "grade"]
    )
    op.create_index(
        "ix_conditions_grade_rank_string_id", "conditions", ["grade", "rank", "string_id"]
    )
    op.create_index("ix_conditions_inspect_on_string_id", "conditions", ["inspect_on", "string_id"])
    op.create_index(
        "ix_conditions_worst",
        "conditions",
        ["rank", "string_id", "trusted", "inferred", "postponed", "needs_inspection"],
    )
    op.create_index("ix_conditions_renewed_on", "conditions", ["renewed_on"])
    op.create_index("ix_conditions_stale_at", "conditions", ["stale_at"])
    op.create_index(
        "ix_conditions_status_rank_string_id", "conditions", ["status", "rank", "string_id"]
    )

    op.create_table(
        "flashovers",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("string_id", sa.Integer(), nullable=False),
        sa.Column("occurred_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("voided_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("void_reason", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["string_id"], ["strings.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "ix_flashovers_string_id_occurred_at", "flashovers", ["string_id", "occurred_at"]
    )

    op.create_table(
        "live_approvals",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("string_id", sa.Integer(), nullable=False),
        sa.Column("engineer", sa.Text(), nullable=False),
        sa.Column("why", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("evidence_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("last_washed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("esdd_high", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["string_id"], ["strings.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_live_approvals_string_id", "live_approvals", ["string_id"])

    op.create_table(
        "order_entries",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("order_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("kind", sa.String(40), nullable=False),
        sa.Column("string_id", sa.Integer(), nullable=True),
        sa.Column("text", sa.Text(), nullable=True),
        sa.Column("detail", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("storage_key", sa.Text(), nullable=True),
        sa.Column("made_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("sent_by", sa.Text(), nullable=False),
        sa.Column("state", sa.String(40), nullable=False),
        sa.Column("doubt", sa.Text(), nullable=True),
        sa.Column("reviewed_by", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["order_id"], ["work_orders.id"]),
        sa.ForeignKeyConstraint(["string_id"], ["strings.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("order_id", "key"),
    )
    op.create_index("ix_order_entries_state_order_id", "order_entries", ["state", "order_id"])

    op.create_table(
        "plan_surveys",
        sa.Column("plan_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(40), nullable=False),
        sa.Column("string_id", sa.Integer(), nullable=False),
        sa.Column("worth", sa.Double(), nullable=False),
        sa.Column("day", sa.Date(), nullable=True),
        sa.ForeignKeyConstraint(["plan_id"], ["plans.id"]),
        sa.ForeignKeyConstraint(["string_id"], ["strings.id"]),
        sa.PrimaryKeyConstraint("plan_id", "position"),
    )
    op.create_table(
        "recordings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("string_id", sa.Integer(), nullable=False),
        sa.Column("original_id", sa.Integer(), nullable=False),
        sa.Column("setup_id", sa.Integer(), nullable=True),
        sa.Column("flight_id", sa.Integer(), nullable=True),
        sa.Column("filename", sa.Text(), nullable=False),
        sa.Column("options", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("as_uploaded", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("captured_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("humidity_pct", sa.Double(), nullable=True),
        sa.Column("humidity_source", sa.String(40), nullable=True),
        sa.Column("temperature_c", sa.Double(), nullable=True),
        sa.Column("energised", sa.Boolean(), nullable=True),
        sa.Column("distance_m", sa.Double(), nullable=True),
        sa.Column("undersides_seen", sa.Boolean(), nullable=True),
        sa.Column("several_strings", sa.Boolean(), nullable=True),
        sa.Column("notes", sa.Text(), nullable=True),
        sa.Column("state", sa.String(40), nullable=False),
        sa.Column("corrected", sa.Boolean(), nullable=False),
        sa.Column("needs", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("message", sa.Text(), nullable=True),
        sa.Column("job_id", sa.Integer(), nullable=True),
        sa.Column("measurement_id", sa.Integer(), nullable=True),
        sa.Column("measurement_kind", sa.String(40), nullable=True),
        sa.Column("assessment_id", sa.Integer(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["flight_id"], ["flights.id"]),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["original_id"], ["originals.id"]),
        sa.ForeignKeyConstraint(["setup_id"], ["setups.id"]),
        sa.ForeignKeyConstraint(["string_id"], ["strings.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_recordings_assessment_id", "recordings", ["assessment_id"])
    op.create_index("ix_recordings_flight_id", "recordings", ["flight_id"])
    op.create_index("ix_recordings_job_id", "recordings", ["job_id"])
    op.create_index("ix_recordings_measurement_id", "recordings", ["measurement_id"])
    op.create_index("ix_recordings_original_id", "recordings", ["original_id"])
    op.create_index("ix_recordings_setup_id", "recordings", ["setup_id"])
    op.create_index(
        "ix_recordings_setup_id_measurement_kind_captured_at",
        "recordings",
        ["setup_id", "measurement_kind", "captured_at"],
    )
    op.create_index("ix_recordings_state_id", "recordings", ["state", "id"])
    op.create_index(
        "ix_recordings_string_id_captured_at", "recordings", ["string_id", "captured_at"]
    )

    op.create_table(
        "reference_strings",
        sa.Column("string_id", sa.Integer(), nullable=False),
        sa.Column("zone", sa.Text(), nullable=False),
        sa.Column("says", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["string_id"], ["strings.id"]),
        sa.PrimaryKeyConstraint("string_id"),
    )
    op.create_index("ix_reference_strings_zone", "reference_strings", ["zone"])

    op.create_table(
        "savings",
        sa.Column("string_id", sa.Integer(), nullable=False),
        sa.Column("put_off", sa.Double(), nullable=False),
        sa.Column("counted_to", sa.Date(), nullable=True),
        sa.Column("brought_forward", sa.Double(), nullable=False),
        sa.Column("inspections", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["string_id"], ["strings.id"]),
        sa.PrimaryKeyConstraint("string_id"),
    )
    op.create_table(
        "sensor_warnings",
        sa.Column("string_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["string_id"], ["strings.id"]),
        sa.PrimaryKeyConstraint("string_id"),
    )
    op.create_table(
        "sensors",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("string_id", sa.Integer(), nullable=False),
        sa.Column("setup_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(40), nullable=False),
        sa.Column("rate_hz", sa.Integer(), nullable=True),
        sa.Column("mains_hz", sa.Integer(), nullable=True),
        sa.Column("sample_format", sa.String(40), nullable=True),
        sa.Column("ma_per_unit", sa.Double(), nullable=True),
        sa.Column("limit_ma", sa.Double(), nullable=True),
        sa.Column("silent_minutes", sa.Integer(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("retired_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("latest_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("latest_peak_ma", sa.Double(), nullable=True),
        sa.Column("good_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("silent_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("window_due_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("memory", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["setup_id"], ["setups.id"]),
        sa.ForeignKeyConstraint(["string_id"], ["strings.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_sensors_name", "sensors", ["name"])
    op.create_index("ix_sensors_string_id", "sensors", ["string_id"])

    op.create_table(
        "swabs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("string_id", sa.Integer(), nullable=False),
        sa.Column("taken_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("esdd_mg_cm2", sa.Double(), nullable=False),
        sa.Column("nsdd_mg_cm2", sa.Double(), nullable=True),
        sa.Column("disc", sa.Integer(), nullable=True),
        sa.Column("surface", sa.String(40), nullable=False),
        sa.Column("conductivity_us_cm", sa.Double(), nullable=True),
        sa.Column("blank_us_cm", sa.Double(), nullable=True),
        sa.Column("temperature_c", sa.Double(), nullable=True),
        sa.Column("volume_ml", sa.Double(), nullable=True),
        sa.Column("area_cm2", sa.Double(), nullable=True),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("voided_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("void_reason", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["string_id"], ["strings.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_swabs_string_id_taken_at", "swabs", ["string_id", "taken_at"])

    op.create_table(
        "told_grades",
        sa.Column("receiver_id", sa.Integer(), nullable=False),
        sa.Column("string_id", sa.Integer(), nullable=False),
        sa.Column("grade", sa.String(40), nullable=True),
        sa.Column("status", sa.String(40), nullable=False),
        sa.ForeignKeyConstraint(["receiver_id"], ["receivers.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["string_id"], ["strings.id"]),
        sa.PrimaryKeyConstraint("receiver_id", "string_id"),
    )
    op.create_table(
        "washes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("string_id", sa.Integer(), nullable=False),
        sa.Column("washed_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("voided_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("void_reason", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["string_id"], ["strings.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_washes_string_id_washed_at", "washes", ["string_id", "washed_at"])

    op.create_table(
        "alarms",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("string_id", sa.Integer(), nullable=False),
        sa.Column("recording_id", sa.Integer(), nullable=True),
        sa.Column("kind", sa.String(40), nullable=False),
        sa.Column("state", sa.String(40), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("opened_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("acknowledged_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("acknowledged_by", sa.Text(), nullable=True),
        sa.Column("cleared_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("closed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("closed_by", sa.Text(), nullable=True),
        sa.Column("closing_note", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["recording_id"], ["recordings.id"]),
        sa.ForeignKeyConstraint(["string_id"], ["strings.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_alarms_recording_id", "alarms", ["recording_id"])
    op.create_index("ix_alarms_state_id", "alarms", ["state", "id"])
    op.create_index("ix_alarms_string_id", "alarms", ["string_id"])

    op.create_table(
        "clips",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("flight_id", sa.Integer(), nullable=False),
        sa.Column("filename", sa.Text(), nullable=False),
        sa.Column("size_bytes", sa.BigInteger(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=True),
        sa.Column("parent_id", sa.Integer(), nullable=True),
        sa.Column("part", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("is_cut", sa.Boolean(), nullable=False),
        sa.Column("set_aside", sa.Boolean(), nullable=False),
        sa.Column("details", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("state", sa.String(40), nullable=False),
        sa.Column("message", sa.Text(), nullable=True),
        sa.Column("original_id", sa.Integer(), nullable=True),
        sa.Column("job_id", sa.Integer(), nullable=True),
        sa.Column("thumbnail_storage_key", sa.Text(), nullable=True),
        sa.Column("measurement_storage_key", sa.Text(), nullable=True),
        sa.Column("measured", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("first_look", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("hazard", sa.String(40), nullable=True),
        sa.Column("tower_id", sa.Integer(), nullable=True),
        sa.Column("string_id", sa.Integer(), nullable=True),
        sa.Column("confirmed_by", sa.Text(), nullable=True),
        sa.Column("recording_id", sa.Integer(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["flight_id"], ["flights.id"]),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["original_id"], ["originals.id"]),
        sa.ForeignKeyConstraint(["parent_id"], ["clips.id"]),
        sa.ForeignKeyConstraint(["recording_id"], ["recordings.id"]),
        sa.ForeignKeyConstraint(["string_id"], ["strings.id"]),
        sa.ForeignKeyConstraint(["tower_id"], ["towers.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_clips_flight_id", "clips", ["flight_id"])
    op.create_index("ix_clips_job_id", "clips", ["job_id"])
    op.create_index("ix_clips_original_id", "clips", ["original_id"])
    op.create_index("ix_clips_parent_id", "clips", ["parent_id"])
    op.create_index("ix_clips_recording_id", "clips", ["recording_id"])
    op.create_index("ix_clips_string_id_flight_id", "clips", ["string_id", "flight_id"])

    op.create_table(
        "measurements",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("recording_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(40), nullable=False),
        sa.Column("storage_key", sa.Text(), nullable=False),
        sa.Column("options", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("read_as", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("duration_s", sa.Double(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["recording_id"], ["recordings.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_measurements_recording_id", "measurements", ["recording_id"])
    op.create_index("ix_measurements_storage_key", "measurements", ["storage_key"])

    op.create_table(
        "order_items",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("order_id", sa.Integer(), nullable=False),
        sa.Column("string_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("grade", sa.String(40), nullable=True),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("swab_first", sa.Boolean(), nullable=False),
        sa.Column("held", sa.Boolean(), nullable=False),
        sa.Column("outcome", sa.String(40), nullable=False),
        sa.Column("marked_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("skip_reason", sa.Text(), nullable=True),
        sa.Column("wash_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["order_id"], ["work_orders.id"]),
        sa.ForeignKeyConstraint(["string_id"], ["strings.id"]),
        sa.ForeignKeyConstraint(["wash_id"], ["washes.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "ix_order_items_held_string",
        "order_items",
        ["string_id"],
        unique=True,
        sqlite_where=sa.text("held = 1"),
        postgresql_where=sa.text("held"),
    )
    op.create_index("ix_order_items_order_id", "order_items", ["order_id"])
    op.create_index("ix_order_items_string_id", "order_items", ["string_id"])
    op.create_index("ix_order_items_wash_id", "order_items", ["wash_id"])

    op.create_table(
        "plan_items",
        sa.Column("plan_id", sa.Integer(), nullable=False),
        sa.Column("string_id", sa.Integer(), nullable=False),
        sa.Column("route_id", sa.Integer(), nullable=True),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("obstacle", sa.String(40), nullable=True),
        sa.Column("risk", sa.Double(), nullable=False),
        sa.Column("due_on", sa.Date(), nullable=True),
        sa.Column("evidence_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("last_washed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("hazard", sa.String(40), nullable=True),
        sa.Column("circuit_id", sa.Integer(), nullable=True),
        sa.Column("awaits_approval", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["plan_id"], ["plans.id"]),
        sa.ForeignKeyConstraint(["route_id"], ["plan_routes.id"]),
        sa.ForeignKeyConstraint(["string_id"], ["conditions.string_id"]),
        sa.PrimaryKeyConstraint("plan_id", "string_id"),
    )
    op.create_index("ix_plan_items_route_id_position", "plan_items", ["route_id", "position"])

    op.create_table(
        "sensor_blocks",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("sensor_id", sa.Integer(), nullable=False),
        sa.Column("start_s", sa.Double(), nullable=False),
        sa.Column("end_s", sa.Double(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("rows", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["sensor_id"], ["sensors.id"]),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_sensor_blocks_sensor_id_closed_start_s",
        "sensor_blocks",
        ["sensor_id", "closed", "start_s"],
    )
    op.create_index("ix_sensor_blocks_sensor_id_start_s", "sensor_blocks", ["sensor_id", "start_s"])

    op.create_table(
        "sensor_fragments",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("sensor_id", sa.Integer(), nullable=False),
        sa.Column("first", sa.BigInteger(), nullable=False),
        sa.Column("end", sa.BigInteger(), nullable=False),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("samples_ma", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["sensor_id"], ["sensors.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_sensor_fragments_sensor_id_end", "sensor_fragments", ["sensor_id", "end"])
    op.create_index(
        "ix_sensor_fragments_sensor_id_first", "sensor_fragments", ["sensor_id", "first"]
    )

    op.create_table(
        "sensor_summaries",
        sa.Column("sensor_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("readings", sa.Integer(), nullable=False),
        sa.Column("median_ma", sa.Double(), nullable=False),
        sa.Column("highest_ma", sa.Double(), nullable=False),
        sa.Column("humidity_pct", sa.Double(), nullable=True),
        sa.Column("pulses_low", sa.Integer(), nullable=False),
        sa.Column("pulses_middle", sa.Integer(), nullable=False),
        sa.Column("pulses_high", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["sensor_id"], ["sensors.id"]),
        sa.PrimaryKeyConstraint("sensor_id", "at"),
    )
    op.create_table(
        "sensor_windows",
        sa.Column("recording_id", sa.Integer(), nullable=False),
        sa.Column("sensor_id", sa.Integer(), nullable=False),
        sa.Column("end_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["recording_id"], ["recordings.id"]),
        sa.ForeignKeyConstraint(["sensor_id"], ["sensors.id"]),
        sa.PrimaryKeyConstraint("recording_id"),
    )
    op.create_index("ix_sensor_windows_sensor_id", "sensor_windows", ["sensor_id"])

    op.create_table(
        "assessments",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("recording_id", sa.Integer(), nullable=False),
        sa.Column("measurement_id", sa.Integer(), nullable=False),
        sa.Column("status", sa.String(40), nullable=False),
        sa.Column("grade", sa.String(40), nullable=True),
        sa.Column("esdd_mg_cm2", sa.Double(), nullable=True),
        sa.Column("esdd_low", sa.Double(), nullable=True),
        sa.Column("esdd_high", sa.Double(), nullable=True),
        sa.Column("reason", sa.String(40), nullable=True),
        sa.Column("hazard", sa.String(40), nullable=True),
        sa.Column("out_of_range", sa.Boolean(), nullable=False),
        sa.Column("upper_bound_only", sa.Boolean(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("calibration_id", sa.Integer(), nullable=True),
        sa.Column("activity", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("explanation", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("why", sa.Text(), nullable=True),
        sa.Column("review", sa.String(40), nullable=True),
        sa.Column("doubt", sa.String(40), nullable=True),
        sa.ForeignKeyConstraint(["calibration_id"], ["calibrations.id"]),
        sa.ForeignKeyConstraint(["measurement_id"], ["measurements.id"]),
        sa.ForeignKeyConstraint(["recording_id"], ["recordings.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_assessments_doubt_created_at", "assessments", ["doubt", "created_at"])
    op.create_index("ix_assessments_measurement_id", "assessments", ["measurement_id"])
    op.create_index("ix_assessments_recording_id", "assessments", ["recording_id"])

    op.create_table(
        "transfers",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("size_bytes", sa.BigInteger(), nullable=False),
        sa.Column("received_bytes", sa.BigInteger(), nullable=False),
        sa.Column("stated", sa.Text(), nullable=False),
        sa.Column("upload", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("clip_id", sa.Integer(), nullable=True),
        sa.Column("recording_id", sa.Integer(), nullable=True),
        sa.Column("state", sa.String(40), nullable=False),
        sa.Column("message", sa.Text(), nullable=True),
        sa.Column("job_id", sa.Integer(), nullable=True),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["clip_id"], ["clips.id"]),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["recording_id"], ["recordings.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("token"),
    )
    op.create_index("ix_transfers_clip_id", "transfers", ["clip_id"])
    op.create_index("ix_transfers_expires_at", "transfers", ["expires_at"])
    op.create_index("ix_transfers_job_id", "transfers", ["job_id"])
    op.create_index("ix_transfers_recording_id", "transfers", ["recording_id"])

    op.create_table(
        "transfer_parts",
        sa.Column("transfer_id", sa.Integer(), nullable=False),
        sa.Column("offset_bytes", sa.BigInteger(), nullable=False),
        sa.Column("storage_key", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["transfer_id"], ["transfers.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("transfer_id", "offset_bytes"),
    )

    # These point at tables that point back, so they can only be added now.
    with op.batch_alter_table("recordings") as table:
        table.create_foreign_key(
            "fk_recordings_assessment_id", "assessments", ["assessment_id"], ["id"]
        )
        table.create_foreign_key(
            "fk_recordings_measurement_id", "measurements", ["measurement_id"], ["id"]
        )
