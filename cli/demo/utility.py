"""A made-up network on a desert coast, with its instruments and its rules."""

import csv
import io
import math
from dataclasses import dataclass

from sqlalchemy.orm import Session

from app.assets import calendars, register
from app.assets.calendars import CalendarIn
from app.assets.models import Material, String
from app.assets.register_files import read_register
from app.assets.register_import import import_register
from app.assets.schemas import RegisterOptions, StringAddress
from app.budget.costs import BudgetCosts, WashCost
from app.conditions.rules import WashingRules
from app.core import preferences
from app.recordings import setups
from app.recordings.schemas import SetupIn
from ml.forecast.rules import Criticality
from ml.kinds.base import InstrumentKind
from ml.simulation import surface

DRONE, HANDHELD, SENSOR = "Drone UV camera", "Handheld UV camera", "Leakage-current logger"
CAMERAS = {
    DRONE: surface.Instrument(scale=0.45, exponent=1.1),
    HANDHELD: surface.Instrument(scale=1.15),
}
"""The drone's camera sees far less than the starter model expects, so it needs its swabs."""
DEPOT = (-22.962, 14.532)
SPAN_DEGREES = 0.0036
PHASES = "ABC"
FOG, STANDARD, ROD = "Glass anti-fog", "Glass standard", "Silicone long rod 66"
TYPES = {
    FOG: (Material.GLASS, "Anti-fog", 440, 210),
    STANDARD: (Material.GLASS, "Standard", 320, 190),
    ROD: (Material.COMPOSITE, "Alternating sheds", 2400, 110),
}
"""Material, profile, and a unit's creepage and diameter in mm."""


@dataclass(frozen=True)
class MadeUpLine:
    name: str
    zone: str
    towers: int
    start: tuple[float, float]
    bearing_degrees: float
    voltage_kv: int
    creepage_mm: int
    settled_mg_cm2: float
    """Where an unwashed deposit levels off, away from any source."""
    source_tower: int = 0
    """The tower nearest the surf or the kiln, which collects twice as much."""


COAST = MadeUpLine("Coast", "Shore", 18, (-22.920, 14.490), 158, 220, 6100, 0.27, 11)
CEMENT = MadeUpLine("Cement works", "Kiln", 12, (-22.957, 14.512), 104, 132, 3500, 0.13, 10)
UPLAND = MadeUpLine("Upland", "Inland", 26, (-22.950, 14.514), 72, 132, 3100, 0.022)
SPUR = MadeUpLine("Harbour spur", "Harbour", 5, (-22.962, 14.503), 245, 66, 1800, 0.15)
"""Added to the register lately, so nothing is known of it."""
POORLY_WASHED_TOWER = COAST.source_tower
"""Its last wash took nothing off, and last night's fog found it out."""


def set_up(db: Session) -> None:
    preferences.store(db, preferences.SitePreferences(utility_name="Simulated utility"))
    rules = WashingRules(calendar_days=120, wash_cost=100, inspection_cost=25, currency="USD")
    preferences.store(db, rules)
    by_voltage = [WashCost(voltage_kv=66, wash_cost=70), WashCost(voltage_kv=220, wash_cost=130)]
    preferences.store(db, BudgetCosts(rows=by_voltage, outage_day_cost=4000))
    for name, distance_m in ((DRONE, 8), (HANDHELD, 12)):
        camera = SetupIn(
            name=name, instrument=InstrumentKind.CAMERA, standard_distance_m=distance_m
        )
        setups.save(db, camera)
    setups.save(db, SetupIn(name=SENSOR, instrument=InstrumentKind.CURRENT_SENSOR))


def add_line(db: Session, line: MadeUpLine) -> None:
    table = csv.writer(text := io.StringIO())
    names = "line tower string phase circuit zone latitude longitude voltage_kv creepage_mm"
    table.writerow([*names.split(), "material", "insulator_type", "units", "site_class"])
    fitted = FOG if line is COAST else STANDARD
    units, site_class = (
        math.ceil(line.creepage_mm / TYPES[fitted][2]),
        "c" if line is UPLAND else "d",
    )
    latitude, longitude = line.start
    for number in range(1, line.towers + 1):
        bearing = math.radians(line.bearing_degrees + 16 * math.sin(number / 3))
        latitude += SPAN_DEGREES * math.cos(bearing)
        longitude += SPAN_DEGREES * math.sin(bearing) / math.cos(math.radians(latitude))
        place = (line.zone, f"{latitude:.5f}", f"{longitude:.5f}")
        design = (line.voltage_kv, line.creepage_mm, "glass", fitted, units, site_class)
        table.writerows((line.name, f"T{number}", p, p, 1, *place, *design) for p in PHASES)
    file = read_register(text.getvalue().encode(), preferences.site_zone(db), RegisterOptions())
    import_register(db, file, "simulated register")
    if line is COAST:
        vital = CalendarIn(criticality=Criticality.HIGH)
        calendars.save(db, register.find_line(db, line.name), vital)


def string_at(db: Session, line: MadeUpLine, tower: int, phase: str = "A") -> String:
    return register.find_string(db, StringAddress(line=line.name, tower=f"T{tower}", string=phase))
