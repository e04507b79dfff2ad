"""Lines' calendars, the imports for a first day, and the washing rules."""

from fastapi import APIRouter, Response

from app.accounts.access import Admin, Planner, Viewer
from app.assets import calendars, register
from app.assets.calendars import CalendarIn, CalendarOut
from app.assets.models import CalendarKind, Line
from app.conditions.rules import WashingRules
from app.core import preferences
from app.core.fields import RowId
from app.core.orm import fetch
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from ml.forecast.rules import Criticality

router = APIRouter()


@router.get("/calendars")
def calendars_page(caller: Viewer) -> Response:
    with caller.read() as db:
        return caller.render(
            "conditions/calendars.html",
            lines=[CalendarOut.of(line) for line in register.lines(db)],
            rules=preferences.load(db, WashingRules),
        )


@router.get("/calendars/{line_id}")
def calendar_page(caller: Planner, line_id: RowId) -> Response:
    with caller.read() as db:
        return caller.render(
            "conditions/calendar.html",
            line=CalendarOut.of(fetch(db, Line, line_id)),
            rules=preferences.load(db, WashingRules),
            criticalities=Criticality,
        )


@router.post("/calendars/{line_id}")
def change_calendar(caller: Planner, line_id: RowId, form: Form) -> Response:
    # The form shows both boxes, and the choice of calendar says which one counts.
    boxes = {"interval_days": CalendarKind.INTERVAL, "deadline": CalendarKind.DEADLINE}
    chosen = form.text("calendar")
    unused = {name: "" for name, kind in boxes.items() if chosen in set(boxes.values()) - {kind}}
    with form, caller.write() as db:
        line = fetch(db, Line, line_id)
        if line.calendar in boxes.values() and chosen not in boxes.values():
            unused = dict.fromkeys(boxes, "")
        calendars.save(db, line, form.parse(CalendarIn, None, **unused))
        return redirect("/calendars", "Calendar saved.")
    return calendar_page(caller, line_id)


@router.get("/admin/washing")
def rules_page(caller: Admin) -> Response:
    with caller.read() as db:
        return caller.render("conditions/rules.html", rules=preferences.load(db, WashingRules))


@router.post("/admin/washing")
def change_rules(caller: Admin, form: Form) -> Response:
    with form, caller.write() as db:
        preferences.store(db, form.parse(WashingRules))
        return redirect("/admin/washing", "Rules saved.")
    return rules_page(caller)
