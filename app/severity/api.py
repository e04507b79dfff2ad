from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query, Request

from app.accounts.access import Crew, Planner, Viewer
from app.core.fields import RowId, Why
from app.core.paging import Listing, Paging, page_of
from app.core.web import bodies
from app.imports import web as imports
from app.imports.schemas import ImportOptions
from app.severity import importing, stations, zones
from app.severity.importing import DepositsImported
from app.severity.models import MonitoringStation
from app.severity.schemas import (
    DepositReadingIn,
    DepositReadingOut,
    MonitoringStationIn,
    MonitoringStationOut,
    SiteSeverity,
)

router = APIRouter(tags=["Insulation"])


@router.get("/severity")
def get_site_severity(caller: Viewer) -> SiteSeverity:
    """Each zone's yearly highest deposits and its class, beside the register's."""
    with caller.read() as db:
        return SiteSeverity(zones=zones.beside_register(db))


@router.get("/monitoring-stations")
def list_monitoring_stations(
    caller: Viewer, paging: Annotated[Paging, Query()]
) -> Listing[MonitoringStationOut]:
    with caller.read() as db:
        page = page_of(db, sa.select(MonitoringStation), [MonitoringStation.name_key], paging)
        return page.listing(MonitoringStationOut.model_validate)


@router.post("/monitoring-stations", status_code=201)
def add_monitoring_station(caller: Planner, typed: MonitoringStationIn) -> MonitoringStationOut:
    with caller.write() as db:
        return MonitoringStationOut.model_validate(stations.save(db, typed))


@router.post("/monitoring-stations/import", **bodies.TAKES_FILE)
async def import_deposits(
    caller: Planner, request: Request, query: Annotated[ImportOptions, Query()]
) -> DepositsImported:
    """Pilot strings' and dust gauges' readings, all or nothing. New stations are added."""
    return await imports.receive(caller, request, importing.IMPORTER, query)


@router.put("/monitoring-stations/{station_id}")
def change_monitoring_station(
    caller: Planner, station_id: RowId, typed: MonitoringStationIn
) -> MonitoringStationOut:
    with caller.write() as db:
        return MonitoringStationOut.model_validate(stations.save(db, typed, station_id))


@router.get("/monitoring-stations/{station_id}/deposits")
def list_deposits(
    caller: Viewer, station_id: RowId, paging: Annotated[Paging, Query()]
) -> Listing[DepositReadingOut]:
    """The latest first."""
    with caller.read() as db:
        return stations.readings(db, station_id, paging).listing(DepositReadingOut.model_validate)


@router.post("/monitoring-stations/{station_id}/deposits", status_code=201)
def record_deposit(caller: Crew, station_id: RowId, typed: DepositReadingIn) -> DepositReadingOut:
    with caller.write() as db:
        return DepositReadingOut.model_validate(stations.record(db, station_id, typed))


@router.post("/deposits/{reading_id}/void")
def void_deposit(caller: Planner, reading_id: RowId, typed: Why) -> DepositReadingOut:
    with caller.write() as db:
        return DepositReadingOut.model_validate(stations.void(db, reading_id, typed.why))


@router.post("/deposits/{reading_id}/restore")
def restore_deposit(caller: Planner, reading_id: RowId, typed: Why) -> DepositReadingOut:
    with caller.write() as db:
        return DepositReadingOut.model_validate(stations.restore(db, reading_id, typed.why))
