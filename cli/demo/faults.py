"""The control room's log of trips."""

from datetime import timedelta

import sqlalchemy as sa

from app.assets import flashovers
from app.assets.flashovers import TripIn
from app.assets.models import Flashover, FlashoverCause, Reclose
from app.core import clock
from app.core.site import Site
from cli.demo.utility import CEMENT, UPLAND

LIGHTNING = ((610, 2.1), (583, 7.4), (244, 8.9), (231, None))
"""Days ago, and the fault locator's kilometres."""


def build(site: Site) -> None:
    """Lightning inland and birds at the works, which need no wash, and the gale's salt."""
    evening = clock.now().replace(hour=17, minute=42, second=0, microsecond=0)
    with site.write("demo") as db:
        gale = db.scalars(sa.select(Flashover).order_by(Flashover.id).limit(1)).one()
        assert gale.tower
        assert gale.string
        traced = TripIn(
            line=gale.line.name,
            tower=gale.tower.name,
            string=gale.string.name,
            occurred_at=gale.occurred_at,
            cause=FlashoverCause.POLLUTION,
            reclose=Reclose.FAILED,
            outage_minutes=190,
            note=gale.note,
        )
        flashovers.correct(db, gale.id, traced)
        for days, distance_km in LIGHTNING:
            strike = TripIn(
                line=UPLAND.name,
                distance_km=distance_km,
                occurred_at=evening - timedelta(days=days),
                cause=FlashoverCause.LIGHTNING,
                reclose=Reclose.SUCCESSFUL,
                outage_minutes=0,
            )
            flashovers.record_trip(db, strike)
        streamer = TripIn(
            line=CEMENT.name,
            tower="T4",
            string="B",
            occurred_at=evening - timedelta(days=75, hours=12),
            cause=FlashoverCause.BIRDS,
            reclose=Reclose.SUCCESSFUL,
            note="Droppings on the top disc",
        )
        flashovers.record_trip(db, streamer)
