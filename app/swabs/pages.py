from fastapi import APIRouter, Response

from app.accounts.access import Crew, Planner, Viewer
from app.assets import register
from app.assets.models import String
from app.calibration import advice
from app.core import formats
from app.core.fields import RowId, Why, validate
from app.core.orm import fetch
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.swabs import service as swabs
from app.swabs.models import Swab
from app.swabs.schemas import Placing, SwabIn, SwabQuery

router = APIRouter()

SUGGESTIONS_SHOWN = 5


@router.get("/swabs")
def swabs_page(caller: Viewer) -> Response:
    query = validate(SwabQuery, {"limit": 50, **caller.request.query_params})
    with caller.read() as db:
        return caller.render(
            "swabs/swabs.html",
            page=swabs.search(db, query),
            query=query,
            lines=register.lines(db),
            suggestions=[] if query.cursor else advice.swabs_worth_taking(db, SUGGESTIONS_SHOWN),
        )


@router.get("/strings/{string_id}/swabs")
def string_swabs_page(caller: Viewer, string_id: RowId) -> Response:
    with caller.read() as db:
        return caller.render(
            "swabs/string_swabs.html",
            string=fetch(db, String, string_id),
            swabs=swabs.search(db, SwabQuery(string_id=string_id, limit=1000)).items,
        )


@router.post("/strings/{string_id}/swabs")
def record_swab(caller: Crew, string_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        swab = swabs.record(db, string_id, form.parse(SwabIn, caller.zone))
        found = f"{formats.esdd(swab.esdd_mg_cm2)} mg/cm², grade {swab.grade}"
        return redirect(f"/strings/{string_id}/swabs", f"Swab recorded: {found}.")
    return string_swabs_page(caller, string_id)


@router.post("/swabs/{swab_id}/void")
def void_swab(caller: Planner, swab_id: RowId, form: Form) -> Response:
    with caller.read() as db:
        string_id = fetch(db, Swab, swab_id).string_id
    with form, caller.write() as db:
        swabs.void(db, swab_id, form.parse(Why).why)
        return redirect(f"/strings/{string_id}/swabs", "Swab voided. It stays in the history.")
    return string_swabs_page(caller, string_id)


@router.post("/swabs/{swab_id}/restore")
def restore_swab(caller: Planner, swab_id: RowId, form: Form) -> Response:
    with caller.read() as db:
        string_id = fetch(db, Swab, swab_id).string_id
    with form, caller.write() as db:
        swabs.restore(db, swab_id, form.parse(Why).why)
        return redirect(f"/strings/{string_id}/swabs", "The swab counts again.")
    return string_swabs_page(caller, string_id)


@router.post("/swabs/{swab_id}/placing")
def place_swab(caller: Planner, swab_id: RowId, form: Form) -> Response:
    with caller.read() as db:
        string_id = fetch(db, Swab, swab_id).string_id
    with form, caller.write() as db:
        swab = swabs.place(db, swab_id, form.parse(Placing).before_wash)
        side = "before" if swab.before_wash else "after"
        return redirect(f"/strings/{string_id}/swabs", f"The swab now stands {side} the wash.")
    return string_swabs_page(caller, string_id)
