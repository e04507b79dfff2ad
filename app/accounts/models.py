from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.core.orm import Base, Created, Key


class Role(StrEnum):
    """Each of the first four may do all that the one before it may. `scada` stands apart."""

    VIEWER = "viewer"
    CREW = "crew"
    PLANNER = "planner"
    ADMIN = "admin"
    SCADA = "scada"


STAFF = (Role.VIEWER, Role.CREW, Role.PLANNER, Role.ADMIN)


def at_least(role: Role) -> tuple[Role, ...]:
    return STAFF[STAFF.index(role) :]


class User(Base):
    __tablename__ = "users"

    id: Mapped[Key]
    username: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role]
    password_hash: Mapped[str | None]
    active: Mapped[bool] = mapped_column(default=True)
    created_at: Mapped[Created]


class BrowserSession(Base):
    __tablename__ = "browser_sessions"

    id: Mapped[Key]
    secret_hash: Mapped[str] = mapped_column(unique=True)
    user_id: Mapped[int] = mapped_column(sa.ForeignKey("users.id"), index=True)
    created_at: Mapped[Created]
    expires_at: Mapped[datetime]

    user: Mapped[User] = relationship(lazy="joined")


class Invitation(Base):
    """A one-time link to choose a password. With no user, it makes the first admin."""

    __tablename__ = "invitations"

    id: Mapped[Key]
    secret_hash: Mapped[str] = mapped_column(unique=True)
    user_id: Mapped[int | None] = mapped_column(sa.ForeignKey("users.id"))
    expires_at: Mapped[datetime]

    user: Mapped[User | None] = relationship(lazy="joined")


class FailedSignIn(Base):
    __tablename__ = "failed_sign_ins"

    id: Mapped[Key]
    at: Mapped[Created]
    # A password typed into the name field must not be kept.
    username_hash: Mapped[str]
    address: Mapped[str]


class ApiToken(Base):
    __tablename__ = "api_tokens"

    id: Mapped[Key]
    name: Mapped[str]
    role: Mapped[Role]
    secret_hash: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[Created]
    created_by: Mapped[str]
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]
    owner_id: Mapped[int | None] = mapped_column(sa.ForeignKey("users.id"))
    """Who made it, or made the token that did. None if it comes from the command line."""

    owner: Mapped[User | None] = relationship(lazy="joined")

    @property
    def outlives_owner(self) -> bool:
        """Somebody has seen its secret who may no longer do what it does."""
        needed = self.role if self.role in STAFF else Role.VIEWER
        return bool(self.owner and not (self.owner.active and self.owner.role in at_least(needed)))

    @property
    def suspended(self) -> bool:
        """SCADA and monitoring carry on, since stopping them would blind the control room."""
        return self.outlives_owner and self.role in at_least(Role.CREW)
