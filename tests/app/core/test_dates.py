from datetime import date
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.dates import DateColumn, day_of_year
from ml.errors import InputError

ZONE = ZoneInfo("Asia/Kathmandu")
SPELLINGS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]


@given(st.dates(date(1990, 1, 1), date(2060, 1, 1)), st.sampled_from(SPELLINGS))
def test_one_unmistakable_date_settles_its_column(day, spelling):
    cells = [f"{day:{spelling}}", f"{date(2026, 3, 25):{spelling}}"]
    assert DateColumn(cells, ZONE).parse(cells[0], "date").date() == day


@pytest.mark.parametrize(
    "cell", ["01/02/2026", "March 2026", "010226", "1234", "soon", "2026-01-02 06:00 CST"]
)
def test_a_date_that_would_need_a_guess_is_refused(cell):
    with pytest.raises(InputError):
        DateColumn([cell], ZONE).parse(cell, "date")


def test_an_offset_outranks_the_sites_zone():
    column = DateColumn([], ZONE)
    assert column.parse("2026-01-02T06:00Z", "at") == column.parse("2026-01-02 11:45", "at")


@pytest.mark.parametrize(
    ("number", "written"),
    [
        ("46023", "2026-01-01"),
        ("46023,2708333", "2026-01-01 06:30"),
        ("46023 0.2708333", "2026-01-01 06:30"),
        ("46023 6:30 pm", "2026-01-01 18:30"),
        ("1767225600", "2026-01-01 00:00Z"),
    ],
)
def test_a_date_saved_as_a_number_is_the_same_date(number, written):
    column = DateColumn([], ZONE)
    assert column.parse(number, "date") == column.parse(written, "date")


def test_a_yearly_deadline_may_be_a_spreadsheets_count_of_days():
    assert day_of_year("46326") == day_of_year("31 Oct") == "10-31"
