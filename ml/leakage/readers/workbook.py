"""Excel workbooks. Each sheet is written out as text for the table reader."""

from contextlib import ExitStack
from pathlib import Path

from ml.leakage.readers.archives import scratch_path
from ml.leakage.readers.source import SignalSource, check_channel_count, combine
from ml.leakage.readers.tables.layout import NoNumbersError
from ml.leakage.readers.tables.reader import open_table
from ml.reading.options import ReadingOptions
from ml.tables.workbooks import worksheets


def open_workbook(
    path: Path, format_name: str, options: ReadingOptions, stack: ExitStack
) -> SignalSource:
    sources = {}
    with path.open("rb") as file:
        sheets = worksheets(file)
    check_channel_count(len(sheets))
    for sheet in sheets:
        with (text_path := scratch_path(stack)).open("w", encoding="utf-8", newline="") as text:
            text.writelines(sheet.lines())
        try:
            sources[sheet.name] = open_table(text_path, options, stack)
        except NoNumbersError:
            continue  # A sheet of notes.
    return combine(format_name, sources)
