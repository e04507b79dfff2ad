"""A line's condition, one string's history, and labels for towers."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy.orm import Session

from app.assessments import decisions
from app.assessments.models import Assessment, Review
from app.assets.models import Line, Tower
from app.conditions import queries
from app.conditions.models import Condition
from app.conditions.schemas import StringQuery
from app.core import clock, formats, preferences
from app.dashboard import history
from app.hazards import service as hazards
from app.reports import pictures
from app.reports.order_sheets import letterhead, position
from app.work_orders import safety
from app.work_orders.briefing import RESULTS, wash_result
from ml.grading.grades import GRADES, grade_of

WORST_SHOWN = 15
HAZARDS_SHOWN = 10


def _esdd(found: Condition | Assessment) -> str:
    if found.esdd_mg_cm2 is None:
        return formats.MISSING
    low, high = formats.esdd(found.esdd_low), formats.esdd(found.esdd_high)
    return f"{formats.esdd(found.esdd_mg_cm2)} ({low}–{high})"


def _condition(condition: Condition, zone: ZoneInfo) -> dict[str, Any]:
    standing = condition.state_label
    return {
        "name": condition.string.name,
        "tower": condition.string.tower.name,
        "grade": condition.grade,
        "esdd": _esdd(condition),
        "of_limit": f"{condition.limit_pct}%" if condition.limit_pct else formats.MISSING,
        "standing": f"{standing}, inferred" if condition.inferred else standing,
        "evidence": formats.day(condition.evidence_at, zone),
        "washed": formats.day(condition.last_washed_at, zone),
        "due": formats.day(condition.due_on, zone),
        "reason": condition.reason,
    }


def line_report(db: Session, line: Line) -> dict[str, Any]:
    zone, on_line = preferences.site_zone(db), queries.matching(StringQuery(line=line.name))
    found = db.scalars(on_line.order_by(*queries.ORDERS["register"])).all()
    grades, today = Counter(each.grade for each in found), clock.today(zone)
    worst = sorted((each for each in found if each.risk > 0), key=lambda c: (-c.risk, c.rank))
    counts = {
        "Strings": len(found),
        "Due now": sum(each.due_on is not None and each.due_on <= today for each in found),
        "With trusted evidence": sum(each.trusted for each in found),
        "With a hazard": sum(each.hazard is not None for each in found),
    }
    return letterhead(db) | {
        "line": line.name,
        "counts": [(name, f"{count:,}") for name, count in counts.items()],
        "grades": [(grade, grades[grade]) for grade in (*GRADES, None)],
        "worst": [_condition(each, zone) for each in worst[:WORST_SHOWN]],
        "towers": [
            {
                "label": tower.name,
                "position": position(tower),
                "strings": [_condition(each, zone) for each in together],
            }
            for tower, together in groupby(found, key=lambda each: each.string.tower)
        ],
    }


def _event(entry: history.Entry, overridden_at: set[datetime], zone: ZoneInfo) -> dict[str, Any]:
    row: dict[str, Any] = {"at": formats.moment(entry.at, zone), "grade": None, "esdd": ""}
    if entry.recording:
        row |= {
            "what": "Recording",
            "detail": formats.words(
                "voided" if entry.recording.voided_at else entry.recording.state
            ),
        }
        if found := entry.assessment:
            why = f": {formats.words(found.reason).lower()}" if found.reason else ""
            detail = f"{formats.words(found.status)}{why}. {entry.recording.filename}"
            row |= {"grade": found.grade, "esdd": _esdd(found), "detail": detail}
        if decision := entry.decision:
            row["detail"] = f"{entry.recording.filename}: {decision.sentence}"
            if decision.review is Review.OVERRIDDEN:
                row["esdd"] = "Not measured"
        return row
    record = entry.swab or entry.wash or entry.flashover
    assert record is not None
    said = [record.note, wash_result(entry.check, zone) if entry.check else None]
    if entry.check and entry.check.inspected_at in overridden_at:
        when = formats.day(entry.check.inspected_at, zone)
        said[1] = f"{RESULTS[entry.check.outcome]} That is by a person's grade of {when}."
    if record.voided_at:
        said = [f"Voided: {record.void_reason}"]
    elif entry.swab:
        row |= {"grade": grade_of(entry.swab.esdd_mg_cm2)}
        row |= {"esdd": formats.esdd(entry.swab.esdd_mg_cm2)}
    return row | {"what": type(record).__name__, "detail": " · ".join(filter(None, said))}


def string_report(db: Session, string_id: int) -> dict[str, Any]:
    zone, condition = preferences.site_zone(db), queries.of_string(db, string_id)
    string, entries = condition.string, history.of_string(db, string_id)
    facts = {
        "Circuit": string.circuit and string.circuit.name,
        "Voltage, phase to phase": string.voltage_kv and f"{string.voltage_kv:g} kV",
        "Creepage": string.creepage_mm and f"{string.creepage_mm:,.0f} mm",
        "Material": string.material and formats.words(string.material),
        "Position": position(string.tower),
        "Limit, mg/cm²": formats.esdd(condition.limit_mg_cm2),
    }
    is_cut = sum(entry.recording is not None for entry in entries) >= history.MAX_RECORDINGS
    decision = decisions.latest(db, [string_id]).get(string_id)
    overridden_at = {e.at for e in entries if e.decision and e.decision.review is Review.OVERRIDDEN}
    signs = hazards.of_strings(db, [string_id])[string_id]
    return letterhead(db) | {
        "label": string.label,
        "facts": [(name, value or formats.MISSING) for name, value in facts.items()],
        "condition": _condition(condition, zone),
        "decision": decision and decision.sentence,
        "hold": safety.unapproved(db, [string_id]).get(string_id),
        "hazards": [
            (formats.moment(each.at, zone), formats.words(each.kind), each.finding, each.witness)
            for each in signs[:HAZARDS_SHOWN]
        ],
        "more_hazards": len(signs[HAZARDS_SHOWN:]),
        "events": [_event(entry, overridden_at, zone) for entry in entries],
        "most_recordings": history.MAX_RECORDINGS if is_cut else None,
    }


def labels(db: Session, towers: Sequence[Tower], site_url: str) -> dict[str, Any]:
    return letterhead(db) | {
        "labels": [
            {
                "line": tower.line.name,
                "tower": tower.name,
                "qr": pictures.qr_svg(f"{site_url}field/towers/{tower.id}"),
            }
            for tower in towers
        ]
    }
