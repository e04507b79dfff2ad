"""The ways to wash. Apart from the tables, so that the solver can name them without SQL."""

from enum import StrEnum


class WashMethod(StrEnum):
    LIVE = "live"
    DEAD = "dead"
