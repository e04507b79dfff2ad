from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query, Response

from app.accounts.access import Admin, Planner, Viewer
from app.assessments import stored_models
from app.assessments.models import Calibration
from app.calibration import reports
from app.calibration import service as calibrations
from app.calibration.reports import CalibrationOut, CalibrationReport, Readiness
from app.calibration.schemas import Promotion, Training
from app.core.fields import RowId, Why
from app.core.orm import fetch
from app.core.paging import Listing, Paging, page_of
from app.core.web import downloads
from app.recordings.models import Setup

router = APIRouter(tags=["Calibration"])


@router.get("/setups/{setup_id}/readiness")
def get_readiness(caller: Viewer, setup_id: RowId) -> Listing[Readiness]:
    """For each kind of measurement: is it calibrated, what is lacking, and what to swab next."""
    with caller.read() as db:
        return Listing(items=reports.readiness(db, fetch(db, Setup, setup_id)), next=None)


@router.post("/setups/{setup_id}/calibrations", status_code=202)
def train(caller: Planner, setup_id: RowId, typed: Training | None = None) -> CalibrationOut:
    """Train a model on the setup's swabs. It grades nothing until an admin promotes it."""
    with caller.write() as db:
        wanted = typed or Training()
        return reports.summary(
            calibrations.start_training(db, setup_id, wanted.kind, wanted.method)
        )


class CalibrationQuery(Paging):
    setup_id: RowId | None = None
    active: bool | None = None


@router.get("/calibrations")
def list_calibrations(
    caller: Viewer, query: Annotated[CalibrationQuery, Query()]
) -> Listing[CalibrationOut]:
    """Newest first."""
    wanted = query.model_dump(include={"setup_id", "active"}, exclude_none=True)
    with caller.read() as db:
        found = sa.select(Calibration).filter_by(**wanted)
        return page_of(db, found, [Calibration.id], query, descending=True).listing(reports.summary)


@router.get("/calibrations/{calibration_id}")
def get_calibration(caller: Viewer, calibration_id: RowId) -> CalibrationReport:
    with caller.read() as db:
        return reports.report(fetch(db, Calibration, calibration_id))


@router.post("/calibrations/{calibration_id}/promote")
def promote(
    caller: Admin, calibration_id: RowId, typed: Promotion | None = None
) -> CalibrationReport:
    """Grade with it from now on, and regrade history. A repeat resumes a regrading that failed."""
    with caller.write() as db:
        why = typed.why if typed else None
        calibrations.promote(db, calibration_id, why)
    return get_calibration(caller, calibration_id)


@router.post("/calibrations/{calibration_id}/roll-back")
def roll_back(caller: Admin, calibration_id: RowId, typed: Why) -> CalibrationReport:
    """Go back to the model that this one replaced, or to the starter, and regrade."""
    with caller.write() as db:
        calibrations.roll_back(db, calibration_id, typed.why)
    return get_calibration(caller, calibration_id)


@router.get("/calibrations/{calibration_id}/model.zip", **downloads.answers_with("application/zip"))
def download_model(caller: Viewer, calibration_id: RowId) -> Response:
    """Unpack it, and give the folder to `creepage grade --model`."""
    with caller.read() as db:
        stored = calibrations.stored(fetch(db, Calibration, calibration_id))
    return downloads.download(
        stored_models.as_zip(caller.site.storage, stored), f"{stored.name}.zip", "application/zip"
    )
