"""A table that is already a measurement, read back exactly."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ml.errors import InputError
from ml.leakage.logs import check_log_rows
from ml.leakage.readers.tables.layout import Layout
from ml.measurements.csv_form import from_columns, value_columns
from ml.measurements.series import Measurement, Quality
from ml.tables.cells import SPACES, Dialect
from ml.tables.dialects import find_dialect
from ml.tables.text import Chunk, TextTable

_MAX_TITLE_LINES = 50


def find_measurement(lines: Sequence[str]) -> Layout | None:
    """By its headings, since it may have no rows."""
    for number, line in enumerate(lines[:_MAX_TITLE_LINES]):
        if "time_s" not in _snake_case(line):
            continue
        for separator in (",", ";", "\t", "|", SPACES):
            names = [_snake_case(name) for name in Dialect(separator).split(line)]
            if value_columns(names):
                dialect = replace(find_dialect(lines[number + 1 :]), separator=separator)
                return Layout(dialect, number + 1, [], names, [""] * len(names), [])
    return None


def _snake_case(heading: str) -> str:
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def ends_mid_quality(table: TextTable) -> bool:
    if not table.ends_mid_line() or not (rows := table.last_rows()):
        return False
    word = rows[-1][-1].upper()
    return word != "" and any(flag.name.startswith(word) and flag.name != word for flag in Quality)


def read_measurement(table: TextTable, names: list[str]) -> Measurement:
    wanted = ["time_s", *value_columns(names)]
    parts = [np.empty((len(wanted) + 1, 0))]
    check_log_rows(table.fewest_rows())
    for chunk in table.chunks():
        numbers = np.array(chunk.numbers([names.index(name) for name in wanted]))
        timed = np.isfinite(numbers[0])
        if np.isfinite(numbers[1, ~timed]).sum() > 1:  # One may be a total under the table.
            raise InputError("Some rows have no number under time_s. Give each row its seconds.")
        quality = np.full(timed.sum(), Quality.OK)
        if "quality" in names:
            quality = _quality(chunk, names.index("quality"), pl.Series(timed)).to_numpy()
        parts.append(np.vstack([numbers[:, timed], quality]))
        check_log_rows(sum(part.shape[1] for part in parts))
    return from_columns(dict(zip([*wanted, "quality"], np.hstack(parts), strict=True)))


def _quality(chunk: Chunk, column: int, rows: pl.Series) -> pl.Series:
    words = chunk.texts([column]).to_series().filter(rows).fill_null("").str.strip_chars()
    codes = {"": Quality.OK.value} | {flag.name.lower(): flag.value for flag in Quality}
    spelled = words.str.to_lowercase().str.replace_all("[ -]", "_")
    quality = spelled.replace_strict(codes, default=None, return_dtype=pl.UInt8)
    if quality.has_nulls():
        raise InputError(
            f"“{words.filter(quality.is_null())[0][:40]}” is not a quality. "
            f"Use one of {', '.join(filter(None, codes))}, or remove that column."
        )
    return quality
