import csv
import io
import zipfile
from datetime import date

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from app.core.tables import Row, parse_rows, read_table
from ml.errors import InputError


def workbook(*cells):
    """A sheet of notes, then a table with a title, whose one row holds (value, format) pairs."""
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        book.add_worksheet().write(0, 0, "Read me")
        sheet = book.add_worksheet()
        sheet.write(0, 0, "Our towers")
        sheet.write_row(2, 0, ["Tower"])
        for column, (value, shown) in enumerate(cells):
            sheet.write(3, column, value, book.add_format({"num_format": shown}))
    return file.getvalue()


def repacked(data, name, change):
    with (
        zipfile.ZipFile(io.BytesIO(data)) as old,
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for each in old.namelist():
            new.writestr(each, change(old.read(each)) if each == name else old.read(each))
    return file.getvalue()


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (7, "000", "007"),
        (7, '"T-"000', "T-007"),
        ("007", "@", "007"),
        (7, "General", "7"),
        (27.7003786, "0.00", "27.7003786"),
        (0.85, "0%", "85"),
        (date(2026, 2, 1), "dd/mm/yyyy", "2026-02-01"),
    ],
)
def test_a_workbook_cell_reads_as_its_owner_means_it(value, number_format, text):
    (row,) = read_table(workbook((value, number_format)), ["tower"])
    assert (row.number, row.cells) == (4, {"tower": text})


def test_a_table_may_start_anywhere_on_its_sheet_and_end_in_a_styled_empty_cell():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet, padded = book.add_worksheet(), book.add_format({"num_format": "000"})
        sheet.write_row("C3", ["Circuit", "Tower"])
        sheet.write("C4", 1)
        sheet.write("D4", 7, padded)
        for cell in ("A1048576", "XFD2"):
            sheet.write_blank(cell, None, padded)
    assert read_table(file.getvalue(), ["tower"]) == [Row(4, {"circuit": "1", "tower": "007"})]


@pytest.mark.parametrize("part", ["xl/sharedStrings.xml", "xl/worksheets/sheet2.xml"])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda xml: xml.replace(b"?>", b'?><!DOCTYPE a [<!ENTITY b "c">]>', 1), "entities"),
        (lambda xml: xml + b" " * 25_000_000, "unpacks to over"),
        (lambda xml: xml[:-150], "damaged"),
    ],
)
def test_a_harmful_or_broken_workbook_is_refused_with_its_cause(part, change, cause):
    with pytest.raises(InputError, match=cause):
        read_table(repacked(workbook(("T1", "@")), part, change), ["tower"])


@pytest.mark.parametrize(
    ("text", "rate_hz"),
    [
        ("tower;rate_hz;humidity_pct\n4.900;4.900;85,5 %", "4900"),
        ("tower;rate_hz;humidity_pct\n4.900;4,900;85,0", "4.900"),
        ('tower,rate_hz,latitude\n4.900,"4,900",27.001', "4900"),
        ("tower,rate_hz,latitude\n4.900,4.900,27.001", "4.900"),
    ],
)
def test_a_tables_other_numbers_show_what_a_mark_means_and_names_keep_theirs(text, rate_hz):
    (row,) = read_table(text.encode(), ["tower"])
    assert (row.cells["tower"], row.cells["rate_hz"]) == ("4.900", rate_hz)


def test_a_mark_that_nothing_settles_is_refused_by_row_and_column():
    with pytest.raises(InputError, match=r"Row 2.*wash_interval_days.*1000 or 1"):
        parse_rows(read_table(b"tower;wash_interval_days\nT1;1.000", ["tower"]), str)


CLEAN = "Line,Tower,Creepage (mm),ESDD (µg/cm²),Lat,Days\nCoast,T1,6125,80,27.5,1095\n"
SAVED_AS = {
    "a row of units": CLEAN.replace(" (mm)", "").replace(
        " (µg/cm²),Lat,Days", ",Lat,Days\n-,,[mm],µg/cm²,°N,d"
    ),
    "units said twice": CLEAN.replace("Days", "Days\nUnits,,mm,µg/cm²"),
    "units in the cells": CLEAN.replace("6125,80", "6125 mm,80ug/cm2"),
    "full-width digits": CLEAN.replace("6125", "\uff16\uff11\uff12\uff15"),
    "padding and quotes": CLEAN.replace(",T1,6125", ', "T1" , 6125'),
    "a repeated header": CLEAN + CLEAN.split("\n")[0],
    "notes under it": CLEAN + "\nLat: degrees north, to one decimal\nMade by the survey team\n",
    "totals": CLEAN + "\nTotal:,1,6 125\n,Average,6125,80\n",
    "a sheet's worth of empty rows": CLEAN + ",,,,,\r\n" * 1_048_574,
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_what_surrounds_a_tables_rows_does_not_change_them(form):
    clean, saved = (read_table(text.encode(), ["tower"]) for text in (CLEAN, SAVED_AS[form]))
    assert [row.cells for row in saved] == [row.cells for row in clean]


@pytest.mark.parametrize("rows", ["M,C,A\nM,C,B", "Coast,1,A\nTotal,1,A", "Total,1,1\nTotal,1,2"])
def test_names_that_look_like_units_or_a_total_are_kept(rows):
    assert len(read_table(f"line,tower,string\n{rows}".encode(), ["tower"])) == 2


def test_a_unit_that_contradicts_its_heading_is_refused():
    with pytest.raises(InputError, match="creepage_mm and the unit under it, cm, disagree"):
        read_table(b"tower,creepage_mm\n,cm\nT1,612", ["tower"])


@pytest.mark.parametrize("days", ["1,095", "1.095"])
def test_days_are_whole_so_their_mark_groups_thousands(days):
    (row,) = read_table(f"line;interval_days\nCoast;{days}".encode(), ["line"])
    assert row.cells["interval_days"] == "1095"


NAMES = st.text("aé,;|\"' 1", min_size=1, max_size=6).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(NAMES, NAMES), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_names_are_read_as_written_whatever_parts_them(rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("line", "tower"), *rows])
    found = read_table(text.getvalue().encode(), ["line", "tower"])
    assert [(row.cells["line"], row.cells["tower"]) for row in found] == rows
