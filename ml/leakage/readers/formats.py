"""Tells formats apart by their first bytes, since stored files have no extension."""

import codecs
import re
from enum import Enum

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
    MAT5 = rb"MATLAB 5\.0|.{124}(\x00\x01IM|\x01\x00MI)"
    HDF5 = rb"MATLAB 7\.3|\x89HDF"
    CFF = rb"(?i)(\xef\xbb\xbf)?\s*--- *file type: *CFG"
    CFG = rb"(?i)[^\n]*\n *\d+ *, *\d+ *A *, *\d+ *D\s"
    TABLE = rb"\xff\xfe|\xfe\xff|[^\x00-\x08\x0e-\x19]+\x00*\Z"


_OTHERS = {
    rb"\xff\xd8\xff|\x89PNG|GIF8|II\*\x00|MM\x00\*|RIFF....WEBP": "a picture",
    rb"%PDF": "a PDF document",
    rb"TDSh": "the index of a TDMS file, which holds no data",
    rb"Rar!|7z\xbc\xaf|\xfd7zXZ|BZh\d1AY": "an archive of a kind other than ZIP or gzip",
    rb"(\xef\xbb\xbf)?\s*(<[?!a-zA-Z]|\{\s*\"|\[\s*[{\[])": "a web page, or XML or JSON data",
    rb"(\xef\xbb\xbf)?\s*\d+\s+[\d:,.]+ --> ": "a subtitle or drone telemetry file",
    rb"#EXTM3U|ffconcat": "a playlist",
}


def detect(head: bytes) -> Format:
    """Refuses anything else, saying what it is if that is plain."""
    if not head.removeprefix(codecs.BOM_UTF8).strip():
        raise InputError("The file is empty. Copy or export it again.")
    for signature, what in _OTHERS.items():
        if re.match(signature, head, re.DOTALL):
            raise InputError(f"This is {what}, not a recording. {ADVICE}")
    for candidate in Format:
        if re.match(candidate.value, head, re.DOTALL):
            return candidate
    raise InputError(
        f"This is not in a format that Creepage reads. {ADVICE} "
        "A COMTRADE DAT file must come in a ZIP with its CFG file."
    )
