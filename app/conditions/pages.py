"""Lines' calendars, risk seasons, the imports for a first day, and the washing rules."""

from fastapi import APIRouter, Response

from app.accounts.access import Admin, Planner, Viewer
from app.assets import calendars, register, yearly
from app.assets.calendars import CalendarIn, CalendarOut
from app.assets.models import CalendarKind, Line
from app.conditions import seasons
from app.conditions.rules import WashingRules
from app.core import preferences
from app.core.fields import Name, RowId, validate
from app.core.orm import fetch
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.dashboard import readiness
from ml.forecast.rules import Criticality

router = APIRouter()

_BOXES = {
    "interval_days": (CalendarKind.INTERVAL, CalendarKind.BOTH),
    "deadline": (CalendarKind.DEADLINE, CalendarKind.BOTH),
}


@router.get("/calendars")
def calendars_page(caller: Viewer) -> Response:
    with caller.read() as db:
        return caller.render(
            "conditions/calendars.html",
            lines=[CalendarOut.of(line) for line in register.lines(db)],
            zones=seasons.listed(db),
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
            proposal=seasons.propose(db, seasons.SeasonPlace(line_id=line_id)),
        )


@router.post("/calendars/{line_id}")
def change_calendar(caller: Planner, line_id: RowId, form: Form) -> Response:
    # The form shows both boxes, and the choice of calendar says which of them count.
    chosen = form.text("calendar")
    fixed = {name: "" for name, kinds in _BOXES.items() if chosen not in kinds}
    with form, caller.write() as db:
        line = fetch(db, Line, line_id)
        if len(fixed) == len(_BOXES) and not (line.interval_days or line.deadline):
            fixed = {}  # What was typed into an empty box is not dropped in silence.
        for name in {"firm_deadline", "season"} & set(form.typed):
            fixed[name] = form.text(name) or yearly.NONE
        calendars.save(db, line, form.parse(CalendarIn, None, **fixed))
        return redirect("/calendars", "Calendar saved.")
    return calendar_page(caller, line_id)


@router.get("/seasons")
def seasons_page(caller: Viewer) -> Response:
    with caller.read() as db:
        return caller.render("conditions/seasons.html", seasons=readiness.of_seasons(db))


@router.get("/zone-season")
def zone_season_page(caller: Planner, zone: Name) -> Response:
    with caller.read() as db:
        return caller.render(
            "conditions/zone_season.html",
            place=seasons.of_zone(db, zone),
            proposal=seasons.propose(db, seasons.SeasonPlace(zone=zone)),
        )


@router.post("/zone-season")
def change_zone_season(caller: Planner, form: Form) -> Response:
    zone = form.text("zone")
    with form, caller.write() as db:
        season = form.text("season") or yearly.NONE
        seasons.save(db, validate(seasons.ZoneSeasonIn, {"zone": zone, "season": season}))
        return redirect("/calendars", "Risk seasons saved.")
    return zone_season_page(caller, zone)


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
