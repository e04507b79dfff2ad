import csv
import io
from zoneinfo import ZoneInfo

import openpyxl

from app.core.exports import TableFormat, write_table

ROW = ["=1+1", "{=1+1}", "http://example.invalid", "007", -27.5]


def test_text_that_looks_like_a_formula_stays_text_in_both_forms():
    as_csv, as_xlsx = (write_table("abcde", [ROW], form, ZoneInfo("UTC")) for form in TableFormat)
    assert list(csv.reader(io.StringIO(as_csv.decode())))[1] == ["'=1+1", *ROW[1:4], "-27.5"]
    cells = openpyxl.load_workbook(io.BytesIO(as_xlsx)).active[2]
    assert [(cell.value, cell.data_type) for cell in cells] == list(zip(ROW, "ssssn", strict=True))
