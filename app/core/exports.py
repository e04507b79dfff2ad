"""Lists as CSV and XLSX, in which users' text stays text."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from enum import StrEnum
from zoneinfo import ZoneInfo

import xlsxwriter

Cell = str | int | float | bool | date | None
Rows = Iterable[Sequence[Cell]]

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class TableFormat(StrEnum):
    CSV = "csv"
    XLSX = "xlsx"


MEDIA_TYPES = {
    TableFormat.CSV: "text/csv",
    TableFormat.XLSX: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def write_table(header: Sequence[str], rows: Rows, form: TableFormat, zone: ZoneInfo) -> bytes:
    if form is TableFormat.CSV:
        return _csv(header, rows, zone)
    return write_workbook({"Sheet1": (header, rows)}, zone)


def _csv(header: Sequence[str], rows: Rows, zone: ZoneInfo) -> bytes:
    def shown(cell: Cell) -> Cell:
        if isinstance(cell, str) and cell.startswith(FORMULA_STARTS):
            return f"'{cell}"
        if isinstance(cell, datetime):
            return cell.astimezone(zone).isoformat(timespec="seconds")
        return cell

    table = csv.writer(text := io.StringIO())
    table.writerow(map(shown, header))
    table.writerows(map(shown, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel misreads accents.


def write_workbook(sheets: Mapping[str, tuple[Sequence[str], Rows]], zone: ZoneInfo) -> bytes:
    """Each sheet is a header and its rows, by the sheet's name."""
    with xlsxwriter.Workbook(file := io.BytesIO(), {"constant_memory": True}) as book:
        bold = book.add_format({"bold": True})
        day = book.add_format({"num_format": "yyyy-mm-dd"})
        moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm"})
        for title, (header, rows) in sheets.items():
            sheet = book.add_worksheet(title)
            sheet.freeze_panes(1, 0)
            for column, name in enumerate(header):
                sheet.set_column(column, column, max(len(name) + 2, 17))
                sheet.write_string(0, column, name, bold)
            for number, row in enumerate(rows, 1):
                for column, cell in enumerate(row):
                    if isinstance(cell, str):
                        sheet.write_string(number, column, str(cell))
                    elif isinstance(cell, datetime):
                        local = cell.astimezone(zone).replace(tzinfo=None)
                        sheet.write(number, column, local, moment)
                    elif cell is not None:
                        sheet.write(number, column, cell, day if isinstance(cell, date) else None)
    return file.getvalue()
