from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.core.jobs import Job
from app.core.orm import Base, Created, Key


class Rendering(Base):
    """Files made from an original with certain options. They can always be made again."""

    __tablename__ = "renderings"

    id: Mapped[Key]
    name: Mapped[str] = mapped_column(unique=True)
    """A digest of everything that it depends on."""
    original_id: Mapped[int] = mapped_column(sa.ForeignKey("originals.id"))
    options: Mapped[dict[str, Any]]
    job_id: Mapped[int | None] = mapped_column(
        sa.ForeignKey("jobs.id", ondelete="SET NULL"), index=True
    )
    storage_key: Mapped[str | None]
    """Its folder, once it is ready."""
    created_at: Mapped[Created]

    job: Mapped[Job | None] = relationship(lazy="joined")
