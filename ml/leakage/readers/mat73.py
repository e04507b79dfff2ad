"""HDF5, as MATLAB 7.3 and some instruments write it."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import h5py
import numpy as np

from ml.errors import InputError
from ml.leakage import units
from ml.leakage.readers.source import MAX_CHANNELS, SignalSource
from ml.leakage.readers.variables import MAX_TEXT, Matrix, Variables, matrix_of, variables_source

_CHUNK_CACHE_BYTES = 32 << 20
_MAX_CHUNK_BYTES = 1 << 30
_MAX_RATIO = 2000
_MAX_OBJECTS = 10_000

_Variable: TypeAlias = Matrix | str | Variables | None


def open_mat73(path: Path, stack: ExitStack) -> SignalSource:
    # Read through a file object, HDF5 has no folder in which to look for other files.
    file = stack.enter_context(path.open("rb"))
    root = stack.enter_context(h5py.File(file, "r", rdcc_nbytes=_CHUNK_CACHE_BYTES))
    return variables_source("mat", _Hierarchy(root).members(root, has_scale=False))


class _Hierarchy:
    """Visits each object once, since links and references can form loops."""

    def __init__(self, root: h5py.File) -> None:
        self._root = root
        self._visited: set[object] = set()

    def members(self, group: h5py.Group, has_scale: bool) -> Variables:
        has_scale |= _has_scale(group)
        items = {
            name: group[name]
            for name in group
            if not name.startswith("#") and isinstance(group.get(name, getlink=True), h5py.HardLink)
        }
        # An array of structs is stored field by field, each as references that have no class.
        if items and all(_is_references(each) and not _class_of(each) for each in items.values()):
            fields = {name: self._referred(each, has_scale) for name, each in items.items()}
            structs = zip(*fields.values(), strict=False)
            return _numbered([_present(zip(fields, each, strict=True)) for each in structs])
        return _present((name, self._variable(item, has_scale)) for name, item in items.items())

    def _variable(self, item: h5py.HLObject, has_scale: bool) -> _Variable:
        if item.id in self._visited:
            return None
        self._visited.add(item.id)
        if len(self._visited) > _MAX_OBJECTS:
            raise InputError("This holds too many variables. Save only the leakage currents.")
        if isinstance(item, h5py.Group):
            return None if "MATLAB_sparse" in item.attrs else self.members(item, has_scale)
        if _is_references(item):
            cells = self._referred(item, has_scale)
            return cells[0] if len(cells) == 1 else _numbered(cells)
        value = _value(item) if isinstance(item, h5py.Dataset) else None
        if isinstance(value, Matrix) and (has_scale or _has_scale(item)):
            return replace(value, has_scale=True)
        return value

    def _referred(self, dataset: h5py.Dataset, has_scale: bool) -> list[_Variable]:
        """A cell array too long to be one of channels holds a text or a number for each sample."""
        if not dataset.size or dataset.size > MAX_CHANNELS:
            return []
        _check_storage(dataset)
        references = np.ravel(dataset[()])
        return [self._variable(self._root[to], has_scale) if to else None for to in references]


def _present(named: Iterable[tuple[str, _Variable]]) -> Variables:
    return {name: value for name, value in named if value}


def _numbered(items: Sequence[_Variable]) -> Variables:
    return _present((str(number), item) for number, item in enumerate(items, 1))


def _is_references(item: h5py.HLObject) -> bool:
    return isinstance(item, h5py.Dataset) and h5py.check_ref_dtype(item.dtype) is h5py.Reference


def _class_of(item: h5py.HLObject) -> str:
    return str(np.asarray(item.attrs.get("MATLAB_class", b"")).astype(str).item())


def _has_scale(item: h5py.HLObject) -> bool:
    named = filter(units.names_a_scale, item.attrs)
    return any(np.any(np.asarray(item.attrs[name], object) != 1) for name in named)


def _value(dataset: h5py.Dataset) -> Matrix | str | None:
    attributes, matlab_class = dataset.attrs, _class_of(dataset)
    if not dataset.size or matlab_class == "logical":
        return None
    if "MATLAB_empty" in attributes or "MATLAB_object_decode" in attributes:
        return None
    _check_storage(dataset)
    if matlab_class == "char":
        return "".join(map(chr, dataset[()].ravel())) if dataset.size <= MAX_TEXT else None
    return matrix_of(dataset)


def _check_storage(dataset: h5py.Dataset) -> None:
    if dataset.external or dataset.is_virtual:
        raise InputError("This file keeps its data in other files. Save it as one file.")
    chunk_bytes = np.prod(dataset.chunks or 0, dtype=float) * dataset.dtype.itemsize
    # A few bytes can declare terabytes that were never written.
    if chunk_bytes > _MAX_CHUNK_BYTES or dataset.nbytes > _MAX_RATIO * max(
        dataset.id.get_storage_size(), 1 << 9
    ):
        raise InputError("An array in this file is far larger than its data. Save it again.")
