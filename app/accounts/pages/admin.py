"""An admin's pages for users and tokens."""

from fastapi import APIRouter, Response

from app.accounts import tokens, users
from app.accounts.access import Admin, Caller
from app.accounts.models import STAFF, Role, User
from app.accounts.schemas import NewToken, NewUser, UserChange
from app.core.fields import RowId
from app.core.orm import fetch
from app.core.web.forms import Form
from app.core.web.rendering import redirect

router = APIRouter(prefix="/admin")


@router.get("/users")
def users_page(caller: Admin) -> Response:
    with caller.read() as db:
        return caller.render("accounts/users.html", users=users.all_users(db), roles=STAFF)


def _show_link(caller: Caller, user: User, path: str) -> Response:
    notice = f"Give {user.username} this link to choose a password. It works once, for three days."
    return redirect("/admin/users", notice, str(caller.request.base_url).rstrip("/") + path)


@router.post("/users")
def add_user(caller: Admin, form: Form) -> Response:
    with form, caller.write() as db:
        user = users.add_user(db, form.parse(NewUser))
        return _show_link(caller, user, users.invite(db, user))
    return users_page(caller)


@router.post("/users/{user_id}")
def change_user(caller: Admin, user_id: RowId, form: Form) -> Response:
    with form, caller.write() as db:
        users.change_user(db, user_id, form.parse(UserChange))
        return redirect("/admin/users", "User saved.")
    return users_page(caller)


@router.post("/users/{user_id}/reset")
def reset_password(caller: Admin, user_id: RowId) -> Response:
    with caller.write() as db:
        user = fetch(db, User, user_id)
        return _show_link(caller, user, users.reset(db, user, caller.user_id))


@router.get("/tokens")
def tokens_page(caller: Admin) -> Response:
    with caller.read() as db:
        return caller.render("accounts/tokens.html", tokens=tokens.all_tokens(db), roles=Role)


@router.post("/tokens")
def create_token(caller: Admin, form: Form) -> Response:
    with form, caller.write() as db:
        _, secret = tokens.create(db, form.parse(NewToken), caller.owner_id)
        return redirect("/admin/tokens", "Copy this token now.", secret)
    return tokens_page(caller)


@router.post("/tokens/{token_id}/revoke")
def revoke_token(caller: Admin, token_id: RowId) -> Response:
    with caller.write() as db:
        tokens.revoke(db, token_id)
    return redirect("/admin/tokens", "Token revoked.")
