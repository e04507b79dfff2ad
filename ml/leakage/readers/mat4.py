"""MATLAB 4 files, which PicoScope still writes: each matrix follows a header of five numbers."""

import struct
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ml.leakage.readers.source import SignalSource, check_channel_count
from ml.leakage.readers.variables import MAX_TEXT, Matrix, stored_matrix, variables_source

_HEADER_BYTES = 20
_NUMBERS = ("f8", "f4", "i4", "i2", "u2", "u1")
_NUMERIC, _TEXT = 0, 1


def open_mat4(path: Path, stack: ExitStack) -> SignalSource:
    file = stack.enter_context(path.open("rb"))
    order = "<" if file.read(4)[1:] == bytes(3) else ">"
    variables: dict[str, Matrix | str] = {}
    position, end, seen = 0, path.stat().st_size, 0
    while position < end:
        check_channel_count(seen := seen + 1)
        file.seek(position)
        header = file.read(_HEADER_BYTES)
        code, rows, columns, is_complex, name_bytes = struct.unpack(order + "5I", header)
        name = file.read(min(name_bytes, MAX_TEXT)).partition(b"\0")[0].decode("latin-1")
        # The code's last two decimal digits give the type of number and the kind of matrix.
        dtype, kind = np.dtype(order + _NUMBERS[code // 10 % 10]), code % 10
        origin = position + _HEADER_BYTES + name_bytes
        position = origin + rows * columns * dtype.itemsize * (2 if is_complex else 1)
        if position > end:
            raise EOFError
        if is_complex or not rows * columns:
            continue
        matrix = stored_matrix(file, origin, dtype, rows, columns)
        if kind == _NUMERIC:
            variables[name] = matrix
        elif kind == _TEXT and matrix.length <= MAX_TEXT:
            variables[name] = "".join(chr(int(each)) for each in matrix.fetch(0, 0, matrix.length))
    return variables_source("mat", variables)
