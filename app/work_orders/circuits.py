"""What a dead-wash order says of a circuit, as time passes.

A phone is given every phase, so that with no signal it still knows when the outage is over.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from app.core import clock, formats
from app.work_orders.outages import DeadSpan


@dataclass(frozen=True)
class CircuitPhase:
    until: datetime | None
    is_live: bool
    text: str


@dataclass(frozen=True)
class CircuitNotice:
    circuit_id: int
    phases: list[CircuitPhase]
    """From the present one on."""
    on_paper: str
    """True whenever it is read."""

    @property
    def now(self) -> CircuitPhase:
        return self.phases[0]

    @property
    def timeline(self) -> list[tuple[float | None, bool, str]]:
        """For a script, in milliseconds."""
        return [
            (phase.until.timestamp() * 1000 if phase.until else None, phase.is_live, phase.text)
            for phase in self.phases
        ]


def start_text(span: DeadSpan, zone: ZoneInfo) -> str:
    is_whole_day = span.start.astimezone(zone).time() == time.min
    return (formats.day if is_whole_day else formats.moment)(span.start, zone)


def end_text(span: DeadSpan, zone: ZoneInfo) -> str:
    if span.end.astimezone(zone).time() == time.min:
        return f"the end of {formats.day(span.end - timedelta(hours=2), zone)}"
    return formats.moment(span.end, zone)


def _phases(name: str, spans: Sequence[DeadSpan], zone: ZoneInfo) -> Iterator[CircuitPhase]:
    for span in spans:
        wait, end = f"Not before {start_text(span, zone)}.", end_text(span, zone)
        its_day = clock.start_of(span.start.astimezone(zone).date(), zone)
        yield CircuitPhase(its_day, True, f"{name} is LIVE today. {wait}")
        yield CircuitPhase(span.start, True, f"{name} is LIVE now. {wait}")
        out = f"{name} has an outage until {end}. Everything else on these towers is live."
        yield CircuitPhase(span.end, False, out)
    why = f"Its outage lasted until {end_text(spans[-1], zone)}" if spans else "It has no outage"
    yield CircuitPhase(None, True, f"{name} is LIVE. {why}.")


def notice(circuit_id: int, name: str, spans: Sequence[DeadSpan], zone: ZoneInfo) -> CircuitNotice:
    """`spans` are the outages on the order's day."""
    now = clock.now()
    phases = [each for each in _phases(name, spans, zone) if not each.until or each.until > now]
    times = (f"Not before {start_text(s, zone)}, and not after {end_text(s, zone)}." for s in spans)
    on_paper = f"{name} is LIVE outside its outage. {' '.join(times)}"
    return CircuitNotice(circuit_id, phases, on_paper if phases[0].until else phases[0].text)
