from fastapi import APIRouter, Response

from app.accounts.access import Admin
from app.core import preferences
from app.core.web.forms import Form
from app.core.web.rendering import redirect
from app.operations import retention

router = APIRouter(prefix="/admin/storage")


@router.get("")
def storage_page(caller: Admin) -> Response:
    with caller.read() as db:
        chosen, kept_bytes = preferences.load(db, retention.Retention), retention.kept_bytes(db)
        return caller.render("operations/storage.html", chosen=chosen, kept_bytes=kept_bytes)


@router.post("")
def change_retention(caller: Admin, form: Form) -> Response:
    with form, caller.write() as db:
        preferences.store(db, form.parse(retention.Retention))
        return redirect("/admin/storage", "Retention saved.")
    return storage_page(caller)
