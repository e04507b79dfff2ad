"""Gzip and ZIP, unpacked to scratch files under a cap on their size."""

import gzip
import shutil
import zipfile
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from ml.errors import InputError

MAX_UNPACKED_BYTES = 40 << 30
MAX_MEMBERS = 1000
MAX_RATIO = 200
ALWAYS_ALLOWED_BYTES = 256 << 20
"""A flat channel packs a thousandfold, so small files are spared the cap on the ratio."""


def scratch_path(stack: ExitStack) -> Path:
    """Somewhere to write that is removed with the stack. No name in an upload is used for it."""
    return Path(stack.enter_context(TemporaryDirectory(prefix="creepage-"))) / "data"


def gunzip(path: Path, stack: ExitStack) -> tuple[Path, bool]:
    """The unpacked file, and whether the packed one was cut short."""
    target = scratch_path(stack)
    packed_bytes = path.stat().st_size
    with gzip.open(path) as packed, target.open("wb") as unpacked:
        try:
            # `read` would drop what it had unpacked on finding that the file was cut short.
            while data := packed.read1(1 << 20):
                check_size(unpacked.tell() + len(data), packed_bytes)
                unpacked.write(data)
        except EOFError:
            if not unpacked.tell():
                raise
            return target, True
    return target, False


def members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Its files, without the hidden ones that desktops add."""
    if len(archive.infolist()) > MAX_MEMBERS:
        raise InputError(f"This ZIP file holds over {MAX_MEMBERS:,} files. Give one recording.")
    return [
        member
        for member in archive.infolist()
        if not member.is_dir()
        and not member.filename.startswith("__MACOSX/")
        and not PurePosixPath(member.filename).name.startswith(".")
    ]


def check_total_size(archive: zipfile.ZipFile) -> None:
    """The sizes can be trusted, since no member is unpacked past the size that it declares."""
    packed_bytes = Path(str(archive.filename)).stat().st_size
    check_size(sum(member.file_size for member in archive.infolist()), packed_bytes)


def extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, stack: ExitStack) -> Path:
    if member.flag_bits & 1:
        raise InputError("This ZIP file has a password. Pack it again without one.")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("This ZIP file uses an unusual compression. Unpack it and give the file.")
    target = scratch_path(stack)
    with archive.open(member) as packed, target.open("wb") as unpacked:
        shutil.copyfileobj(packed, unpacked)
    return target


def check_size(unpacked_bytes: int, packed_bytes: int) -> None:
    limit = min(MAX_UNPACKED_BYTES, max(ALWAYS_ALLOWED_BYTES, MAX_RATIO * packed_bytes))
    if unpacked_bytes > limit:
        raise InputError(
            f"This unpacks to over {limit >> 20:,} MB, the limit for an archive of its size. "
            "Give the unpacked file."
        )
