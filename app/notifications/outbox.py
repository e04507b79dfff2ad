"""Which messages are due, and what became of each attempt."""

from collections.abc import Collection
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from app.core import audit, clock, events, preferences
from app.core.database import lock
from app.core.errors import ConflictError
from app.core.orm import fetch
from app.core.paging import Page, page_of
from app.notifications import feed, receivers
from app.notifications.models import Channel, Delivery, DeliveryState, Receiver
from app.notifications.schemas import DeliveryQuery, MailSettings, WebhookSettings
from app.notifications.sending import Letter, Outcome, Sack

RETRY_WAITS_S = (5, 30, 120, 600, 1800, 3600, 7200, 18_000, 36_000, 36_000)
"""A little over a day in all."""
LETTERS_IN_A_SACK = 100
OLD_SECRET_LIFE = timedelta(days=1)
KEEP_LOG = timedelta(days=30)
KEPT_ATTEMPTS = 30


def _due() -> sa.Select[Delivery]:
    pending = Delivery.state == DeliveryState.PENDING
    return sa.select(Delivery).where(pending, Delivery.next_attempt_at <= clock.now())


def _idle(db: Session, busy_ids: Collection[int]) -> list[Receiver]:
    return [each for each in receivers.all_receivers(db) if each.id not in busy_ids]


def has_work(db: Session, busy_ids: Collection[int] = ()) -> bool:
    if not (idle := _idle(db, busy_ids)):
        return False
    latest = events.latest(db)
    is_due = db.scalar(sa.select(_due().where(Delivery.receiver_id.not_in(busy_ids)).exists()))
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
            sacks[receiver.id] = Sack(
                receiver.channel, receiver.address, _secrets(receiver), letters, refusal, mail
            )
    return sacks


def _secrets(receiver: Receiver) -> list[str]:
    if receiver.rotated_at and clock.now() - receiver.rotated_at > OLD_SECRET_LIFE:
        receiver.old_secret = None
    return [secret for secret in (receiver.secret, receiver.old_secret) if secret]


def record(db: Session, outcomes: list[Outcome]) -> None:
    lock(db, receivers.LOCK)
    chosen = sa.select(Delivery).where(Delivery.id.in_([each.delivery_id for each in outcomes]))
    deliveries = {delivery.id: delivery for delivery in db.scalars(chosen)}
    for outcome in outcomes:
        if delivery := deliveries.get(outcome.delivery_id):  # Its receiver may have been removed.
            _settle(delivery, outcome)


def _settle(delivery: Delivery, outcome: Outcome) -> None:
    attempt = {"at": outcome.at.isoformat(), "error": outcome.error}
    delivery.attempts = [*delivery.attempts, attempt][-KEPT_ATTEMPTS:]
    delivery.receiver.error = outcome.error
    if outcome.error is None:
        delivery.state = DeliveryState.DELIVERED
    elif delivery.failures < len(RETRY_WAITS_S):
        delivery.next_attempt_at = clock.now() + timedelta(seconds=RETRY_WAITS_S[delivery.failures])
        delivery.failures += 1
    else:
        delivery.state = DeliveryState.FAILED


def send_test(db: Session, receiver_id: int) -> Delivery:
    delivery = feed.post_test(db, fetch(db, Receiver, receiver_id, lock=True))
    db.flush()
    return delivery


def send_again(db: Session, delivery_id: int) -> Delivery:
    delivery = fetch(db, Delivery, delivery_id, lock=True)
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
    db.connection().execute(sa.delete(Delivery).where(Delivery.created_at < clock.now() - KEEP_LOG))
