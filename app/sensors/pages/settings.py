"""An admin's page for live sensors' settings."""

from fastapi import APIRouter, Response

from app.accounts.access import Admin
from app.alarms.schemas import AlarmRules
from app.core import preferences
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.sensors import service as sensors
from app.sensors.schemas import LiveSettings

router = APIRouter()


@router.get("/admin/live")
def live_settings_page(caller: Admin) -> Response:
    with caller.read() as db:
        rules, live = preferences.load(db, AlarmRules), preferences.load(db, LiveSettings)
        return caller.render("sensors/live_settings.html", rules=rules, live=live)


@router.post("/admin/live")
def change_live_settings(caller: Admin, form: Form) -> Response:
    with form, caller.write() as db:
        sensors.store_rules(db, form.parse(AlarmRules))
        preferences.store(db, form.parse(LiveSettings))
        return redirect("/admin/live", "Settings saved.")
    return live_settings_page(caller)
