"""What a budget needs to know of each string."""

import math
from typing import NamedTuple

from ml.budget.calendar_table import Indexes
from ml.forecast.intervals import LogEstimate
from ml.forecast.judgement import Judgement
from ml.forecast.risk import Floats


class Fleet(NamedTuple):
    """Each field has a value for each string. What is not known is NaN."""

    group: Indexes
    """Which row of a `Workload` it is counted in."""
    calendar: Indexes
    tower_share: Floats
    """One over the number of strings on its tower."""
    weight: Floats
    equilibrium_share: Floats
    """The ESDD that it would settle at if never washed, as a share of its limit."""
    equilibrium_sd: Floats
    has_trusted_evidence: Floats
    washed_on: Floats
    due_on: Floats
    calendar_due_on: Floats
    inspect_on: Floats

    def take(self, which: Indexes) -> "Fleet":
        return Fleet._make(each[which] for each in self)


def long_run_equilibrium(judged: Judgement) -> LogEstimate | None:
    """By all the trusted evidence together, or else by the worst result that can set a date."""
    sources = [judged.sources.joint] if judged.sources.joint else judged.sources.alone
    found = (LogEstimate(math.log(s.track.equilibrium), s.track.usual.variance) for s in sources)
    return max(found, default=None)
