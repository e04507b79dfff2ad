from datetime import date, datetime
from enum import StrEnum
from typing import Annotated

from pydantic import Field

from app.core.fields import Input, Output, Typed

RISK_PRICES = (0.1, 0.5, 0.7, 1.0, 1.5, 2.0, 4.0, 8.0, 16.0, 50.0)
"""The curve's points, from the least that the washing rules allow to the most."""


class BudgetFormat(StrEnum):
    JSON = "json"
    XLSX = "xlsx"
    PDF = "pdf"


class BudgetQuery(Input):
    months: Annotated[int, Field(ge=1, le=60), Typed] = Field(
        default=12, description="The first is what is left of this one."
    )
    risk_price: Annotated[float, Field(ge=RISK_PRICES[0], le=RISK_PRICES[-1]), Typed] | None = (
        Field(default=None, description="To try out. Left out, it is the washing rules'.")
    )
    cap: Annotated[float, Field(gt=0, le=1e15), Typed] | None = Field(
        default=None,
        description="The most to spend over all the months. The budget takes the highest price of "
        "risk, up to any `risk_price`, whose expected cost is within it.",
    )


class WorkAmounts(Output):
    """Expected values, so they need not be whole."""

    washes: float = Field(description="Of one string each.")
    inspections: float
    crew_days: float
    outage_days: float
    cost: float | None = Field(description="Null while any cost in `missing_costs` is.")


class BudgetFigures(WorkAmounts):
    low: WorkAmounts
    high: WorkAmounts
    calendar: WorkAmounts = Field(description="Washing by the utility's calendar alone.")


class LineMonth(BudgetFigures):
    month: str = Field(description="Like 2027-03.")


class BudgetMonth(LineMonth):
    crew_days_available: int | None = Field(description="Null with no crew in use.")

    @property
    def first_day(self) -> date:
        return date.fromisoformat(f"{self.month}-01")


class BudgetTotal(BudgetFigures):
    strings: int
    strings_with_trusted_evidence: int
    risk_share: float | None = Field(
        description="Flashover risk as a share of the calendar's, on the strings that have an "
        "estimate. Null where the calendar's is too small to compare with."
    )
    calendar_is_cheaper: bool


class BudgetLine(BudgetTotal):
    line_id: int
    line: str
    risk_part: float | None = Field(
        description="Its flashover risk as a share of the calendar's on all lines together. "
        "Null if none of its strings has an estimate."
    )
    calendar_risk_part: float | None
    months: list[LineMonth]


class CurvePoint(WorkAmounts):
    risk_price: float
    risk_share: float | None


class Budget(Output):
    made_at: datetime
    first_day: date
    last_day: date
    currency: str | None
    risk_price: float = Field(description="The one that these figures are for.")
    site_risk_price: float = Field(description="The one in the washing rules.")
    cap: float | None
    is_within_cap: bool | None
    missing_costs: list[str]
    strings_pending: int = Field(description="Just imported, so their work is not yet counted.")
    total: BudgetTotal
    months: list[BudgetMonth]
    lines: list[BudgetLine]
    curve: list[CurvePoint] = Field(description="Totals at other prices of risk, lowest first.")
