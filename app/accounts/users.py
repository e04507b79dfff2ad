"""Making and changing users. People choose their own passwords, through one-time links."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.accounts.credentials import digest, new_secret, passwords
from app.accounts.models import BrowserSession, Invitation, Role, User
from app.accounts.schemas import FirstAdmin, NewUser, UserChange
from app.core import audit, clock
from app.core.database import lock
from app.core.errors import ConflictError, FieldError, NotFoundError
from app.core.orm import fetch

INVITATION_LIFE = timedelta(days=3)


def all_users(db: Session) -> Sequence[User]:
    return db.scalars(sa.select(User).order_by(User.username)).all()


def has_users(db: Session) -> bool:
    return db.scalar(sa.select(User.id).limit(1)) is not None


def named(db: Session, username: str) -> User | None:
    return db.scalar(sa.select(User).where(User.username == username.casefold()))


def add_user(db: Session, new: NewUser) -> User:
    lock(db, "users")
    if named(db, new.username):
        raise FieldError("username", "Somebody already has this name.")
    user = User(username=new.username, role=new.role)
    db.add(user)
    db.flush()
    audit.record(db, "added a user", f"user {user.username}", role=user.role)
    return user


def change_user(db: Session, user_id: int, change: UserChange) -> None:
    lock(db, "users")
    user = fetch(db, User, user_id)
    edits = audit.assign(user, change.model_dump())
    admins = sa.select(User.id).where(
        User.role == Role.ADMIN, User.active, User.password_hash.is_not(None)
    )
    if db.scalar(admins.limit(1)) is None:
        raise ConflictError("This would leave nobody to run the site. Make another admin first.")
    if not user.active:
        sign_out_everywhere(db, user)
    if edits:
        audit.record(db, "changed a user", f"user {user.username}", **edits)


def sign_out_everywhere(db: Session, user: User) -> None:
    """An unused password link is a way in too, so it goes with the sessions."""
    db.execute(sa.delete(Invitation).where(Invitation.user_id == user.id))
    db.execute(sa.delete(BrowserSession).where(BrowserSession.user_id == user.id))


def invite(db: Session, user: User | None) -> str:
    """The path of a one-time link. It replaces any that the user was given before."""
    secret = new_secret()
    if user:
        db.execute(sa.delete(Invitation).where(Invitation.user_id == user.id))
        audit.record(db, "made a password link", f"user {user.username}")
    expires_at = clock.now() + INVITATION_LIFE
    db.add(Invitation(secret_hash=digest(secret), user=user, expires_at=expires_at))
    return f"/welcome/{secret}"


def reset(db: Session, user: User, asked_by_id: int | None) -> str:
    """A link to choose a new password. Admins who reset their own keep it until they use it."""
    if user.id != asked_by_id:
        user.password_hash = None
        sign_out_everywhere(db, user)
    return invite(db, user)


def invitation(db: Session, secret: str) -> Invitation:
    found = db.scalar(
        sa.select(Invitation).where(
            Invitation.secret_hash == digest(secret), Invitation.expires_at > clock.now()
        )
    )
    if found is None or not (found.user.active if found.user else not has_users(db)):
        raise NotFoundError("This link has been used or has expired. Ask an admin for a new one.")
    return found


def accept(db: Session, secret: str, chosen: FirstAdmin) -> User:
    """Use a link up. The name counts only on the link that makes the first admin."""
    lock(db, "users")
    link = invitation(db, secret)
    user = link.user or add_user(db, NewUser(username=chosen.username, role=Role.ADMIN))
    db.delete(link)
    db.flush()
    set_password(db, user, chosen.password)
    return user


def set_password(db: Session, user: User, password: str) -> None:
    user.password_hash = passwords.hash(password)
    sign_out_everywhere(db, user)
    audit.record(db, "set a password", f"user {user.username}")
