"""Which messages are due, and what became of each attempt."""

from collections.abc import Collection
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core import audit, clock, events, preferences, timekeeping
from app.core.database import lock
from app.core.errors import ConflictError
from app.core.orm import fetch
from app.core.paging import Page, page_of
from app.core.timekeeping import LEAP
from app.notifications import feed, receivers
from app.notifications.models import Channel, Delivery, DeliveryState, Receiver
from app.notifications.schemas import DeliveryQuery, MailSettings, SendingSettings, WebhookSettings
from app.notifications.sending import Letter, Sack, SendingOutcome

RETRY_WAITS_S = (5, 30, 120, 600, 1800, 3600, 7200, 18_000, 36_000, 36_000)
"""A little over a day in all."""
LETTERS_IN_A_SACK = 100
OLD_SECRET_LIFE = timedelta(days=1)
KEEP_LOG = timedelta(days=30)
KEPT_ATTEMPTS = 30


def is_held(db: Session) -> bool:
    return preferences.load(db, SendingSettings).held


def hold(db: Session, *, held: bool) -> None:
    if held != is_held(db):
        preferences.store(db, SendingSettings(held=held))


def _due() -> sa.Select[Delivery]:
    """One that is due later than its wait allows was dated by a clock that has since gone back."""
    now, next_at = clock.now(), Delivery.next_attempt_at
    latest = {
        failures: sa.literal(now + LEAP + timedelta(seconds=wait_s), next_at.type)
        for failures, wait_s in enumerate((0, *RETRY_WAITS_S))
    }
    is_due = (next_at <= now) | (next_at > sa.case(latest, value=Delivery.failures))
    return sa.select(Delivery).where(Delivery.state == DeliveryState.PENDING, is_due)


def _is_paused(receiver: Receiver) -> bool:
    since, until = receiver.paused_at, receiver.paused_until
    return bool(since and until and since - LEAP <= clock.now() < until)


def _idle(db: Session, busy_ids: Collection[int]) -> list[Receiver]:
    """Those that may be called now."""
    idle = [
        each
        for each in receivers.all_receivers(db)
        if not (each.id in busy_ids or each.gone_at or _is_paused(each))
    ]
    return [] if idle and is_held(db) else idle


def has_work(db: Session, busy_ids: Collection[int] = ()) -> bool:
    if not (idle := _idle(db, busy_ids)):
        return False
    latest, theirs = events.latest(db), Delivery.receiver_id.in_([each.id for each in idle])
    is_due = db.scalar(sa.select(_due().where(theirs).exists()))
    return is_due or any(feed.is_behind(db, receiver, latest) for receiver in idle)


def collect(db: Session, busy_ids: Collection[int]) -> dict[int, Sack]:
    """By receiver, for those that are not being called already."""
    lock(db, receivers.LOCK)
    allowed_hosts = preferences.load(db, WebhookSettings).allowed_hosts
    mail, sacks = preferences.load(db, MailSettings), {}
    for receiver in _idle(db, busy_ids):
        feed.catch_up(db, receiver)
        db.flush()  # Dates the new messages, so that they are due now.
        due = _due().filter_by(receiver_id=receiver.id).order_by(Delivery.priority, Delivery.id)
        letters = [
            Letter(d.id, d.message_id, d.body) for d in db.scalars(due.limit(LETTERS_IN_A_SACK))
        ]
        # The list may have changed since the receiver was added.
        is_url = receiver.channel is Channel.WEBHOOK
        refusal = receivers.refusal(receiver.address, allowed_hosts) if is_url else None
        if letters:
            secrets = _secrets(db, receiver)
            sacks[receiver.id] = Sack(
                receiver.channel, receiver.address, secrets, letters, refusal, mail
            )
    return sacks


def _secrets(db: Session, receiver: Receiver) -> list[str]:
    if receiver.rotated_at and timekeeping.proven_now(db) - receiver.rotated_at > OLD_SECRET_LIFE:
        receiver.old_secret = None
    return [secret for secret in (receiver.secret, receiver.old_secret) if secret]


def record(db: Session, outcomes: list[SendingOutcome]) -> None:
    lock(db, receivers.LOCK)
    chosen = sa.select(Delivery).where(Delivery.id.in_([each.delivery_id for each in outcomes]))
    deliveries = {delivery.id: delivery for delivery in db.scalars(chosen)}
    for outcome in outcomes:
        if delivery := deliveries.get(outcome.delivery_id):  # Its receiver may have been removed.
            _settle(delivery, outcome)


def _settle(delivery: Delivery, outcome: SendingOutcome) -> None:
    attempt = {"at": outcome.at.isoformat(), "error": outcome.error}
    delivery.attempts = [*delivery.attempts, attempt][-KEPT_ATTEMPTS:]
    receiver = delivery.receiver
    receiver.error = outcome.error
    if outcome.is_gone:
        receiver.gone_at = outcome.at
    if outcome.pause is not None:
        receiver.paused_at, receiver.paused_until = outcome.at, outcome.at + outcome.pause
    if outcome.error is None:
        delivery.state = DeliveryState.DELIVERED
    elif delivery.failures < len(RETRY_WAITS_S):
        delivery.next_attempt_at = clock.now() + timedelta(seconds=RETRY_WAITS_S[delivery.failures])
        delivery.failures += 1
    else:
        delivery.state = DeliveryState.FAILED


def _call_now(db: Session, receiver: Receiver) -> None:
    """An admin who asks for a message outranks a receiver's wish for a rest."""
    if is_held(db):
        raise ConflictError("Sending is on hold. Resume it first, under Admin, Push.")
    if receiver.gone_at:
        raise ConflictError("This receiver is switched off. Switch it on first.")
    receiver.paused_until = None


def send_test(db: Session, receiver_id: int) -> Delivery:
    lock(db, receivers.LOCK)
    _call_now(db, receiver := fetch(db, Receiver, receiver_id))
    delivery = feed.post_test(db, receiver)
    db.flush()
    return delivery


def send_again(db: Session, delivery_id: int) -> Delivery:
    lock(db, receivers.LOCK)
    delivery = fetch(db, Delivery, delivery_id)
    _call_now(db, delivery.receiver)
    if delivery.state is DeliveryState.PENDING and not delivery.attempts:
        raise ConflictError("This message is about to be sent.")
    delivery.state, delivery.failures = DeliveryState.PENDING, 0
    delivery.next_attempt_at = clock.now()
    audit.record(
        db, "sent a message again", f"receiver {delivery.receiver_id}", message=delivery.id
    )
    return delivery


def search(db: Session, query: DeliveryQuery) -> Page[Delivery]:
    wanted = query.model_dump(include={"receiver_id", "state"}, exclude_none=True)
    found = sa.select(Delivery).filter_by(**wanted)
    return page_of(db, found, [Delivery.id], query, descending=True)


def forget_old(db: Session) -> None:
    before = timekeeping.proven_now(db) - KEEP_LOG
    db.connection().execute(sa.delete(Delivery).where(Delivery.created_at < before))
