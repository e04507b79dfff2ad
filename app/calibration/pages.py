import math
from collections.abc import Callable, Sequence

from fastapi import APIRouter, Response

from app.accounts.access import Admin, Planner, Viewer
from app.assessments.models import Calibration
from app.calibration import reports
from app.calibration import service as calibrations
from app.calibration.schemas import Promotion, Training
from app.calibration.training_samples import TrainingSample
from app.core.fields import RowId, Why
from app.core.orm import fetch
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.recordings import overlays
from app.recordings.models import Setup
from ml.models.card import MAX_ERROR_BOUND

router = APIRouter()


@router.post("/setups/{setup_id}/calibrations")
def train(caller: Planner, setup_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        typed = form.parse(Training)
        calibration = calibrations.start_training(db, setup_id, typed.kind, typed.method)
        return redirect(f"/calibrations/{calibration.id}")
    with caller.read() as db:
        setup = fetch(db, Setup, setup_id)
        return caller.render(
            "recordings/setup.html",
            setup=setup,
            kinds=reports.readiness(db, setup),
            usual_overlay=overlays.usual_overlay(db, setup),
        )


def _log_scale(lessons: Sequence[TrainingSample]) -> Callable[[float], float]:
    """Puts an ESDD from 0 to 1 along an axis that spans these swabs and every grade."""
    shown = [each.measured_mg_cm2 for each in lessons] + [e.new.estimate for e in lessons if e.new]
    low, high = math.log(min([0.02, *shown]) / 1.3), math.log(max([0.35, *shown]) * 1.3)
    return lambda esdd: round(min(max((math.log(esdd) - low) / (high - low), 0), 1), 4)


@router.get("/calibrations/{calibration_id}")
def calibration_page(caller: Viewer, calibration_id: RowId) -> Response:
    with caller.read() as db:
        model = reports.report(fetch(db, Calibration, calibration_id))
        return caller.render(
            "calibration/calibration.html",
            model=model,
            setup=fetch(db, Setup, model.setup_id),
            max_error_bound=MAX_ERROR_BOUND,
            place=_log_scale(model.lessons),
        )


@router.post("/calibrations/{calibration_id}/promote")
def promote(caller: Admin, calibration_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        calibrations.promote(db, calibration_id, form.parse(Promotion).why)
        return redirect(f"/calibrations/{calibration_id}", "This model is now in use.")
    return calibration_page(caller, calibration_id)


@router.post("/calibrations/{calibration_id}/roll-back")
def roll_back(caller: Admin, calibration_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        calibrations.roll_back(db, calibration_id, form.parse(Why).why)
        return redirect(f"/calibrations/{calibration_id}", "Rolled back.")
    return calibration_page(caller, calibration_id)
