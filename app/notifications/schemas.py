import ipaddress
import re
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, StringConstraints, model_validator

from app.alarms.schemas import AlarmOut
from app.conditions.models import Standing
from app.core.fields import Input, Name, Output, RowId, Sentence, Typed, advice
from app.core.paging import Paging
from app.core.preferences import Preferences
from app.notifications.models import Channel, DeliveryState, Topic
from app.work_orders.schemas import OrderOut
from ml.grading.grades import Grade

_HOST = r"[A-Za-z0-9_]([A-Za-z0-9_.-]{0,251}[A-Za-z0-9])?"
EMAIL = rf"^[A-Za-z0-9!#$%&'*+/^_~-]+(\.[A-Za-z0-9!#$%&'*+/^_~-]+)*@{_HOST}$"
Host = Annotated[
    str,
    StringConstraints(pattern=rf"^({_HOST}|[0-9A-Fa-f:]{{2,39}})$"),
    advice("Give a name like mail.example.org, or an address, with no port."),
]
EmailAddress = Annotated[
    str,
    StringConstraints(pattern=EMAIL, max_length=254),
    advice("Give one e-mail address, like control@example.org."),
]
MailPassword = Annotated[
    str,
    StringConstraints(pattern="^[ -~]{1,500}$"),
    advice("Use up to 500 letters, digits and signs, with no accents."),
]


def _host_or_network(text: str) -> str:
    try:
        return (
            str(ipaddress.ip_network(text, strict=False))
            if "/" in text
            else str(ipaddress.ip_address(text))
        )
    except ValueError:
        if re.fullmatch(_HOST, text):
            return text.lower()
    raise ValueError(
        f"“{text}” is not a host name, an address or a network. "
        "Give it like scada.example.org or 10.2.0.0/16, with no port or path."
    )


class WebhookSettings(Preferences):
    group = "webhooks"

    allowed_hosts: list[Annotated[Sentence, AfterValidator(_host_or_network)]] = Field(
        default=[], max_length=100, description="Host names, addresses and networks."
    )


class SendingSettings(Preferences):
    group = "sending"

    held: bool = Field(default=False, description="A restore sets it. Messages wait meanwhile.")


class Security(StrEnum):
    STARTTLS = "starttls"
    TLS = "tls"
    NONE = "none"


class MailSettings(Preferences):
    group = "mail"

    host: Host | None = None
    port: Annotated[int, Field(ge=1, le=65535), Typed] = 587
    security: Security = Security.STARTTLS
    sender: EmailAddress | None = None
    username: Name | None = None
    password: MailPassword | None = Field(default=None, repr=False)

    @model_validator(mode="after")
    def is_usable(self) -> Self:
        if self.host and not self.sender:
            raise ValueError("Give the address that e-mail is sent from.")
        if self.username and self.security is Security.NONE:
            raise ValueError("A password is never sent unencrypted. Choose STARTTLS or TLS.")
        return self


class ReceiverIn(Input):
    channel: Channel
    address: Sentence = Field(description="A URL or an e-mail address.")
    topics: list[Topic] = Field(min_length=1, max_length=3, description="E-mail: alarms only.")


class ReceiverOut(Output):
    id: int
    channel: Channel
    address: str
    topics: list[Topic]
    error: str | None = Field(description="Why the latest attempt failed.")
    gone_at: datetime | None = Field(description="When it answered 410, and so was switched off.")
    created_at: datetime


class ReceiverWithSecret(ReceiverOut):
    secret: str | None = Field(description="A webhook's signing secret. It is not shown again.")


class DeliveryQuery(Paging):
    receiver_id: RowId | None = None
    state: DeliveryState | None = None


class Attempt(Output):
    at: datetime
    error: str | None


class DeliveryOut(Output):
    id: int
    receiver_id: int
    message_id: str
    type: str
    state: DeliveryState
    attempts: list[Attempt]
    created_at: datetime
    next_attempt_at: datetime


class DeliveryWithBody(DeliveryOut):
    body: str


class GradeChange(Output):
    string_id: int
    tag: str
    external_ref: str | None
    grade: Grade | None
    previous_grade: Grade | None
    status: Standing
    esdd_mg_cm2: float | None
    evidence_at: datetime | None


class GradeChanges(Output):
    strings: list[GradeChange]


class Message(BaseModel):
    """The body of a webhook. `data` is as it stood when the message was made."""

    type: str = Field(examples=["alarm.opened", "order.issued", "grades.changed", "test"])
    timestamp: datetime
    data: AlarmOut | OrderOut | GradeChanges | None
