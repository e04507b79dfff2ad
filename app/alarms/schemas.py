from datetime import datetime
from typing import Self

from pydantic import Field

from app.alarms.models import Alarm, AlarmKind, AlarmState
from app.core.fields import Output, RowId
from app.core.paging import Paging


class AlarmQuery(Paging):
    state: AlarmState | None = None
    active: bool | None = Field(default=None, description="Open or acknowledged.")
    string_id: RowId | None = None


class AlarmOut(Output):
    id: int
    string_id: int
    line: str
    tower: str
    string: str
    recording_id: int | None
    kind: AlarmKind
    state: AlarmState
    message: str
    opened_at: datetime
    acknowledged_at: datetime | None = None
    acknowledged_by: str | None = None
    closed_at: datetime | None = None
    closed_by: str | None = None
    closing_note: str | None = None

    @classmethod
    def of(cls, alarm: Alarm) -> Self:
        tower = alarm.string.tower
        named = {"line": tower.line.name, "tower": tower.name, "string": alarm.string.name}
        return cls.model_validate(vars(alarm) | named)
