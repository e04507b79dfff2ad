"""The utility's limits and checklist, and how long work takes."""

from fastapi import APIRouter, Response

from app.accounts.access import Admin
from app.core import preferences
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.planning.schemas import PlanRules
from app.work_orders.schemas import WorkRules

router = APIRouter(prefix="/admin/work")


@router.get("")
def rules_page(caller: Admin) -> Response:
    with caller.read() as db:
        work, planning = preferences.load(db, WorkRules), preferences.load(db, PlanRules)
    return caller.render("planning/rules.html", work=work, planning=planning)


@router.post("/limits")
def save_limits(caller: Admin, form: Form) -> Response:
    with form, caller.write() as db:
        preferences.store(db, form.parse(WorkRules))
        return redirect("/admin/work", "Saved.")
    return rules_page(caller)


@router.post("/planning")
def save_planning(caller: Admin, form: Form) -> Response:
    with form, caller.write() as db:
        preferences.store(db, form.parse(PlanRules))
        return redirect("/admin/work", "Saved. The next plan will use these.")
    return rules_page(caller)
