from datetime import date, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from app.core.orm import Base


class Tally(Base):
    """The whole site in a few figures, as last counted in one month."""

    __tablename__ = "tallies"

    month: Mapped[date] = mapped_column(primary_key=True)
    counted_at: Mapped[datetime]
    event_id: Mapped[int] = mapped_column(sa.BigInteger)
    """The newest event when it was counted."""
    figures: Mapped[dict[str, Any]]
