from fastapi import APIRouter

from app.accounts.access import Viewer
from app.assets.models import String
from app.core.fields import RowId
from app.core.orm import fetch
from app.dashboard import history, maps

router = APIRouter(tags=["Strings"])


@router.get("/strings/{string_id}/history")
def get_history(caller: Viewer, string_id: RowId) -> history.History:
    """The string's readings, washes, flashovers and rain."""
    with caller.read() as db:
        entries = history.of_string(db, fetch(db, String, string_id).id)
        return history.History.of(db, string_id, entries)


@router.get("/map")
def get_map(caller: Viewer) -> maps.NetworkMap:
    """Every tower that has a position, with its worst grade and its highest share of a limit."""
    with caller.read() as db:
        return maps.network(db)
