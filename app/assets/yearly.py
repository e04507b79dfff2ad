"""Yearly deadlines and risk seasons: as people type them, as they are stored, and spelt out.

Deadlines are stored like `04-30,10-31`, and seasons like `11-01/02-29`. None at all is "".
"""

import re
from calendar import month_abbr, month_name
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator

from app.core.dates import day_of_year
from app.core.fields import Sentence
from ml.forecast.seasons import RiskSeason, YearlyDay, end_of_month

NONE = "none"
_BETWEEN_ITEMS = re.compile(r"\s*(?:[,;&]|\band\b)[\s,;&]*(?:and\b\s*)?", re.IGNORECASE)
_BETWEEN_ENDS = (r"\s+(?:to|until|-)\s+|\s*[–—]\s*", "-")
_MONTHS = {"sept": 9} | {
    names[month].casefold(): month for names in (month_name, month_abbr) for month in range(1, 13)
}


def deadlines_in(stored: str | None) -> tuple[YearlyDay, ...]:
    return tuple(map(_day, stored.split(","))) if stored else ()


def seasons_in(stored: str | None) -> tuple[RiskSeason, ...]:
    spans = stored.split(",") if stored else ()
    return tuple(RiskSeason(*map(_day, span.split("/"))) for span in spans)


def spelt_deadlines(stored: str | None) -> str | None:
    return ", ".join(map(_spelt, deadlines_in(stored))) or None


def spelt_seasons(seasons: Iterable[RiskSeason]) -> str | None:
    return ", ".join(f"{_spelt(first)} to {_spelt(last)}" for first, last in seasons) or None


def _day(stored: str) -> YearlyDay:
    return YearlyDay(*map(int, stored.split("-")))


def _spelt(day: YearlyDay) -> str:
    return f"{day.day} {month_abbr[day.month]}"


def _items(typed: str) -> list[str]:
    return [each for each in _BETWEEN_ITEMS.split(typed) if each] or [typed]


def _typed_deadlines(typed: str) -> str:
    with_no_year = re.sub(r",\s*(?=\d{4}\b(?![-/.]))", " ", typed)  # As in “October 31, 2026”.
    return ",".join(sorted({day_of_year(each) for each in _items(with_no_year)}))


def _typed_firm_deadlines(typed: str) -> str:
    return "" if typed.casefold() == NONE else _typed_deadlines(typed)


def _typed_seasons(typed: str) -> str:
    if typed.casefold() == NONE:
        return ""
    return ",".join(sorted({_typed_season(each) for each in _items(typed)}))


def _typed_season(typed: str) -> str:
    """A month alone stands for all of it."""
    splits = (re.split(between, typed, flags=re.IGNORECASE) for between in _BETWEEN_ENDS)
    first, last = next((ends for ends in splits if len(ends) == 2), (typed, typed))
    opening, closing = (_MONTHS.get(end.casefold().strip(" .")) for end in (first, last))
    if first == typed and not opening:
        raise ValueError(f"“{typed}” is not a season. Write it like 1 Nov to 28 Feb.")
    start = f"{opening:02}-01" if opening else day_of_year(first)
    end = f"{closing:02}-{end_of_month(closing).day}" if closing else day_of_year(last)
    return f"{start}/{end}"


Deadlines = Annotated[Sentence, AfterValidator(_typed_deadlines)]
FirmDeadlines = Annotated[Sentence, AfterValidator(_typed_firm_deadlines)]
Seasons = Annotated[Sentence, AfterValidator(_typed_seasons)]
