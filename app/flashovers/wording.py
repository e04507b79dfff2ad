"""An inquiry as sentences and tables, which its page and its PDF both show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from app.assets.models import FlashoverCause
from app.core.formats import MISSING, count, day, esdd, moment, number, words
from app.flashovers.inquiry import TOWERS_EACH_WAY, FlashoverInquiry, StringThen

WETNESS = {
    True: "There was rain or very humid air in the hours before.",
    False: "The station saw no rain or very humid air in the hours before. It may miss local fog.",
    None: "No weather is on record for the hours before.",
}
METHOD = (
    "Humidity, wind and current are each day's highest. "
    "Estimates use only what was captured before the flashover, under today's rules and "
    "calibrations. Creepage sets out the evidence; a person decides the cause."
)


@dataclass(frozen=True)
class InquirySection:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    if_empty: str


@dataclass(frozen=True)
class InquirySheet:
    place: str
    answer: str
    reasons: list[str]
    facts: list[tuple[str, str]]
    sections: list[InquirySection]
    method: str = METHOD


def _load(string: StringThen) -> float:
    return (string.esdd_mg_cm2 or 0) / string.limit_mg_cm2


def _answer(found: FlashoverInquiry, worst: StringThen | None) -> str:
    cause, is_over = found.flashover.cause, worst and _load(worst) >= 1
    if cause is not FlashoverCause.UNKNOWN:
        also = " The deposit was also over its limit." if is_over and not cause.may_be_dirt else ""
        return f"The cause is recorded as {cause}.{also}"
    if is_over and found.was_wet:
        return "No cause is recorded. The evidence points to pollution."
    return "No cause is recorded, and pollution cannot be ruled out."


def _reasons(found: FlashoverInquiry, worst: StringThen | None) -> Iterator[str]:
    if worst is None:
        yield "It is not traced to a string or a tower, so it changes no wash date."
    else:
        name, limit = f"String {worst.string}", f"its limit of {esdd(worst.limit_mg_cm2)} mg/cm²"
        if worst.esdd_mg_cm2 is None or worst.esdd_high is None:
            yield f"{name} had no estimate to set against {limit}."
        else:
            side = "possibly over" if worst.esdd_high >= worst.limit_mg_cm2 else "under"
            side = "over" if _load(worst) >= 1 else side
            trust = "" if worst.trusted else " The estimate was not trusted."
            yield f"{name} was estimated at {esdd(worst.esdd_mg_cm2)}, {side} {limit}.{trust}"
        if worst.days_since_wash is None:
            yield "No earlier wash of it is on record."
        else:
            yield f"It had been washed {count(worst.days_since_wash, 'day')} before."
    yield WETNESS[found.was_wet]
    if found.signs:
        yield "Recordings or sensors on the tower had shown signs of danger."
    if found.earlier:
        yield f"There had been earlier flashovers {'nearby' if worst else 'on the line'}."


def sheet(found: FlashoverInquiry, zone: ZoneInfo) -> InquirySheet:
    told, worst = found.flashover, max(found.strings, key=_load, default=None)
    nearby = f"within {TOWERS_EACH_WAY} towers"
    facts = {
        "When": moment(told.occurred_at, zone),
        "Reclose": words(told.reclose or MISSING),
        "Outage, minutes": number(told.outage_minutes),
        "Weather station": found.station or MISSING,
        "Reported by": told.created_by,
        "Note": told.note or MISSING,
    }
    on_tower = [
        InquirySection(
            "The deposit as it stood",
            ("String", "Last wash", "Days since", "ESDD, mg/cm²", "Limit, mg/cm²", "Trusted"),
            [
                (
                    *(s.string, day(s.last_washed_at, zone), number(s.days_since_wash)),
                    f"{esdd(s.esdd_mg_cm2)} ({esdd(s.esdd_low)}–{esdd(s.esdd_high)})"
                    if s.esdd_mg_cm2
                    else MISSING,
                    *(esdd(s.limit_mg_cm2), _yes(s.trusted)),
                )
                for s in found.strings
            ],
            "The tower had no string in service.",
        ),
        InquirySection(
            "Signs of danger in the month before",
            ("When", "String", "What", "Finding"),
            [(moment(s.at, zone), s.string, words(s.kind), s.finding) for s in found.signs],
            "No recording or sensor on the tower showed any.",
        ),
        InquirySection(
            f"Last readings {nearby}",
            ("String", "Read", "By", "ESDD, mg/cm²", "Trusted"),
            [
                (
                    *(r.string, day(r.at, zone), words(r.source.replace("uv", "UV"))),
                    *(esdd(r.esdd_mg_cm2), _yes(r.trusted)),
                )
                for r in found.readings
            ],
            "None was taken in the year before.",
        ),
    ]
    days = InquirySection(
        "Weather and current in the week before",
        ("Day", "Humidity, %", "Wet hours", "Rain, mm", "Wind, m/s", "Current, mA"),
        [
            (
                *(day(d.day, zone), number(d.highest_humidity_pct)),
                f"{d.wet_hours} of {d.hours}" if d.hours else MISSING,
                *map(number, (d.rain_mm, d.highest_wind_m_s, d.highest_current_ma)),
            )
            for d in found.days
        ],
        "No weather or live current is on record.",
    )
    earlier = InquirySection(
        f"Earlier flashovers {nearby if told.tower_id else 'on the line'}",
        ("When", "Where", "Cause"),
        [(moment(f.occurred_at, zone), f.place, words(f.cause)) for f in found.earlier],
        "None is on record.",
    )
    return InquirySheet(
        told.place,
        _answer(found, worst),
        list(_reasons(found, worst)),
        list(facts.items()),
        [on_tower[0], days, *on_tower[1:], earlier] if told.tower_id else [days, earlier],
    )


def _yes(value: bool) -> str:
    return "Yes" if value else "No"
