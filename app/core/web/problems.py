"""Every refusal as an answer: `application/problem+json` for the API, a page for people."""

import logging
from http import HTTPStatus
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.core import logs
from app.core.errors import ConflictError, FieldError, NotFoundError, RowsError, TooLargeError
from app.core.fields import field_error
from app.core.storage import StorageOutageError, is_outage
from app.core.web.rendering import redirect, render
from app.core.web.retries import AlreadyDoneError
from ml.errors import InputError

log = logging.getLogger(__name__)

FOR_MACHINES = ("/api/", "/healthz", "/readyz", "/metrics", "/openapi.json")
STATUSES = {NotFoundError: 404, ConflictError: 409, TooLargeError: 413}


class FieldProblem(BaseModel):
    field: str
    message: str
    row: int | None = None
    noun: str = "Row"


class Problem(BaseModel):
    title: str
    status: int
    detail: str
    errors: list[FieldProblem] = []


def answer_refusals(app: FastAPI) -> None:
    for kind in (
        InputError,
        RequestValidationError,
        HTTPException,
        ClientDisconnect,
        OperationalError,
        OSError,
        Exception,
    ):
        app.add_exception_handler(kind, answer)
    app.exception_handler(AlreadyDoneError)(lambda request, done: done.answer)


def answer(request: Request, error: Exception) -> Response:
    # A fault is answered outside every middleware, so the request's id has to be put back.
    with logs.concerning(request_id=getattr(request.state, "request_id", None)):
        problem = describe(error)
    headers = error.headers if isinstance(error, HTTPException) else None
    if request.url.path.startswith(FOR_MACHINES):
        body = problem.model_dump(exclude_defaults=True)
        return JSONResponse(body, problem.status, headers, "application/problem+json")
    if problem.status == 401:
        wanted = f"{request.url.path}?{request.url.query}".rstrip("?")
        return redirect(f"/sign-in?next={quote(wanted if request.method == 'GET' else '/')}")
    page = render(request, "problem.html", problem.status, problem=problem)
    page.headers.update(headers or {})
    return page


def describe(error: Exception) -> Problem:
    if isinstance(error, RequestValidationError):
        error = field_error(
            [each | {"loc": each["loc"][1:] or ("body",)} for each in error.errors()]
        )
    match error:
        case FieldError():
            fields = [
                FieldProblem(field=name, message=text) for name, text in error.messages.items()
            ]
            return _problem(422, str(error), *fields)
        case RowsError():
            return _problem(422, str(error), *(FieldProblem(**vars(p)) for p in error.problems))
        case InputError():
            statuses = (status for kind, status in STATUSES.items() if isinstance(error, kind))
            return _problem(next(statuses, 422), str(error))
        case HTTPException():
            return _problem(error.status_code, error.detail)
        case ClientDisconnect():
            return _problem(400, "The connection closed before the whole request arrived.")
    log.error("A request failed", exc_info=error)
    if isinstance(error, OperationalError):
        return _problem(503, "The database is busy or out of reach. Try again in a moment.")
    if isinstance(error, StorageOutageError):
        return _problem(503, "File storage is out of reach. Try again in a moment.")
    if is_outage(error):
        return _problem(507, "The server's disk is full, so nothing was stored. Tell your admin.")
    return _problem(500, "Something went wrong on the server. Its log has the details.")


def _problem(status: int, detail: str, *errors: FieldProblem) -> Problem:
    return Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=[*errors])
