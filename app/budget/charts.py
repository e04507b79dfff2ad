"""A budget's two charts, as SVG that both the page and the PDF show."""

import math
from typing import Any, NamedTuple

from markupsafe import Markup

from app.budget import wording
from app.budget.schemas import Budget
from app.core.web.rendering import environment

LEFT, RIGHT, TOP, BOTTOM = 50, 460, 40, 220
MOST_MONTH_LABELS = 6
LABEL_GAP, LEAST_RISK_PCT = 32, 0.1


class Scale(NamedTuple):
    """From zero to a round number."""

    ticks: list[float]
    start: float
    end: float

    def at(self, value: float) -> float:
        return round(self.start + (self.end - self.start) * value / self.ticks[-1], 1)


class LogScale(Scale):
    """Between two powers of ten. Anything less lies on the first."""

    def at(self, value: float) -> float:
        steps = math.log10(max(value / self.ticks[0], 1))
        return round(self.start + (self.end - self.start) * steps / (len(self.ticks) - 1), 1)


def _scale(most: float, start: float, end: float) -> Scale:
    rough = (most or 1) / 5
    power = 10 ** math.floor(math.log10(rough))
    step = next(each * power for each in (1, 2, 5, 10) if each * power >= rough)
    return Scale([step * count for count in range(math.ceil(5 * rough / step) + 1)], start, end)


def _short(value: float) -> str:
    for size, letter in ((1e9, "bn"), (1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:g}{letter}"
    return f"{value:g}"


def _draw(name: str, budget: Budget, **context: object) -> Markup:
    frame = {"left": LEFT, "right": RIGHT, "top": TOP, "bottom": BOTTOM, "short": _short}
    measure = wording.label(budget, wording.measure_of(budget))
    template = environment.get_template(f"budget/{name}.svg")
    return Markup(template.render(measure=measure, **frame, **context))


def by_month(budget: Budget) -> Markup:
    name = wording.measure_of(budget)
    rows: list[tuple[Any, ...]] = [
        (
            month.first_day,
            *(getattr(e, name) for e in (month, month.low, month.high, month.calendar)),
        )
        for month in budget.months
    ]
    y = _scale(max(max(values) for _, *values in rows), BOTTOM, TOP)
    every = math.ceil(len(rows) / MOST_MONTH_LABELS)
    return _draw("months", budget, rows=rows, y=y, every=every, amount=wording.amount)


def curve(budget: Budget) -> Markup | None:
    """None where no risk can be worked out."""
    if budget.total.risk_share is None:
        return None
    name = wording.measure_of(budget)
    found = {p.risk_price: (getattr(p, name), 100 * (p.risk_share or 0)) for p in budget.curve}
    calendar = (getattr(budget.total.calendar, name), 100)
    across, up = zip(calendar, *found.values(), strict=True)
    powers = range(
        math.floor(math.log10(max(min(*up, 10), LEAST_RISK_PCT))),
        math.ceil(math.log10(max(up))) + 1,
    )
    x, y = _scale(max(across), LEFT, RIGHT), LogScale([10**each for each in powers], BOTTOM, TOP)
    points = {price: (x.at(outlay), y.at(risk)) for price, (outlay, risk) in found.items()}
    labelled = [budget.risk_price]
    for price, point in points.items():
        if all(math.dist(point, points[each]) > LABEL_GAP for each in labelled):
            labelled.append(price)
    places = {"points": points, "calendar": (x.at(calendar[0]), y.at(100)), "labelled": labelled}
    return _draw("curve", budget, x=x, y=y, **places)
