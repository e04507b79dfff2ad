"""Zones, calendars and costs, with an inland line whose swabs put its washing off."""

from datetime import timedelta

import sqlalchemy as sa

from app.assets import calendars, past, register
from app.assets.calendars import CalendarIn
from app.assets.models import String
from app.assets.register_files import read_register
from app.assets.register_import import import_register
from app.assets.schemas import RegisterOptions, StringAddress
from app.conditions import service as conditions
from app.conditions.rules import WashingRules
from app.core import clock, preferences
from app.core.site import Site
from app.grading import swabs
from app.grading.swab_schemas import SwabIn
from cli.demo import utility
from ml.forecast.rules import Criticality

LINE, TOWERS = "Plateau", 30
SWABS_MG_CM2 = {4: 0.021, 15: 0.026, 26: 0.018}
"""By tower. These strings speak for the zone."""
WASHED_DAYS_AGO, SWABBED_DAYS_AGO, IN_USE_DAYS = 420, 150, 160


def build(site: Site) -> None:
    now = clock.now().replace(second=0, microsecond=0)
    table = "line,tower,string,circuit,zone,latitude,longitude,voltage_kv,creepage_mm,material\n"
    table += "".join(
        f"{LINE},T{tower},{phase},1,Inland,{-22.8 + 0.003 * tower:.4f},14.9,132,2800,glass\n"
        for tower in range(1, TOWERS + 1)
        for phase in "ABC"
    )
    washed = f"line,tower,string,date\n{LINE},all,all,{now - timedelta(days=WASHED_DAYS_AGO):%F}"
    with site.write() as db:
        zone = preferences.site_zone(db)
        import_register(db, read_register(table.encode(), zone, RegisterOptions()), "simulated")
        past.import_file(db, past.read(washed.encode(), past.Kind.WASHES, zone, None), "a table")
        since = now - timedelta(days=IN_USE_DAYS)
        db.execute(sa.update(String).values(registered_at=since, wash_interval_days=None))
        for line in utility.LINES:
            own = CalendarIn(interval_days=line.wash_interval_days)
            calendars.save(db, register.find_line(db, line.name), own)
        calendars.save(db, register.find_line(db, LINE), CalendarIn(interval_days=180))
        high = CalendarIn(criticality=Criticality.HIGH)
        calendars.save(db, register.find_line(db, "Coast"), high)
        preferences.store(db, WashingRules(wash_cost=100, inspection_cost=25, currency="USD"))
        for tower, esdd_mg_cm2 in SWABS_MG_CM2.items():
            string = register.find_string(
                db, StringAddress(line=LINE, tower=f"T{tower}", string="A")
            )
            typed = SwabIn(
                taken_at=now - timedelta(days=SWABBED_DAYS_AGO),
                esdd_mg_cm2=esdd_mg_cm2,
                note="Simulated",
            )
            swabs.record(db, string.id, typed)
        conditions.refresh_all(db)
