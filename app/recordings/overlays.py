"""The colour in which a setup's camera draws discharge, as its confirmed clips show it."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.recordings.models import NOT_VOIDED, Measurement, Recording, Setup
from ml.kinds import measured_by
from ml.kinds.base import InstrumentKind
from ml.reading.options import Overlay

AGREEING_CLIPS = 3
RECENT_CLIPS = 200


def usual_overlay(db: Session, setup: Setup | None) -> Overlay | None:
    """The colour of its latest clips with flickering discharge, if they agree and none is stated.

    It is not stored, so it follows a change of palette, and a clip that is voided or retagged.
    """
    if setup is None or "overlay" in setup.options:
        return None
    recent = db.scalars(
        sa.select(Measurement.read_as)
        .join(Recording, Recording.measurement_id == Measurement.id)
        .where(
            Recording.setup_id == setup.id,
            Recording.measurement_kind.in_(measured_by(InstrumentKind.CAMERA)),
        )
        .where(Recording.string_id.is_not(None), Recording.captured_at.is_not(None), NOT_VOIDED)
        .order_by(Recording.captured_at.desc(), Recording.id.desc())
        .limit(RECENT_CLIPS)
    )
    seen = [read_as["overlay"] for read_as in recent if read_as.get("overlay_seen")]
    agree = len(seen) >= AGREEING_CLIPS and len(set(seen[:AGREEING_CLIPS])) == 1
    return Overlay(seen[0]) if agree else None
