from datetime import date
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.dates import DateColumn
from ml.errors import InputError

ZONE = ZoneInfo("Asia/Kathmandu")
SPELLINGS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]


@given(st.dates(date(1990, 1, 1), date(2060, 1, 1)), st.sampled_from(SPELLINGS))
def test_one_unmistakable_date_settles_its_column(day, spelling):
    cells = [f"{day:{spelling}}", f"{date(2026, 3, 25):{spelling}}"]
    assert DateColumn(cells, ZONE).parse(cells[0]).date() == day


@pytest.mark.parametrize(
    "cell", ["01/02/2026", "March 2026", "46023", "soon", "2026-01-02 06:00 CST"]
)
def test_a_date_that_would_need_a_guess_is_refused(cell):
    with pytest.raises(InputError):
        DateColumn([cell], ZONE).parse(cell)


def test_an_offset_outranks_the_sites_zone():
    column = DateColumn([], ZONE)
    assert column.parse("2026-01-02T06:00Z") == column.parse("2026-01-02 11:45")
