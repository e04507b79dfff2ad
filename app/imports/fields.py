"""The fields that a kind of import fills, and the headings that name them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from app.core import labels
from ml.tables.headings import Heading, split_unit

_DATE_FORMAT = re.compile(r"(_(dd|mm|yyyy|yy|hh|ss|hhmm)){2,}$")


@dataclass(frozen=True)
class TableField:
    name: str
    headings: Sequence[str] = ()
    """Patterns for column names, with no unit, the best first. Its own name is the best of all,
    unless it is listed here."""
    units: Mapping[str, float] = field(default_factory=dict)
    """Each with the factor to the first, in which it is stored."""
    needs_unit: bool = False
    """Otherwise a column that states no unit is in the first."""
    resembles: str | None = None
    """If nothing else gives this field, a column named like this is asked about, not dropped."""
    title: str | None = None

    @cached_property
    def label(self) -> str:
        return self.title or labels.of(self._stem)

    @cached_property
    def _stem(self) -> str:
        return split_unit(self.name)[0] if self.units else self.name

    @cached_property
    def _patterns(self) -> list[re.Pattern[str]]:
        own = [] if self.name in self.headings else [self.name]
        return [*map(re.compile, [*own, *self.headings])]

    def rank(self, heading: Heading) -> int | None:
        """Lower is better. None if the heading does not name this field."""
        names = [_DATE_FORMAT.sub("", heading.name)]
        if heading.unit in self.units:
            names.append(self.name if heading.stem == self._stem else heading.stem)
        is_converted = heading.unit != next(iter(self.units), heading.unit)
        for place, pattern in enumerate(self._patterns):
            if any(map(pattern.fullmatch, names)):
                return 2 * place + is_converted
        return None


def place_fields() -> list[TableField]:
    """A string's address."""
    named = "{0}_?(name|no|number)"
    return [TableField(place, [named.format(place)]) for place in ("line", "tower", "string")]
