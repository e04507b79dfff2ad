import math

from fastapi import APIRouter, Response

from app.accounts.access import Crew, Planner, Viewer
from app.assets import register
from app.core.fields import RowId, Why
from app.core.orm import fetch
from app.core.paging import Paging
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.severity import stations, zones
from app.severity.models import DepositReading, MonitoringStation
from app.severity.schemas import DepositReadingIn, MonitoringStationIn
from ml.insulation.severity import ESDD_EDGES_MG_CM2, NSDD_EDGES_MG_CM2, SiteClass

router = APIRouter(prefix="/insulation")
ESDD_AXIS_MG_CM2, NSDD_AXIS_MG_CM2 = (0.003, 1.5), (0.01, 4.0)


def _place(value: float | None, axis: tuple[float, float]) -> float:
    """From 0 to 1 along a log scale."""
    low, high = axis
    return math.log(min(max(value or low, low), high) / low) / math.log(high / low)


@router.get("/severity")
def severity_page(caller: Viewer) -> Response:
    with caller.read() as db:
        return caller.render(
            "severity/zones.html",
            zones=zones.beside_register(db),
            stations=stations.every(db),
            classes=list(SiteClass),
            esdd_edges=ESDD_EDGES_MG_CM2,
            nsdd_edges=NSDD_EDGES_MG_CM2,
            across=lambda esdd: _place(esdd, ESDD_AXIS_MG_CM2),
            up=lambda nsdd: _place(nsdd, NSDD_AXIS_MG_CM2),
        )


@router.post("/stations")
def add_station(caller: Planner, form: Form) -> Response:
    with form, caller.write() as db:
        station = stations.save(db, form.parse(MonitoringStationIn))
        return redirect(f"/insulation/stations/{station.id}", "Station added.")
    return severity_page(caller)


@router.get("/stations/{station_id}")
def monitoring_page(caller: Viewer, station_id: RowId, cursor: str | None = None) -> Response:
    with caller.read() as db:
        return caller.render(
            "severity/station.html",
            station=fetch(db, MonitoringStation, station_id),
            page=stations.readings(db, station_id, Paging(cursor=cursor, limit=36)),
            zones=sorted(register.zones_by_key(db).values()),
        )


@router.post("/stations/{station_id}")
def change_station(caller: Planner, station_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        stations.save(db, form.parse(MonitoringStationIn), station_id)
        return redirect(f"/insulation/stations/{station_id}", "Station saved.")
    return monitoring_page(caller, station_id)


@router.post("/stations/{station_id}/deposits")
def record_deposit(caller: Crew, station_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        stations.record(db, station_id, form.parse(DepositReadingIn, caller.zone))
        return redirect(f"/insulation/stations/{station_id}", "Reading recorded.")
    return monitoring_page(caller, station_id)


@router.post("/deposits/{reading_id}/void")
def void_deposit(caller: Planner, reading_id: RowId, form: Form) -> Response:
    with caller.read() as db:
        station_id = fetch(db, DepositReading, reading_id).station_id
    with form, caller.write() as db:
        stations.void(db, reading_id, form.parse(Why).why)
        return redirect(f"/insulation/stations/{station_id}", "Reading voided.")
    return monitoring_page(caller, station_id)


@router.post("/deposits/{reading_id}/restore")
def restore_deposit(caller: Planner, reading_id: RowId, form: Form) -> Response:
    with caller.read() as db:
        station_id = fetch(db, DepositReading, reading_id).station_id
    with form, caller.write() as db:
        stations.restore(db, reading_id, form.parse(Why).why)
        return redirect(f"/insulation/stations/{station_id}", "The reading counts again.")
    return monitoring_page(caller, station_id)
