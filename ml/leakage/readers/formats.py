"""Tells formats apart by their first bytes, since stored files have no extension."""

import codecs
import re
from enum import Enum
from itertools import pairwise
from pathlib import Path

from ml.errors import InputError

HEAD_BYTES = 8192
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
ADVICE = (
    "Give a UV video, or leakage current as a table (CSV, TXT, XLSX, LVM) "
    "or as TDMS, COMTRADE, WAV, MAT or NPY."
)


class Format(Enum):
    """Each with what its files start with. Text that matches no other is a table."""

    GZIP = rb"\x1f\x8b\x08"
    ZIP = rb"PK(\x03\x04|\x05\x06)"
    XLS = rb"\xd0\xcf\x11\xe0"
    TDMS = rb"TDSm"
    WAV = rb"(RIFF|RIFX|RF64)....WAVE"
    NPY = rb"\x93NUMPY"
    # MATLAB puts its own header first, which may name any version.
    HDF5 = rb"(|.{512}|.{1024}|.{2048}|.{4096})\x89HDF|.{124}(\x00\x02IM|\x02\x00MI)"
    MAT5 = rb"MATLAB 5\.0|.{124}(\x00\x01IM|\x01\x00MI)"
    # It has no signature: only a type code, two sizes, a flag, and a name after its length.
    MAT4 = rb"(.\0{3}.{8}[\0\1]\0{3}.\0{3}|\0\0[\3\4].{9}\0{3}[\0\1]\0{3}.)[A-Za-z]\w*\0"
    # A CFF file's first marker, or else the line of channel counts that every header has.
    COMTRADE = (
        rb"(?i)\W{0,20}file[ _]*type\W{0,9}CFG\b"
        rb"|.*?[\r\n][ \t]*\d+[ \t]*,[ \t]*\d+ *A[ \t]*,[ \t]*\d+ *D[ \t,]*[\r\n]"
    )
    TABLE = rb"[^\x00-\x08\x0e-\x19]+\x00*\Z"

    def fits(self, head: bytes) -> bool:
        return bool(re.match(self.value, _narrowed(head), re.DOTALL))


_OTHERS = {
    rb"\xff\xd8\xff|\x89PNG|GIF8|II\*\x00|MM\x00\*|RIFF....WEBP": "a picture",
    rb"%PDF": "a PDF document",
    rb"TDSh": "the index of a TDMS file, which holds no data",
    rb"Rar!|7z\xbc\xaf|\xfd7zXZ|BZh\d1AY": "an archive of a kind other than ZIP or gzip",
    rb"(\xef\xbb\xbf)?\s*(<[?!a-zA-Z]|\{\s*\"|\[\s*[{\[])": "a web page, or XML or JSON data",
    rb"(\xef\xbb\xbf)?\s*\d+\s+[\d:,.]+ --> ": "a subtitle or drone telemetry file",
    rb"#EXTM3U|ffconcat": "a playlist",
}
_DAT_ROW = re.compile(rb" *(\d{1,10}) *, *(?:(-?\d{1,9}) *)?(?:, *(?:[-+]?\d+ *)?)+")


def detect(head: bytes) -> Format:
    """Refuses anything else, saying what it is if that is plain."""
    if not head.removeprefix(codecs.BOM_UTF8).strip():
        raise InputError("The file is empty. Copy or export it again.")
    for signature, what in _OTHERS.items():
        if re.match(signature, head, re.DOTALL):
            raise InputError(f"This is {what}, not a recording. {ADVICE}")
    if _is_comtrade_data(_narrowed(head)):
        raise InputError(
            "This looks like a COMTRADE DAT file, whose numbers are raw counts without its CFG "
            "file. Put both in one ZIP file. If it is a plain table, give it a row of headings."
        )
    for candidate in Format:
        if candidate.fits(head):
            return candidate
    raise InputError(
        f"This is not in a format that Creepage reads. {ADVICE} "
        "A COMTRADE DAT file must come in a ZIP with its CFG file."
    )


def partner(path: Path, suffix: str, other_suffix: str) -> Path | None:
    """The other file of a pair. A stored upload has no suffix, so it never leads to another."""
    if path.suffix.casefold() != suffix:
        return None
    spellings = (other_suffix, other_suffix.upper(), other_suffix.title())
    return next(filter(Path.is_file, map(path.with_suffix, spellings)), None)


def _narrowed(head: bytes) -> bytes:
    is_wide = head.startswith(UTF16_MARKS)
    return head.decode("utf-16", errors="replace").encode() if is_wide else head


def _is_comtrade_data(head: bytes) -> bool:
    """From the first line on: a sample's number, its time in ticks or none, and whole counts."""
    rows = [_DAT_ROW.fullmatch(line) for line in head.splitlines()[:-1][:50]]
    numbers = [int(row[1]) for row in rows if row]
    ticks = [int(row[2] or 0) for row in rows if row]
    if len(numbers) < max(len(rows), 3) or numbers[0] > 1:
        return False
    is_clock = not any(ticks) or all(a < b for a, b in pairwise(ticks))
    return is_clock and all(b == a + 1 for a, b in pairwise(numbers))
