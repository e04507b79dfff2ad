"""A posted form, which remembers what was typed and what was wrong with it."""

import re
from dataclasses import dataclass, field
from types import TracebackType
from typing import Annotated, Any, Self, get_origin
from zoneinfo import ZoneInfo

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from app.core import audit
from app.core.errors import FieldError, NotFoundError
from app.core.fields import Model, validate
from app.core.labels import labelled
from app.core.site import Site
from app.core.web import edits
from ml.errors import InputError

MAX_FORM_FIELDS = 20_000
PATH_ON_THIS_SITE = re.compile(r"/(?!/)[^\s\\]*")


@dataclass
class PostedForm:
    """As a context manager it catches a refusal, so that the route can show the form again:

    with form, caller.write() as db:
        ...
        return redirect(...)
    return the_page(caller)
    """

    action: str
    typed: FormData
    errors: dict[str, str] = field(default_factory=dict)
    problem: str | None = None
    refusal: InputError | None = None
    """What `problem` is the text of."""
    edit: edits.FormEdit | None = None
    """None unless it came from an edit form. A script that posts plain fields saves them all."""
    _placed: set[str] = field(default_factory=set)

    @property
    def page(self) -> str | None:
        """The address of the page that it was posted from."""
        page = self.text("_page")
        return page if PATH_ON_THIS_SITE.fullmatch(page) else None

    @property
    def refused(self) -> bool:
        return bool(self.errors or self.problem)

    def error_beside(self, name: str) -> str | None:
        """For a field to show. Errors that no field has asked for go at the top of the page."""
        self._placed.add(name)
        return self.errors.get(name)

    def summary(self) -> str:
        """Call this after the fields are drawn."""
        unplaced = [
            labelled(name, text) for name, text in self.errors.items() if name not in self._placed
        ]
        return self.problem or " ".join(unplaced) or "Nothing was saved. See the marked fields."

    def text(self, name: str) -> str:
        return str(self.typed.get(name, "")).strip()

    def parse(self, model: type[Model], zone: ZoneInfo | None = None, **known: Any) -> Model:
        """`zone` is the zone of the form's time fields."""
        typed = {
            name: self.typed.getlist(name)
            if get_origin(info.annotation) is list
            else self.text(name)
            for name, info in model.model_fields.items()
        }
        return validate(model, typed | known, zone)

    def parse_changes(self, model: type[Model], zone: ZoneInfo | None = None) -> Model:
        """For a service that takes changes: a blank field is cleared, an untouched one unset."""
        blank = [name for name in model.model_fields if name in self.typed and not self.text(name)]
        untouched = dict.fromkeys(self.edit.untouched if self.edit else (), "")
        return self.parse(model, zone, **dict.fromkeys(blank) | untouched)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> bool:
        if isinstance(error, FieldError):
            self.errors = dict(error.messages)
        elif isinstance(error, InputError) and not isinstance(error, NotFoundError):
            self.problem, self.refusal = str(error), error
        return self.refused


async def posted_form(request: Request) -> PostedForm:
    """Files are never posted in forms: pages stream them to the API."""
    if not hasattr(request.state, "form"):
        typed = await request.form(max_files=0, max_fields=MAX_FORM_FIELDS)
        request.state.form = PostedForm(request.url.path, typed)
    form: PostedForm = request.state.form
    return form


def _audit_mark(site: Site) -> audit.Mark:
    with site.read() as db:
        return audit.mark(db)


async def _merged_form(request: Request) -> PostedForm:
    form = await posted_form(request)
    if form.page and form.text("_opened"):
        opened = edits.opened_values(form.text("_opened"))
        mark = await run_in_threadpool(_audit_mark, request.app.state.site)
        form.edit = edits.merge(form.typed, opened, await edits.shown_now(request, form.page))
        form.typed, form.edit.audit_mark = form.edit.typed, mark
    return form


Form = Annotated[PostedForm, Depends(_merged_form)]
