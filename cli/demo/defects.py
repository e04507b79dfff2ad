"""What patrols have found: one defect mended, one on order, and one that waits."""

import io
from datetime import timedelta

import time_machine
from PIL import Image, ImageDraw

from app.core import clock
from app.core.site import Site
from app.findings import orders, service
from app.findings.models import Component, FindingSeverity, PictureKind, RepairTask
from app.findings.schemas import FindingIn, RepairCompletion, RepairOrderIn
from app.work_orders import photos
from cli.demo import utility
from cli.demo.utility import UPLAND
from ml.planning.methods import WashMethod

CREW = "Line gang"


def build(site: Site) -> None:
    now = clock.now().replace(microsecond=0)
    with time_machine.travel(now - timedelta(days=40), tick=False), site.write("demo") as db:
        hot = FindingIn(
            found_at=clock.now() - timedelta(days=3),
            component=Component.CLAMP,
            severity=FindingSeverity.CRITICAL,
            action=RepairTask.REPAIR,
            temperature_rise_c=46,
            note="Hot jumper clamp",
        )
        mended = service.record(db, utility.string_at(db, UPLAND, 6, "C").id, hot)
        order = orders.issue(db, _order(RepairTask.REPAIR, mended.id, 0))
        done = RepairCompletion(
            done_at=clock.now(), done_string_ids=[mended.string_id], note="Bolts renewed"
        )
        orders.complete(db, order.id, done)
    key = photos.receive(site.storage, still := _uv_still())
    with site.write("demo") as db:
        cracked = FindingIn(
            found_at=now - timedelta(days=4),
            component=Component.INSULATOR,
            severity=FindingSeverity.HIGH,
            action=RepairTask.REPLACE,
            due_on=(now + timedelta(days=26)).date(),
            photons_per_min=5400,
            note="Steady discharge in dry air at the second disc from the live end",
        )
        finding = service.record(db, utility.string_at(db, UPLAND, 17, "B").id, cracked)
        service.attach(db, finding.id, PictureKind.UV, still, key)
        orders.issue(db, _order(RepairTask.REPLACE, finding.id, 9))
        bent = FindingIn(
            found_at=now - timedelta(days=4),
            component=Component.ARCING_HORN,
            severity=FindingSeverity.LOW,
            action=RepairTask.INSPECT,
            note="Tip is burnt, near last season's lightning trip",
        )
        service.record(db, utility.string_at(db, UPLAND, 23).id, bent)


def _order(task: RepairTask, finding_id: int, days_ahead: int) -> RepairOrderIn:
    day = (clock.now() + timedelta(days=days_ahead)).date()
    return RepairOrderIn(
        task=task, crew=CREW, planned_on=day, method=WashMethod.LIVE, finding_ids=[finding_id]
    )


def _uv_still() -> bytes:
    pen = ImageDraw.Draw(still := Image.new("RGB", (640, 480), "#8fa9c4"))
    pen.line((320, 0, 320, 440), "#333", 10)
    for top in range(40, 400, 40):
        pen.ellipse((260, top, 380, top + 24), "#3d5a55")
    pen.ellipse((295, 300, 365, 356), "white")
    pen.text((16, 236), "Simulated", "black", font_size=22)
    still.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
