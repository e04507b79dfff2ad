from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from app.core.timekeeping import LEAP, TRIAL, ClockRecord, advance

START = datetime(2027, 1, 1, tzinfo=UTC)
STEP = timedelta(minutes=4)


class Running:
    def __init__(self):
        self.true_now = START
        self.record = ClockRecord(
            read_at=START, proven_at=START, trial_ends_at=START + TRIAL, gap_s=0
        )

    def run(self, span, wrong_by=timedelta()):
        for _ in range(span // STEP):
            self.true_now += STEP
            advance(self.record, self.true_now + wrong_by)
            assert self.record.proven_at <= self.true_now + LEAP


@given(st.floats(0, 8), st.floats(0, 6.9), st.integers(-40_000, 40_000))
def test_a_clock_that_is_wrong_for_under_a_week_proves_nothing(before_days, days, wrong_by_days):
    site = Running()
    site.run(timedelta(days=before_days) if days < 1 else timedelta())
    site.run(timedelta(days=days), timedelta(days=wrong_by_days))
    site.run(timedelta(hours=1))
    assert site.true_now - site.record.proven_at < 3 * STEP


def test_time_spent_switched_off_is_believed_within_two_weeks_of_running():
    site = Running()
    site.true_now += timedelta(days=90)
    site.run(TRIAL - STEP)
    assert site.record.proven_at < START + TRIAL
    site.run(TRIAL + 3 * STEP)
    assert site.record.proven_at == site.true_now
