"""PDF documents, from typst templates."""

import typst
from pydantic_core import to_json

from app.core.settings import Settings, bundled


def typeset(settings: Settings, template: str, data: object) -> bytes:
    """The template gets `data` as JSON, so users' text is never read as markup."""
    root = bundled("templates")
    pdf = typst.compile(
        str(root / template),
        root=str(root),
        font_paths=[str(settings.fonts_dir)] if settings.fonts_dir else [],
        sys_inputs={"data": to_json(data).decode(), "demo": "yes" if settings.demo else ""},
    )
    assert isinstance(pdf, bytes)
    return pdf
