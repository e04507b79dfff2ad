"""An admin's pages for webhooks and e-mail."""

from fastapi import APIRouter, Response

from app.accounts.access import Admin
from app.core import preferences
from app.core.fields import RowId
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.notifications import outbox, receivers
from app.notifications.models import DeliveryState, Topic
from app.notifications.schemas import DeliveryQuery, MailSettings, ReceiverIn, WebhookSettings

router = APIRouter(prefix="/admin")


@router.get("/push")
def push_page(caller: Admin) -> Response:
    with caller.read() as db:
        return caller.render(
            "notifications/push.html",
            receivers=receivers.all_receivers(db),
            topics=Topic,
            held=outbox.is_held(db),
            allowed_hosts=preferences.load(db, WebhookSettings).allowed_hosts,
            mail=preferences.load(db, MailSettings),
        )


def _show_secret(secret: str | None) -> Response:
    notice = "Give this signing secret to the receiver now." if secret else "Address added."
    return redirect("/admin/push", notice, secret)


@router.post("/push/resume")
def resume_sending(caller: Admin) -> Response:
    with caller.write() as db:
        outbox.hold(db, held=False)
    return redirect("/admin/push", "Sending has resumed.")


@router.post("/push/hosts")
def change_allowed_hosts(caller: Admin, form: Form) -> Response:
    with form, caller.write() as db:
        hosts = form.text("allowed_hosts").replace(",", " ").split()
        preferences.store(db, form.parse(WebhookSettings, allowed_hosts=hosts))
        return redirect("/admin/push", "Allowed hosts saved.")
    return push_page(caller)


@router.post("/push/mail")
def change_mail_server(caller: Admin, form: Form) -> Response:
    with form, caller.write() as db:
        receivers.store_mail_settings(db, form.parse(MailSettings))
        return redirect("/admin/push", "Mail server saved.")
    return push_page(caller)


@router.post("/push/webhook")
@router.post("/push/email")
def add_receiver(caller: Admin, form: Form) -> Response:
    with form, caller.write() as db:
        return _show_secret(receivers.add(db, form.parse(ReceiverIn)).secret)
    return push_page(caller)


@router.post("/push/receivers/{receiver_id}/secret")
def rotate_secret(caller: Admin, receiver_id: RowId) -> Response:
    with caller.write() as db:
        return _show_secret(receivers.rotate_secret(db, receiver_id).secret)


@router.post("/push/receivers/{receiver_id}/switch-on")
def switch_receiver_on(caller: Admin, receiver_id: RowId) -> Response:
    with caller.write() as db:
        receivers.switch_on(db, receiver_id)
    return redirect("/admin/push", "Receiver switched on.")


@router.post("/push/receivers/{receiver_id}/remove")
def remove_receiver(caller: Admin, receiver_id: RowId) -> Response:
    with caller.write() as db:
        receivers.remove(db, receiver_id)
    return redirect("/admin/push", "Receiver removed.")


@router.post("/push/receivers/{receiver_id}/test")
def send_test(caller: Admin, receiver_id: RowId) -> Response:
    with caller.write() as db:
        outbox.send_test(db, receiver_id)
    return redirect(f"/admin/push/log?receiver_id={receiver_id}", "A test is on its way.")


@router.get("/push/log")
def delivery_log_page(
    caller: Admin,
    receiver_id: RowId | None = None,
    state: DeliveryState | None = None,
    cursor: str | None = None,
) -> Response:
    with caller.read() as db:
        query = DeliveryQuery(receiver_id=receiver_id, state=state, cursor=cursor, limit=50)
        page = outbox.search(db, query)
        return caller.render("notifications/log.html", page=page, state=state, states=DeliveryState)


@router.post("/push/log/{delivery_id}/retry")
def send_again(caller: Admin, delivery_id: RowId) -> Response:
    with caller.write() as db:
        outbox.send_again(db, delivery_id)
    return redirect("/admin/push/log", "It is on its way again.")
