"""How a table's lines split into cells, and what each cell is."""

import csv
import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from ml.reading.text import narrow

SPACES = " "
GROUPING = "['’\u00a0\u202f ]"
LEDGER_MINUS = r"^(?:\(([\d.,]+)\)|([\d.,]+)-)$"
POINTED_THOUSANDS = r"^[+−-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$"
OVERLOAD = r"(?i)^[+-]?(over\w*|ovl?d?|o\.?l\.?)$"
CLOCK = (
    r"(?i)(?:^|[\sT,_-])(\d{1,2}):(\d{2})(?::(\d{2}(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?"
    r"\s*(?:z|utc|gmt)?(?:([+-]\d{2}):?(\d{2})?)?"
)
COMPACT = r"^((?:19|20)\d\d)([01]\d)([0-3]\d)[T_ -]?([0-2]\d)([0-5]\d)([0-5]\d)(Z|\.\d+|)$"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?i)([a-z]{3,9},? )?("
    r"\d{4}([-/.])\d\d?\3\d\d?|\d\d?([-/.])\d\d?\4(\d\d|\d{4})"
    rf"|\d\d?(st|nd|rd|th|\.)?[- /]?{_MONTH}[- /,]*\d{{2,4}}"
    rf"|{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}})"
)
_NUMBER = re.compile(
    rf"[+−-]?(\d{{1,3}}(({GROUPING}|[.,])\d{{3}})+([.,]\d+)?|\d+[.,]?\d*|[.,]\d+)([eE][+−-]?\d+)?",
    re.ASCII,
)
_NO_VALUE = re.compile(
    r"(?i)[+-]?(nan|n/?a|null|none|inf(inity)?|err\w*|#(n/a|[a-z/0]+[!?]|#+)|[-*?]+)"
)


class Kind(Enum):
    EMPTY = auto()
    NO_VALUE = auto()
    NUMBER = auto()
    STAMP = auto()
    TEXT = auto()


@dataclass(frozen=True)
class Dialect:
    separator: str
    """A space stands for any run of blanks."""
    decimal_comma: bool = False
    points_group: bool = False
    """1.645 is 1645. A table with decimal commas may also have a column with decimal points."""
    is_settled: bool = True
    """The table's numbers show one decimal mark, and only one."""

    def split(self, line: str) -> list[str]:
        if self.separator == SPACES:
            line = " ".join(line.split())
        if '"' in line and len(line) < csv.field_size_limit():
            tidy = line.replace("\r", "").replace("\0", "")
            cells = next(csv.reader([tidy], delimiter=self.separator, skipinitialspace=True))
        else:
            cells = line.split(self.separator)
        return [cell.strip() for cell in cells]


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> Kind:
    if not cell:
        return Kind.EMPTY
    if len(cell := narrow(cell)) > 60:
        return Kind.TEXT
    if re.match(COMPACT, cell):
        return Kind.STAMP
    if _NUMBER.fullmatch(_minus_first(cell)):
        return Kind.NUMBER
    if _NO_VALUE.fullmatch(cell) or re.match(OVERLOAD, cell):
        return Kind.NO_VALUE
    date = re.sub(CLOCK, "", cell, count=1).strip(" ,")
    return Kind.STAMP if _DATE.fullmatch(date) or (not date and date != cell) else Kind.TEXT


def _minus_first(cell: str) -> str:
    return re.sub(LEDGER_MINUS, r"-\1\2", cell)


def plain_number(cell: str, dialect: Dialect) -> str:
    """A cell that is a number, with a decimal point and no grouping."""
    digits = re.sub(GROUPING, "", _minus_first(narrow(cell))).replace("−", "-")
    if dialect.decimal_comma and ("," in digits or _is_grouped(digits, dialect)):
        digits = digits.replace(".", "").replace(",", ".")
    return digits.replace(",", "")


def to_number(cell: str, dialect: Dialect) -> float:
    """NaN for anything else."""
    try:
        return float(plain_number(cell, dialect) if kind_of(cell) is Kind.NUMBER else "nan")
    except ValueError:
        return float("nan")


def _is_grouped(digits: str, dialect: Dialect) -> bool:
    return dialect.points_group and bool(re.match(POINTED_THOUSANDS, digits))
