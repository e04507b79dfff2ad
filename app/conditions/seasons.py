"""Zones' risk seasons, and the seasons that a station's wet hours suggest."""

from collections import Counter
from collections.abc import Collection
from typing import Self

import sqlalchemy as sa
from pydantic import Field, model_validator
from sqlalchemy.orm import Session

from app.assets import yearly
from app.assets.models import Line, String, Tower, ZoneSeason
from app.core import audit, changes
from app.core.database import upsert
from app.core.errors import NotFoundError
from app.core.fields import Input, Name, Output, RowId
from app.core.orm import fetch
from app.weather import service as weather
from app.weather.models import Station, WeatherHour
from ml.forecast.rules import WET_HUMIDITY_PCT
from ml.forecast.seasons import RiskSeason, propose_seasons

LEAST_HOURS_A_MONTH = 240


class ZoneSeasonIn(Input):
    zone: Name
    season: yearly.Seasons = Field(description="Like `1 Nov to 28 Feb`; or `none`.")


class ZoneSeasonOut(Output):
    zone: str
    season: str | None


class SeasonPlace(Input):
    line_id: RowId | None = None
    zone: Name | None = None

    @model_validator(mode="after")
    def names_one_place(self) -> Self:
        if (self.line_id is None) == (self.zone is None):
            raise ValueError("Give either a line or a zone.")
        return self


class SeasonProposal(Output):
    season: str | None
    reason: str


def of_zones(db: Session, names: Collection[str | None] | None = None) -> dict[str | None, str]:
    """As stored. None asks about every zone."""
    stored = sa.select(ZoneSeason.zone, ZoneSeason.season).order_by(ZoneSeason.zone)
    wanted = stored if names is None else stored.where(ZoneSeason.zone.in_(names))
    return dict(db.execute(wanted).all())


def of_place(line: Line, zone_season: str | None) -> tuple[RiskSeason, ...]:
    return yearly.seasons_in(line.season) + yearly.seasons_in(zone_season)


def listed(db: Session) -> list[ZoneSeasonOut]:
    """Every zone in the register."""
    stored, named = of_zones(db), sa.select(Tower.zone).distinct().order_by(Tower.zone)
    return [_out(zone, stored.get(zone)) for zone in db.scalars(named) if zone]


def of_zone(db: Session, zone: str) -> ZoneSeasonOut:
    _require(db, zone)
    return _out(zone, of_zones(db, [zone]).get(zone))


def save(db: Session, typed: ZoneSeasonIn) -> ZoneSeasonOut:
    saved = _out(typed.zone, typed.season)
    if saved != of_zone(db, typed.zone):
        upsert(db, ZoneSeason, [typed.model_dump()], lambda sent: {"season": sent.season})
        audit.record(db, "changed a zone's risk seasons", "settings seasons", **saved.model_dump())
        in_zone = sa.select(String.id).join(String.tower).where(Tower.zone == typed.zone)
        changes.mark(db, db.scalars(in_zone))
    return saved


def propose(db: Session, place: SeasonPlace) -> SeasonProposal:
    """From the station that serves most of its towers."""
    if place.line_id:
        among = Tower.line_id == fetch(db, Line, place.line_id).id
    else:
        among = Tower.zone == _require(db, place.zone)
    stations = Counter(
        weather.stations_of(db, db.scalars(sa.select(Tower.id).where(among)).all()).values()
    )
    if not stations:
        return SeasonProposal(season=None, reason="No weather station serves its towers.")
    station = fetch(db, Station, max(sorted(stations), key=stations.__getitem__))
    month = sa.extract("month", WeatherHour.at)
    is_wet = sa.case((WeatherHour.humidity_pct >= WET_HUMIDITY_PCT, 1), else_=0)
    months = db.execute(
        sa.select(sa.func.sum(is_wet), sa.func.count(WeatherHour.humidity_pct))
        .where(WeatherHour.station_id == station.id, ~WeatherHour.is_forecast)
        .group_by(month)
        .order_by(month)
    ).all()
    if len(months) < 12 or any(hours < LEAST_HOURS_A_MONTH for _, hours in months):
        reason = f"{station.name} needs humidity on record for every month of the year."
        return SeasonProposal(season=None, reason=reason)
    season = yearly.spelt_seasons(propose_seasons([wet / hours for wet, hours in months]))
    reason = f"Most of the wet hours at {station.name} fall in {season}."
    return SeasonProposal(
        season=season, reason=reason if season else f"No season stands out at {station.name}."
    )


def _require(db: Session, zone: str | None) -> str:
    if not (found := db.scalar(sa.select(Tower.zone).where(Tower.zone == zone).limit(1))):
        raise NotFoundError(f"No tower is in the zone “{zone}”. Spell it as the register does.")
    return found


def _out(zone: str, stored: str | None) -> ZoneSeasonOut:
    return ZoneSeasonOut(zone=zone, season=yearly.spelt_seasons(yearly.seasons_in(stored)))
