"""A posted form, which remembers what was typed and what was wrong with it."""

from dataclasses import dataclass, field
from types import TracebackType
from typing import Annotated, Any, Self, get_origin
from zoneinfo import ZoneInfo

from fastapi import Depends, Request
from starlette.datastructures import FormData

from app.core.errors import FieldError, NotFoundError
from app.core.fields import Model, validate
from ml.errors import InputError

MAX_FORM_FIELDS = 20_000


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

    @property
    def refused(self) -> bool:
        return bool(self.errors or self.problem)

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
        """For an edit: a field that the form holds but leaves blank is cleared."""
        blank = [name for name in model.model_fields if name in self.typed and not self.text(name)]
        return self.parse(model, zone, **dict.fromkeys(blank))

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> bool:
        if isinstance(error, FieldError):
            self.errors = {
                name: text for name, text in error.messages.items() if name in self.typed
            }
            unplaced = [text for name, text in error.messages.items() if name not in self.typed]
            self.problem = " ".join(unplaced) or None
        elif isinstance(error, InputError) and not isinstance(error, NotFoundError):
            self.problem = str(error)
        return self.refused


async def posted_form(request: Request) -> PostedForm:
    """Files are never posted in forms: pages stream them to the API."""
    if not hasattr(request.state, "form"):
        typed = await request.form(max_files=0, max_fields=MAX_FORM_FIELDS)
        request.state.form = PostedForm(request.url.path, typed)
    form: PostedForm = request.state.form
    return form


Form = Annotated[PostedForm, Depends(posted_form)]
