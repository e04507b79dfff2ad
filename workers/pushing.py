"""The jobs that send webhooks and e-mail."""

from datetime import timedelta

from app.core.jobs import Lane
from app.integrations.push import outbox, sending
from workers.work import Chore, Computation, Kinds, Watch

KINDS: Kinds = {
    "send_messages": Computation(
        outbox.collect, sending.send, outbox.record, when=Watch(outbox.has_work, Lane.ALERT)
    ),
    "tidy_outbox": Chore(lambda db, job: outbox.forget_old(db), every=timedelta(days=1)),
}
