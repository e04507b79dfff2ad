"""Opens a file with the reader for its format, importing only that reader's library."""

import errno
import zipfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath

from ml.errors import InputError
from ml.leakage.readers import archives
from ml.leakage.readers.formats import ADVICE, HEAD_BYTES, Format, detect, partner
from ml.leakage.readers.source import SampleBlock, SignalSource, with_unique_names
from ml.reading.options import ReadingOptions

_MAX_NESTING = 2
_MACHINE_FAULTS = (errno.ENOSPC, errno.EIO, errno.EMFILE, errno.ENOMEM, errno.EACCES, errno.ENOENT)


def read_head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


@contextmanager
def open_source(path: Path, options: ReadingOptions) -> Iterator[SignalSource]:
    """Whatever goes wrong in reading it, now or later, is an `InputError`."""
    with ExitStack() as stack:
        with refusing_damage():
            source = _open(path, options, stack, _MAX_NESTING)
        if not source.channels and not source.measurement:
            raise InputError(f"There is no series of numbers in this file. {ADVICE}")

        # One thread does all the reading, a block ahead, and stops before the files are closed.
        reader = stack.enter_context(ThreadPoolExecutor(1))

        def read(wanted: Sequence[int]) -> Iterator[SampleBlock]:
            blocks = source.read(wanted)
            ahead = reader.submit(lambda: next(blocks, None))
            with refusing_damage():
                while block := ahead.result():
                    ahead = reader.submit(lambda: next(blocks, None))
                    yield block

        yield replace(source, channels=with_unique_names(source.channels), read=read)


@contextmanager
def refusing_damage() -> Iterator[None]:
    """The libraries raise almost anything on a damaged file."""
    try:
        yield
    except (InputError, GeneratorExit, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in a library written in Rust is not an Exception.
        if isinstance(error, OSError) and error.errno in _MACHINE_FAULTS:
            raise
        raise InputError(
            "The file is damaged or was cut short, so it cannot be read. Copy or export it again."
        ) from error


def _open(path: Path, options: ReadingOptions, stack: ExitStack, nesting: int) -> SignalSource:
    if (cfg := partner(path, ".dat", ".cfg")) and Format.COMTRADE.fits(read_head(cfg)):
        path = cfg
    match detect(read_head(path)):
        case Format.GZIP | Format.ZIP if not nesting:
            raise InputError("This has archives inside archives. Give the unpacked file.")
        case Format.GZIP:
            unpacked, is_cut = archives.gunzip(path, stack)
            source = _open(unpacked, options, stack, nesting - 1)
            return replace(source, is_truncated=source.is_truncated or is_cut)
        case Format.ZIP:
            return _open_zip(path, options, stack, nesting)
        case Format.XLS:
            from ml.leakage.readers.workbook import open_workbook

            return open_workbook(path, "xls", options, stack)
        case Format.TDMS:
            from ml.leakage.readers.tdms import open_tdms

            return open_tdms(path, stack)
        case Format.WAV:
            from ml.leakage.readers.wav import open_wav

            return open_wav(path, stack)
        case Format.NPY:
            from ml.leakage.readers.npy import open_npy

            return open_npy(path, stack)
        case Format.MAT5:
            from ml.leakage.readers.mat5 import open_mat5

            return open_mat5(path, stack)
        case Format.MAT4:
            from ml.leakage.readers.mat4 import open_mat4

            return open_mat4(path, stack)
        case Format.HDF5:
            from ml.leakage.readers.mat73 import open_mat73

            return open_mat73(path, stack)
        case Format.COMTRADE:
            from ml.leakage.readers.comtrade import open_comtrade

            return open_comtrade(path, stack)
        case Format.TABLE:
            from ml.leakage.readers.tables.reader import open_table

            return open_table(path, options, stack)


def _open_zip(path: Path, options: ReadingOptions, stack: ExitStack, nesting: int) -> SignalSource:
    archive = stack.enter_context(zipfile.ZipFile(path))
    files = {PurePosixPath(each.filename.casefold()): each for each in archives.members(archive)}
    if PurePosixPath("xl/workbook.xml") in files:
        from ml.leakage.readers.workbook import open_workbook
        from ml.tables.workbooks import check_xlsx

        check_xlsx(archive)
        return open_workbook(path, "xlsx", options, stack)
    archives.check_total_size(archive)
    if files and all(name.suffix == ".npy" for name in files):
        from ml.leakage.readers.npy import open_npz

        return open_npz(archive, stack)
    headers = [name for name in files if name.suffix == ".cfg"]
    if len(headers) == 1 and (data := files.get(headers[0].with_suffix(".dat"))):
        from ml.leakage.readers.comtrade import open_pair

        cfg, dat = (archives.extract(archive, each, stack) for each in (files[headers[0]], data))
        return open_pair(cfg, dat, stack)
    recordings = [member for name, member in files.items() if name.suffix != ".tdms_index"]
    if len(recordings) != 1:
        raise InputError(
            f"This ZIP file holds {len(recordings)} files. It must hold one recording, "
            "or one COMTRADE CFG file with its DAT file."
        )
    return _open(archives.extract(archive, recordings[0], stack), options, stack, nesting - 1)
