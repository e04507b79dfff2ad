"""Every kind of import, by the name that its records carry."""

from typing import Any

from app.assets import calendars, past, register_import, string_event_import
from app.findings import importing as finding_import
from app.flashovers import importing as flashover_import
from app.imports.service import Importer
from app.severity import importing as deposit_import
from app.swabs import importing as swab_import
from app.weather import importing as weather_import
from app.work_orders import status_import

_ALL: list[Importer[Any, Any, Any]] = [
    register_import.IMPORTER,
    calendars.IMPORTER,
    past.IMPORTER,
    flashover_import.IMPORTER,
    finding_import.IMPORTER,
    string_event_import.IMPORTER,
    swab_import.IMPORTER,
    deposit_import.IMPORTER,
    weather_import.IMPORTER,
    status_import.IMPORTER,
]
IMPORTERS = {importer.kind: importer for importer in _ALL}
