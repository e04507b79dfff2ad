"""A list as a file to save."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from fastapi import Response

from app.core.exports import MEDIA_TYPES, Rows, TableFormat, write_table
from app.core.web import bodies

GIVES_TABLE = bodies.answers_with(*MEDIA_TYPES.values())


def table(
    name: str, header: Sequence[str], rows: Rows, form: TableFormat, zone: ZoneInfo
) -> Response:
    return Response(
        write_table(header, rows, form, zone),
        media_type=MEDIA_TYPES[form],
        headers=bodies.download(f"{name}.{form}"),
    )
