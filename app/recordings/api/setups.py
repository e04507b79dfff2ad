from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query

from app.accounts.access import Planner, Viewer
from app.core.fields import RowId
from app.core.orm import fetch
from app.core.paging import Listing, Paging, page_of
from app.recordings import setups
from app.recordings.models import Setup
from app.recordings.schemas import SetupIn, SetupOut

router = APIRouter(prefix="/setups", tags=["Setups"])


@router.get("")
def list_setups(caller: Viewer, paging: Annotated[Paging, Query()]) -> Listing[SetupOut]:
    with caller.read() as db:
        page = page_of(db, sa.select(Setup), [Setup.name_key], paging)
        return page.listing(SetupOut.model_validate)


@router.post("", status_code=201)
def add_setup(caller: Planner, typed: SetupIn) -> SetupOut:
    with caller.write() as db:
        return SetupOut.model_validate(setups.save(db, typed))


@router.put("/{setup_id}")
def change_setup(caller: Planner, setup_id: RowId, typed: SetupIn) -> SetupOut:
    with caller.write() as db:
        return SetupOut.model_validate(setups.save(db, typed, fetch(db, Setup, setup_id)))
