from fastapi import APIRouter, Response

from app.accounts.access import Planner, Viewer
from app.calibration import reports
from app.core.fields import RowId
from app.core.orm import fetch
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.recordings import overlays, setups
from app.recordings.models import Setup
from app.recordings.schemas import SetupIn

router = APIRouter(prefix="/setups")


@router.get("")
def setups_page(caller: Viewer) -> Response:
    with caller.read() as db:
        return caller.render(
            "recordings/setups.html",
            setups=setups.all_setups(db),
            calibrated=reports.calibrated_setups(db),
        )


@router.post("")
def add_setup(caller: Planner, form: Form) -> Response:
    with form, caller.write() as db:
        setup = setups.save(db, form.parse(SetupIn))
        return redirect(f"/setups/{setup.id}", "Setup added.")
    return setups_page(caller)


@router.get("/{setup_id}")
def setup_page(caller: Viewer, setup_id: RowId) -> Response:
    with caller.read() as db:
        setup = fetch(db, Setup, setup_id)
        return caller.render(
            "recordings/setup.html",
            setup=setup,
            kinds=reports.readiness(db, setup),
            usual_overlay=overlays.usual_overlay(db, setup),
        )


@router.post("/{setup_id}")
def change_setup(caller: Planner, setup_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        setups.save(db, form.parse(SetupIn), fetch(db, Setup, setup_id))
        return redirect(f"/setups/{setup_id}", "Setup saved.")
    return setup_page(caller, setup_id)
