"""NumPy's NPY and NPZ. Arrays of objects are pickles, and are never loaded."""

import math
import zipfile
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.lib import format as npy_format

from ml.errors import InputError
from ml.leakage.readers import archives
from ml.leakage.readers.series import read_strided
from ml.leakage.readers.source import SignalSource, Values
from ml.leakage.readers.variables import Matrix, variables_source

_MAX_ARRAYS = 200


def open_npy(path: Path, stack: ExitStack) -> SignalSource:
    return variables_source("npy", *_variables(path, "", stack))


def open_npz(archive: zipfile.ZipFile, stack: ExitStack) -> SignalSource:
    members = archives.members(archive)
    if len(members) > _MAX_ARRAYS:
        raise InputError(f"This has over {_MAX_ARRAYS} arrays. Save only the leakage currents.")
    variables: dict[str, Matrix | str] = {}
    for member in members:
        path = archives.extract(archive, member, stack)
        variables |= _variables(path, PurePosixPath(member.filename).stem, stack)[0]
    return variables_source("npz", variables)


def _variables(path: Path, name: str, stack: ExitStack) -> tuple[dict[str, Matrix | str], bool]:
    """The array, or each field of its records, and whether the file was cut short."""
    file = stack.enter_context(path.open("rb"))
    if npy_format.read_magic(file) == (1, 0):
        shape, is_fortran, dtype = npy_format.read_array_header_1_0(file)
    else:
        shape, is_fortran, dtype = npy_format.read_array_header_2_0(file)
    origin = file.tell()
    sides = [side for side in (shape[::-1] if is_fortran else shape) if side != 1]
    if dtype.hasobject or len(sides) > 2:
        raise InputError(
            "This array does not hold plain numbers in one or two dimensions. "
            "Save it with a column for each channel."
        )
    stored = min((path.stat().st_size - origin) // dtype.itemsize, math.prod(shape))
    is_cut = stored < math.prod(shape)
    if dtype.kind == "U" and not sides:
        return {name: str(read_strided(file, origin, dtype, dtype.itemsize, stored)[0])}, is_cut
    outer, inner = [*sides, 1, 1][:2]
    if outer >= inner:
        length, columns, row_step, column_step = stored // max(inner, 1), inner, inner, 1
    else:
        # Channel follows channel, so a cut takes whole ones away.
        length, columns, row_step, column_step = inner, stored // inner, 1, inner

    def matrix(field: np.dtype[Any], offset: int) -> Matrix:
        def fetch(column: int, start: int, stop: int) -> Values:
            position = origin + offset + (start * row_step + column * column_step) * dtype.itemsize
            return read_strided(file, position, field, row_step * dtype.itemsize, stop - start)

        return Matrix(length, columns, fetch)

    if is_cut and not length * columns:
        raise EOFError
    fields = dtype.fields or {name: (dtype, 0)}
    numeric = {key: field for key, field in fields.items() if field[0].kind in "iuf" and stored}
    return {key: matrix(field[0], field[1]) for key, field in numeric.items()}, is_cut
