"""MATLAB 7.3 files, which are HDF5."""

from contextlib import ExitStack
from pathlib import Path

import h5py
import numpy as np

from ml.errors import InputError
from ml.leakage.readers.source import Source, check_channel_count
from ml.leakage.readers.variables import MAX_TEXT, Matrix, Variables, matrix_of, variables_source

_CHUNK_CACHE_BYTES = 32 << 20
_MAX_CHUNK_BYTES = 1 << 30
_MAX_RATIO = 2000


def open_mat73(path: Path, stack: ExitStack) -> Source:
    # Read through a file object, HDF5 has no folder in which to look for other files.
    file = stack.enter_context(path.open("rb"))
    root = stack.enter_context(h5py.File(file, "r", rdcc_nbytes=_CHUNK_CACHE_BYTES))
    return variables_source("mat", _variables(root, set()))


def _variables(group: h5py.Group, visited: set[object]) -> Variables:
    variables: dict[str, Matrix | str | Variables] = {}
    for name in group:
        if name.startswith("#") or not isinstance(group.get(name, getlink=True), h5py.HardLink):
            continue
        if (item := group[name]).id in visited:
            continue
        visited.add(item.id)
        check_channel_count(len(visited))
        if isinstance(item, h5py.Group):
            variables[name] = _variables(item, visited)
        elif isinstance(item, h5py.Dataset) and (value := _value(item)):
            variables[name] = value
    return variables


def _value(dataset: h5py.Dataset) -> Matrix | str | None:
    if dataset.external or dataset.is_virtual:
        raise InputError("This file keeps its data in other files. Save it as one file.")
    attributes = dataset.attrs
    matlab_class = np.asarray(attributes.get("MATLAB_class", b"")).astype(str).item()
    if not dataset.size or matlab_class == "logical":
        return None
    if "MATLAB_empty" in attributes or "MATLAB_object_decode" in attributes:
        return None
    chunk_bytes = np.prod(dataset.chunks or 0, dtype=float) * dataset.dtype.itemsize
    # A few bytes can declare terabytes that were never written.
    if chunk_bytes > _MAX_CHUNK_BYTES or dataset.nbytes > _MAX_RATIO * max(
        dataset.id.get_storage_size(), 1 << 9
    ):
        raise InputError("An array in this file is far larger than its data. Save it again.")
    if matlab_class == "char":
        return "".join(map(chr, dataset[()].ravel())) if dataset.size <= MAX_TEXT else None
    return matrix_of(dataset)
