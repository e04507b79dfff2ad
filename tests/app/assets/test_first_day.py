import pytest
from pydantic import ValidationError

from app.assets.calendars import CalendarIn
from tests.support.washing import condition, wash


def past(utility, kind, *rows):
    table = "Line;Tower;String;Date\n" + "\n".join(rows)
    return utility.api.post(f"/past/{kind}/import", content=table)


def test_past_washes_are_imported_once_and_a_flashover_on_a_wash_day_stands(utility):
    rows = ("coast;t1;All;25/03/2025", "Coast;T2;A;01/04/2025")
    assert past(utility, "washes", *rows).json()["added"] == 3
    assert past(utility, "washes", *rows).json()["already_known"] == 3
    assert condition(utility, "T2")["due_on"] == "2026-04-01"
    past(utility, "flashovers", "Coast;T1;A;2025-03-25", "Coast;T1;B;2025-03-24")
    assert [condition(utility, "T1", name)["flashed_over"] for name in "AB"] == [True, False]


def test_a_table_with_mistakes_imports_nothing_and_names_each_row_and_field(utility):
    rows = ["Coast;T1;A;2025-03-25", "Coast;;A;2025-03-25", "Coast;T1;Z;2025-03-25"]
    answer = past(utility, "washes", *rows, "Coast;T1;B;2199-01-01", "Coast;T2;A;01/02/2025")
    named = [(each["row"], each["field"]) for each in answer.json()["errors"]]
    assert named == [(3, "tower"), (4, "string"), (5, "date"), (6, "date")]
    assert condition(utility)["last_washed_at"] is None


def test_a_line_takes_its_calendar_from_a_table_the_api_or_the_form(utility):
    wash(utility, 10)
    table = "line,interval days,criticality\nCoast,Never,High\n"
    assert utility.api.post("/calendars/import", content=table).json()["lines_updated"] == 1
    found = condition(utility)
    assert (found["due_on"], found["limit_mg_cm2"]) == (None, pytest.approx(0.08))
    changed = utility.api.patch("/lines/1/calendar", json={"deadline": "Oct 31"}).json()
    assert (changed["deadline"], changed["criticality"]) == ("31 Oct", "high")
    assert condition(utility)["due_on"].endswith("10-31")
    utility.admin.submit("/calendars/1", calendar="interval", interval_days="90", deadline="31 Oct")
    assert "90 days after" in condition(utility)["reason"]


def test_strings_with_no_known_wash_are_not_all_due_today(empty):
    rows = "".join(f"Long,T{tower},A\n" for tower in range(60))
    empty.import_register("line,tower,string\n" + rows)
    days = [each["condition"]["due_on"] for each in empty.get("/strings")["items"]]
    assert max(map(days.count, days)) <= 5


@pytest.mark.parametrize("typed", ["31 Oct", "31/10", "10-31", "October 31st", "2026-10-31"])
def test_a_deadline_is_read_however_it_is_spelt(typed):
    assert CalendarIn(deadline=typed).deadline == "10-31"


@pytest.mark.parametrize("typed", ["1/10", "October", "31", "31 Feb", "spring", "9" * 50])
def test_a_deadline_that_names_no_one_day_is_refused(typed):
    with pytest.raises(ValidationError, match="Write it like"):
        CalendarIn(deadline=typed)
