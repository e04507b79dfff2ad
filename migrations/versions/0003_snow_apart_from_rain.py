"""Snow is kept apart from rain, and the feed's coming hour is a forecast."""

from datetime import timedelta

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

stations = sa.table("stations", sa.column("id"), sa.column("uses_feed", sa.Boolean()))
hours = sa.table(
    "weather_hours",
    sa.column("station_id"),
    sa.column("at", sa.DateTime(timezone=True)),
    sa.column("is_forecast", sa.Boolean()),
)


def upgrade() -> None:
    op.add_column("weather_hours", sa.Column("snow_mm", sa.Double(), nullable=True))
    # Each fetch stored its first coming hour as observed. Unless a later fetch replaced it, that
    # hour lies just before a forecast.
    db = op.get_bind()
    fed = hours.c.station_id.in_(sa.select(stations.c.id).where(stations.c.uses_feed))
    coming = sa.select(hours.c.station_id, hours.c.at).where(fed, hours.c.is_forecast)
    forecasts = {(station_id, at) for station_id, at in db.execute(coming)}
    for station_id, at in {(each, at - timedelta(hours=1)) for each, at in forecasts} - forecasts:
        mistaken = hours.update().where(hours.c.station_id == station_id, hours.c.at == at)
        db.execute(mistaken.values(is_forecast=True))
