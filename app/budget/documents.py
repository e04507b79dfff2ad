"""A budget as a file, made while its reader waits or by a job."""

from collections.abc import Iterator, Sequence
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy.orm import Session

from app.budget import charts, service, wording
from app.budget.schemas import Budget, BudgetFigures, BudgetFormat, BudgetQuery
from app.budget.service import AMOUNTS
from app.budget.wording import amount
from app.core import formats, long_jobs, preferences
from app.core.exports import MEDIA_TYPES, Cell, Rows, TableFormat, write_workbook
from app.core.jobs import Job
from app.core.site import Site
from app.core.storage import get_bytes
from app.insulation.printing import printed_remedies
from app.reports import printing
from app.reports.exports import File
from app.reports.order_sheets import letterhead
from ml.reading.contents import Progress

JOB = "draw_up_budget"
PRINTED_LINES, PRINTED_MONTHS, PRINTED_NAME_LETTERS = 12, 12, 28
"""What fits on two pages. A longer budget is printed by quarter or by half year."""


def start(db: Session, query: BudgetQuery, form: BudgetFormat) -> Job:
    return long_jobs.start(db, JOB, {"query": query.model_dump(), "form": form})


def is_for(job: Job, query: BudgetQuery) -> bool:
    """Whether this job holds, or will hold, the figures that were asked for."""
    asked = (JOB, query.model_dump(), BudgetFormat.JSON)
    is_gone = job.result and not job.storage_key
    return (job.kind, job.payload.get("query"), job.payload.get("form")) == asked and not is_gone


def result_of(site: Site, job: Job) -> Budget | None:
    if not job.storage_key:
        return None
    return Budget.model_validate_json(get_bytes(site.storage, long_jobs.file_key(job.storage_key)))


def write_for(site: Site, job: Job, progress: Progress) -> File:
    budget = service.draw_up(site, BudgetQuery.model_validate(job.payload["query"]), progress)
    return write(site, budget, BudgetFormat(job.payload["form"]))


def write(site: Site, budget: Budget, form: BudgetFormat) -> File:
    name = f"budget-{budget.first_day}"
    if form is BudgetFormat.JSON:
        return File(f"{name}.json", "application/json", budget.model_dump_json().encode())
    with site.read() as db:
        head, zone = letterhead(db), preferences.site_zone(db)
        beyond = printed_remedies(db) if form is BudgetFormat.PDF else None
    if form is BudgetFormat.PDF:
        data = head | _printed(budget, zone) | {"beyond": beyond}
        return printing.typeset(site, printing.Draft("budget", name, data))
    sheets = write_workbook(_sheets(budget, site.settings.demo), zone)
    return File(f"{name}.xlsx", MEDIA_TYPES[TableFormat.XLSX], sheets)


def _cells(figures: BudgetFigures) -> Iterator[Cell]:
    for part in (figures, figures.low, figures.high, figures.calendar):
        yield from (getattr(part, name) for name in AMOUNTS)


def _sheets(budget: Budget, is_demo: bool) -> dict[str, tuple[Sequence[str], Rows]]:
    labels, total = [wording.label(budget, name) for name in AMOUNTS], budget.total
    figures = [label + end for end in ("", ", low", ", high", ", calendar") for label in labels]
    risk = "Risk, share of the calendar's"
    line_risks = ("Risk, share of the whole calendar's", "The same, by the calendar")
    notes = ["Simulated data."] * is_demo + [wording.summary(budget), *wording.cautions(budget)]
    parts = (total, total.low, total.high, total.calendar)
    summary: list[Sequence[Cell]] = [
        *(
            (at, *(getattr(p, name) for p in parts))
            for at, name in zip(labels, AMOUNTS, strict=True)
        ),
        (risk, total.risk_share),
        ("Price of risk", budget.risk_price),
        ("First day", budget.first_day),
        ("Last day", budget.last_day),
        ("Drawn up", budget.made_at),
        (),
        *((note,) for note in (*notes, *wording.ASSUMPTIONS)),
    ]
    return {
        "Summary": (["Totals over all the months", "Expected", "Low", "High", "Calendar"], summary),
        "By month": (
            ["Month", *figures, "Crew days available"],
            ((m.month, *_cells(m), m.crew_days_available) for m in budget.months),
        ),
        "By line": (
            ["Line", *figures, "Strings", "With trusted evidence", *line_risks, "Note"],
            (
                [
                    each.line,
                    *_cells(each),
                    each.strings,
                    each.strings_with_trusted_evidence,
                    each.risk_part,
                    each.calendar_risk_part,
                    wording.verdict(each),
                ]
                for each in budget.lines
            ),
        ),
        "By line and month": (
            ["Line", "Month", *figures],
            ((line.line, m.month, *_cells(m)) for line in budget.lines for m in line.months),
        ),
        "Cost against risk": (
            ["Price of risk", *labels, risk],
            ((p.risk_price, *(getattr(p, n) for n in AMOUNTS), p.risk_share) for p in budget.curve),
        ),
    }


def _summed(together: Sequence[BudgetFigures], measure: str) -> list[str]:
    def add(values: Iterator[float | None]) -> str:
        known = [value for value in values if value is not None]
        return amount(sum(known) if known else None)

    own = [add(getattr(each, name) for each in together) for name in AMOUNTS]
    return [*own, add(getattr(each.calendar, measure) for each in together)]


def _printed(budget: Budget, zone: ZoneInfo) -> dict[str, Any]:
    measure, months = wording.measure_of(budget), budget.months
    size = next(size for size in (1, 3, 6) if len(months) <= size * PRINTED_MONTHS)
    periods = [months[at : at + size] for at in range(0, len(months), size)]
    lines = sorted(budget.lines, key=lambda line: -getattr(line, measure))
    rows = [
        [
            line.line[:PRINTED_NAME_LETTERS] + "…" * (len(line.line) > PRINTED_NAME_LETTERS),
            *_summed([line], measure),
            *map(wording.share, (line.risk_part, line.calendar_risk_part)),
            "Yes" * line.calendar_is_cheaper,
        ]
        for line in lines[:PRINTED_LINES]
    ]
    if rest := lines[PRINTED_LINES:]:
        cheaper = sum(line.calendar_is_cheaper for line in rest)
        name = formats.count(len(rest), "other line")
        rows.append([name, *_summed(rest, measure), "", "", f"On {cheaper:,}" * bool(cheaper)])
    return {
        "period": f"{formats.day(budget.first_day, zone)} to {formats.day(budget.last_day, zone)}",
        "summary": wording.summary(budget),
        "headlines": wording.headlines(budget),
        "cautions": wording.cautions(budget),
        "assumptions": wording.ASSUMPTIONS,
        "months_chart": str(charts.by_month(budget)),
        "curve_chart": str(charts.curve(budget) or ""),
        "headings": [*map(wording.LABELS.get, AMOUNTS), f"Calendar's {measure}"],
        "lines": rows,
        "periods": [
            [
                " – ".join(dict.fromkeys(f"{m.first_day:%b %Y}" for m in (each[0], each[-1]))),
                *_summed(each, measure),
            ]
            for each in periods
        ],
    }
