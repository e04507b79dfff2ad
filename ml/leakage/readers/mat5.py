"""MATLAB files up to version 7. SciPy loads them whole, so their size is capped."""

import struct
import warnings
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy.io import loadmat

from ml.errors import InputError
from ml.leakage.readers.source import Source
from ml.leakage.readers.variables import Matrix, Variables, matrix_of, variables_source

MAX_LOADED_BYTES = 2 << 30
_HEADER_BYTES = 128
_COMPRESSED = 15


def open_mat5(path: Path) -> Source:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        if _loaded_bytes(file, path.stat().st_size) > MAX_LOADED_BYTES:
            raise InputError(
                f"This holds over {MAX_LOADED_BYTES >> 30} GB, the limit for this version of MAT "
                "file. Save it with -v7.3."
            )
        file.seek(0)
        loaded = loadmat(file, simplify_cells=True)
    named = {name: value for name, value in loaded.items() if not name.startswith("__")}
    return variables_source("mat", _variables(named))


def _loaded_bytes(file: IO[bytes], file_bytes: int) -> int:
    """From the tag that opens each variable, which gives its size once unpacked."""
    order = "<" if file.read(_HEADER_BYTES).endswith(b"IM") else ">"
    total = 0
    while len(tag := file.read(8)) == 8:
        kind, size = struct.unpack(order + "II", tag)
        if (end := file.tell() + size) > file_bytes:
            raise EOFError
        if kind == _COMPRESSED:
            inner_tag = zlib.decompressobj().decompress(file.read(min(size, 4096)), 8)
            size = struct.unpack(order + "II", inner_tag)[1]
        total += size
        file.seek(end)
    return total


def _variables(loaded: dict[str, Any]) -> Variables:
    variables: dict[str, Matrix | str | Variables] = {}
    for name, value in loaded.items():
        if isinstance(value, str):
            variables[name] = value
        elif isinstance(value, dict):
            variables[name] = _variables(value)
        elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
            variables[name] = _variables({str(n): cell for n, cell in enumerate(value, 1)})
        elif matrix := matrix_of(np.asarray(value)):
            variables[name] = matrix
    return variables
