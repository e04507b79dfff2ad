"""API tokens."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.accounts.credentials import digest, new_secret
from app.accounts.models import ApiToken
from app.accounts.schemas import NewToken
from app.core import audit, clock
from app.core.database import actor_of
from app.core.orm import fetch

PREFIX = "crp_"  # Lets secret scanners recognise a leaked token.


def create(db: Session, new: NewToken, owner_id: int | None = None) -> tuple[ApiToken, str]:
    """The secret cannot be shown again."""
    secret = PREFIX + new_secret()
    token = ApiToken(
        name=new.name,
        role=new.role,
        secret_hash=digest(secret),
        created_by=actor_of(db),
        owner_id=owner_id,
        expires_at=clock.now() + timedelta(days=new.days) if new.days else None,
    )
    db.add(token)
    db.flush()
    audit.record(db, "made a token", f"token {token.id}", **new.model_dump())
    return token, secret


def revoke(db: Session, token_id: int) -> None:
    token = fetch(db, ApiToken, token_id)
    if token.revoked_at is None:
        token.revoked_at = clock.now()
        audit.record(db, "revoked a token", f"token {token.id}", name=token.name)


def valid(db: Session, secret: str) -> ApiToken | None:
    token = db.scalar(
        sa.select(ApiToken).where(
            ApiToken.secret_hash == digest(secret),
            ApiToken.revoked_at.is_(None),
            sa.or_(ApiToken.expires_at.is_(None), ApiToken.expires_at > clock.now()),
        )
    )
    return token if token and not token.suspended else None


def all_tokens(db: Session) -> Sequence[ApiToken]:
    return db.scalars(sa.select(ApiToken).order_by(ApiToken.id.desc())).all()
