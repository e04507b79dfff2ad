"""The utility's limits and checklist, and how long work takes."""

from fastapi import APIRouter, Response

from app.accounts.access import Admin
from app.assets.models import Material
from app.core import preferences
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.planning.schemas import PlanRules
from app.work_orders import live_rules
from app.work_orders.models import CleaningMethod
from app.work_orders.schemas import LiveRule, LiveRules, WorkRules

router = APIRouter(prefix="/admin/work")


@router.get("")
def rules_page(caller: Admin) -> Response:
    with caller.read() as db:
        work, planning = preferences.load(db, WorkRules), preferences.load(db, PlanRules)
        live = preferences.load(db, LiveRules)
    choices = {"cleaning_methods": CleaningMethod, "materials": Material}
    return caller.render("planning/rules.html", work=work, planning=planning, live=live, **choices)


@router.post("/limits")
def save_limits(caller: Admin, form: Form) -> Response:
    with form, caller.write() as db:
        preferences.store(db, form.parse(WorkRules))
        return redirect("/admin/work", "Saved.")
    return rules_page(caller)


@router.post("/live-weather")
def save_live_weather(caller: Admin, form: Form) -> Response:
    with form, caller.write() as db:
        rows = preferences.load_to_change(db, LiveRules).rows
        ticks = {name: name in form.typed for name in ("stop_in_rain", "stop_in_fog")}
        preferences.store(db, form.parse(LiveRules, None, rows=rows, **ticks))
        return redirect("/admin/work", "Saved. The next plan will use these.")
    return rules_page(caller)


@router.post("/live-rules")
def add_live_rule(caller: Admin, form: Form) -> Response:
    with form, caller.write() as db:
        live_rules.replace(db, None, form.parse(LiveRule))
        return redirect("/admin/work", "Rule added. Open orders show it from now on.")
    return rules_page(caller)


@router.post("/live-rules/{voltage_kv}/{cleaning}")
def change_live_rule(
    caller: Admin, voltage_kv: float, cleaning: CleaningMethod, form: Form
) -> Response:
    with form, caller.write() as db:
        live_rules.replace(db, (voltage_kv, cleaning), form.parse(LiveRule))
        return redirect("/admin/work", "Rule saved. Open orders show it from now on.")
    return rules_page(caller)


@router.post("/live-rules/{voltage_kv}/{cleaning}/remove")
def remove_live_rule(caller: Admin, voltage_kv: float, cleaning: CleaningMethod) -> Response:
    with caller.write() as db:
        live_rules.replace(db, (voltage_kv, cleaning), None)
    return redirect("/admin/work", "Rule removed.")


@router.post("/planning")
def save_planning(caller: Admin, form: Form) -> Response:
    with form, caller.write() as db:
        preferences.store(db, form.parse(PlanRules))
        return redirect("/admin/work", "Saved. The next plan will use these.")
    return rules_page(caller)
