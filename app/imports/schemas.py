from datetime import datetime
from enum import StrEnum

from pydantic import Field

from app.core.fields import FileName, Input, Name, Output, Sentence
from ml.reading.options import DateOrder


class ImportOptions(Input):
    filename: FileName = "table"
    preview: bool = Field(default=False, description="Say what would change, and change nothing.")
    match: list[Sentence] = Field(
        default=[],
        max_length=200,
        description="Once for each column to match by hand: `Chuva=rain_mm`, with its unit as "
        "`Chuva=rain_mm:in`, or `Chuva=` to leave it out. `#3` is the third column. "
        "It is remembered for files with the same headings.",
    )
    sheet: Name | None = Field(default=None, description="Of a workbook, or a file in a ZIP.")
    date_order: DateOrder | None = None


class MatchedBy(StrEnum):
    HEADING = "heading"
    USER = "user"
    MEMORY = "memory"


class ColumnOut(Output):
    key: str = Field(description="What `match` may call it.")
    heading: str
    field: str | None
    unit: str | None = Field(description="The one that its values are taken to be in.")
    matched_by: MatchedBy
    first_values: list[str]
    unused_because: str | None


class FieldChoice(Output):
    name: str
    label: str
    units: list[str]


class UnusedRows(Output):
    why: str
    count: int
    spans: list[tuple[int, int]] = Field(description="First and last rows; the first 1,000 spans.")


class TableOut(Output):
    """How a file was read."""

    noun: str
    rows: int
    columns: list[ColumnOut]
    fields: list[FieldChoice]
    unused_rows: list[UnusedRows]


class Imported(Output):
    import_id: int | None = Field(default=None, description="To undo it. Null for a preview.")
    ignored_columns: list[str] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    table: TableOut | None = None


class ImportOut(Output):
    id: int
    kind: str
    filename: str
    created_at: datetime
    created_by: str
    counts: dict[str, int]
    undone_at: datetime | None
    undone_by: str | None
    undo_reason: str | None
    kept: list[str] | None = Field(description="What undoing it left as it was, and why.")
