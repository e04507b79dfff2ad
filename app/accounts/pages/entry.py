"""Signing in, choosing a password, and one's own account."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from app.accounts import sessions, users
from app.accounts.access import (
    Viewer,
    csrf_token,
    has_csrf_token,
    session_secret,
    set_session_cookie,
    site_of,
)
from app.accounts.credentials import new_secret
from app.accounts.models import User
from app.accounts.schemas import FirstAdmin, NewPassword, SignIn
from app.core import preferences
from app.core.fields import time_zones
from app.core.orm import fetch
from app.core.preferences import SitePreferences
from app.core.web.forms import PATH_ON_THIS_SITE, Form
from app.core.web.rendering import redirect, render

router = APIRouter()

IsCurrent = Annotated[bool, Depends(has_csrf_token)]
"""False once another tab has signed in or out, which changes the cookie."""


def _signed_out_page(request: Request, template: str, **context: Any) -> Response:
    """These forms need a CSRF token too, so the browser gets a cookie that names no session."""
    secret = session_secret(request) or new_secret()
    response = render(request, template, csrf_token=csrf_token(secret), **context)
    set_session_cookie(request, response, secret)
    return response


def _enter(request: Request, secret: str, path: str, notice: str | None = None) -> Response:
    response = redirect(path if PATH_ON_THIS_SITE.fullmatch(path) else "/", notice)
    set_session_cookie(request, response, secret)
    return response


def _ask_again(form: Form, page: Callable[[], Response]) -> Response:
    form.problem = "This page was out of date. Give the password again."
    response = page()
    response.status_code = 403
    return response


def _check_password(request: Request, typed: SignIn) -> User:
    with site_of(request).write() as db:
        address = request.client.host if request.client else ""
        user = sessions.count_attempt(db, typed.username, address)
    return sessions.verified(user, typed)


@router.get("/sign-in")
def sign_in_page(request: Request) -> Response:
    with site_of(request).read() as db:
        return _signed_out_page(request, "accounts/sign_in.html", has_users=users.has_users(db))


@router.post("/sign-in")
def sign_in(request: Request, is_current: IsCurrent, form: Form) -> Response:
    if not is_current:
        with site_of(request).read() as db:
            user = sessions.user_of(db, session_secret(request))
        if user and user.username == form.text("username").casefold():
            return _enter(request, session_secret(request), form.text("next"))
        return _ask_again(form, lambda: sign_in_page(request))
    with form:
        user = _check_password(request, form.parse(SignIn))
        with site_of(request).write(user.username) as db:
            return _enter(request, sessions.start(db, user), form.text("next"))
    return sign_in_page(request)


@router.post("/sign-out")
def sign_out(caller: Viewer) -> Response:
    with caller.write() as db:
        sessions.end(db, session_secret(caller.request))
    return redirect("/sign-in", "You are signed out.")


@router.get("/welcome/{secret}")
def welcome_page(request: Request, secret: str) -> Response:
    with site_of(request).read() as db:
        user = users.invitation(db, secret).user
        return _signed_out_page(request, "accounts/welcome.html", user=user, zones=time_zones())


@router.post("/welcome/{secret}")
def welcome(request: Request, secret: str, is_current: IsCurrent, form: Form) -> Response:
    if not is_current:
        return _ask_again(form, lambda: welcome_page(request, secret))
    with site_of(request).read() as db:
        invited = users.invitation(db, secret).user
    with form:
        chosen = form.parse(
            FirstAdmin, username=invited.username if invited else form.text("username")
        )
        with site_of(request).write(chosen.username) as db:
            user = users.accept(db, secret, chosen)
            if invited is None:
                preferences.store(db, form.parse(SitePreferences))
            return _enter(request, sessions.start(db, user), "/")
    return welcome_page(request, secret)


@router.get("/account")
def account_page(caller: Viewer) -> Response:
    return caller.render("accounts/account.html")


@router.post("/account")
def change_password(caller: Viewer, form: Form) -> Response:
    with form:
        chosen = form.parse(NewPassword)
        present = form.parse(SignIn, username=caller.name, password=form.text("present_password"))
        user_id = _check_password(caller.request, present).id
        with caller.write() as db:
            user = fetch(db, User, user_id)
            users.set_password(db, user, chosen.password)
            notice = "Password changed. Your other devices are signed out."
            return _enter(caller.request, sessions.start(db, user), "/account", notice)
    return account_page(caller)
