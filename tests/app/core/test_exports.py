import csv
import io
from zoneinfo import ZoneInfo

from python_calamine import CalamineWorkbook

from app.core.exports import TableFormat, write_table

ROW = ["=1+1", "{=1+1}", "http://example.invalid", "007", -27.5]


def test_text_that_looks_like_a_formula_stays_text_in_both_forms():
    as_csv, as_xlsx = (write_table("abcde", [ROW], form, ZoneInfo("UTC")) for form in TableFormat)
    assert list(csv.reader(io.StringIO(as_csv.decode())))[1] == ["'=1+1", *ROW[1:4], "-27.5"]
    sheet = CalamineWorkbook.from_filelike(io.BytesIO(as_xlsx)).get_sheet_by_index(0)
    assert sheet.to_python()[1] == ROW
