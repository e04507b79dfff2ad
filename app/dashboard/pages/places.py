"""Finding and seeing places: the map, a line's strip, and search."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.accounts.access import Admin, Viewer
from app.assets import register
from app.assets.models import Line, Tower
from app.conditions import queries
from app.core import clock, preferences
from app.core.fields import Notes, RowId
from app.core.orm import fetch
from app.core.paging import Paging, page_of
from app.core.web.forms import Form
from app.core.web.guard import allow_images
from app.core.web.rendering import redirect
from app.dashboard import searching, strips
from app.dashboard.maps import MapPreferences

router = APIRouter()


@router.get("/map")
def map_page(caller: Viewer) -> Response:
    with caller.read() as db:
        chosen = preferences.load(db, MapPreferences)
        page = caller.render("dashboard/map.html", chosen=chosen, lines=register.lines(db))
    return allow_images(page, chosen.tile_origin)


@router.post("/map/tiles")
def change_map_tiles(caller: Admin, form: Form) -> Response:
    with form, caller.write() as db:
        preferences.store(db, form.parse(MapPreferences))
        return redirect("/map", "Background map saved.")
    return map_page(caller)


@router.get("/lines/{line_id}/strip")
def strip_page(caller: Viewer, line_id: RowId, cursor: str | None = None) -> Response:
    with caller.read() as db:
        line = fetch(db, Line, line_id)
        paging = Paging(cursor=cursor, limit=40)
        towers = page_of(db, register.towers(line_id), [Tower.name_key], paging)
        ids = [tower.id for tower in towers.items]
        cells = strips.cells(db, ids, caller.zone)
        return caller.render(
            "dashboard/strip.html",
            line=line,
            towers=towers,
            months=strips.months_on_record(cells, clock.today(caller.zone)),
            cells=cells,
            conditions=queries.by_tower(db, ids),
        )


@router.get("/search")
def search_page(caller: Viewer, q: Annotated[Notes, Query()] = "") -> Response:
    words = " ".join(q.split())[:120].strip()
    with caller.read() as db:
        found = searching.find(db, words) if words else None
        if found and found.only_path:
            return redirect(found.only_path)
        return caller.render("dashboard/search.html", words=words, found=found)
