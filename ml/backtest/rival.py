"""Calendar washing at its best: an interval for each site class, tuned with hindsight.

No crew, weekend or frost holds it back, and it pays for no inspections.
"""

from dataclasses import dataclass

import numpy as np

from ml.simulation.network import CLASS_RATES_MG_CM2_YEAR, DAYS, Network

NEVER = DAYS + 1
INTERVALS = np.array([*range(5, 400), *range(400, DAYS, 5), NEVER])
USUAL_EXPOSURE = 0.005
"""The simulated utility's own calendar leaves this share of wet string-hours over the limit."""


@dataclass(frozen=True)
class Tuned:
    washes: int
    exposure_hours: int
    interval_days: tuple[int | None, ...]
    """By site class; None for never."""


def frontier(network: Network) -> list[Tuned]:
    """Every calendar that no other beats on both counts, from the fewest washes to the most."""
    deposit, exposure = network.start, np.zeros((len(INTERVALS), network.strings))
    for day in range(DAYS):
        # The last wash was the day before the start.
        deposit = network.washed(deposit, day, ((day + 1) % INTERVALS == 0)[:, None])
        exposure += network.exposure_hours(deposit, day)
        deposit = network.after(deposit, day)
    best = [Tuned(0, 0, ())]
    for line in range(len(CLASS_RATES_MG_CM2_YEAR)):
        on_line = network.line == line
        choices = [
            Tuned(
                DAYS // days * int(on_line.sum()), round(hours), (days if days < NEVER else None,)
            )
            for days, hours in zip(INTERVALS.tolist(), exposure[:, on_line].sum(1), strict=True)
        ]
        best = _unbeaten(
            [
                Tuned(
                    so_far.washes + choice.washes,
                    so_far.exposure_hours + choice.exposure_hours,
                    so_far.interval_days + choice.interval_days,
                )
                for choice in _unbeaten(choices)
                for so_far in best
            ]
        )
    return best


def _unbeaten(calendars: list[Tuned]) -> list[Tuned]:
    kept: list[Tuned] = []
    for each in sorted(calendars, key=lambda each: (each.washes, each.exposure_hours)):
        if not kept or each.exposure_hours < kept[-1].exposure_hours:
            kept.append(each)
    return kept


def usual(calendars: list[Tuned], network: Network) -> Tuned:
    allowed_hours = USUAL_EXPOSURE * network.wet_hours.sum()
    return next((each for each in calendars if each.exposure_hours <= allowed_hours), calendars[-1])


def matching(calendars: list[Tuned], exposure_hours: int) -> Tuned:
    """The safest that is no safer than this. To be as safe takes at least its washes."""
    no_safer = [each for each in calendars if each.exposure_hours >= exposure_hours]
    return no_safer[-1] if no_safer else calendars[0]
