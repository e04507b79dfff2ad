"""MATLAB files of versions 5 to 7.

SciPy's reader loads every variable whole, allocates whatever a damaged size asks for, and crashes
the process on a damaged type code. So the arrays are found here, and read where they lie.
"""

import math
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count, islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from ml.errors import InputError
from ml.leakage.readers import archives
from ml.leakage.readers.source import SignalSource
from ml.leakage.readers.variables import (
    MAX_TEXT,
    Matrix,
    Variables,
    stored_matrix,
    variables_source,
)

MAX_ELEMENTS = 200_000
_HEADER_BYTES = 128
_MAX_LABEL_BYTES = 1 << 20
_PIECE_BYTES = 1 << 20

# Types of element, then classes of array and their flags, as MathWorks' "MAT-File Format" has them.
_NUMBERS = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8"}
_NUMBERS |= {12: "i8", 13: "u8", 17: "u2", 18: "u4"}
_COMPRESSED, _UTF8 = 15, 16
_CELL, _STRUCT, _CHAR, _NUMERIC = 1, 2, 4, range(6, 16)
_COMPLEX_OR_LOGICAL = 0x0A00


class _Element(NamedTuple):
    file: IO[bytes]
    kind: int
    position: int
    size: int

    def label(self) -> bytes:
        self.file.seek(self.position)
        return self.file.read(min(self.size, _MAX_LABEL_BYTES))


def open_mat5(path: Path, stack: ExitStack) -> SignalSource:
    file = stack.enter_context(path.open("rb"))
    scratch = stack.enter_context(archives.scratch_path(stack).open("w+b"))
    parser = _Parser("<" if file.read(_HEADER_BYTES).endswith(b"IM") else ">")
    file_bytes = path.stat().st_size
    variables = {}
    for element in parser.inside(_Element(file, 0, _HEADER_BYTES, file_bytes - _HEADER_BYTES)):
        if element.kind == _COMPRESSED:
            (element,) = parser.inside(_unpacked(element, scratch, file_bytes))
        name, value = parser.array(element)
        if name and value:
            variables[name] = value
    return variables_source("mat", variables)


def _unpacked(element: _Element, scratch: IO[bytes], file_bytes: int) -> _Element:
    start, unpacker = scratch.seek(0, os.SEEK_END), zlib.decompressobj()
    element.file.seek(element.position)
    for done in range(0, element.size, _PIECE_BYTES):
        packed = element.file.read(min(element.size - done, _PIECE_BYTES))
        while not unpacker.eof and (data := unpacker.decompress(packed, _PIECE_BYTES)):
            archives.check_size(scratch.tell() + len(data), file_bytes)
            scratch.write(data)
            packed = unpacker.unconsumed_tail
    return _Element(scratch, 0, start, scratch.tell() - start)


class _Parser:
    def __init__(self, byte_order: str) -> None:
        self._order, self._seen = byte_order, count()

    def inside(self, outer: _Element) -> Iterator[_Element]:
        position, end = outer.position, outer.position + outer.size
        while position + 8 <= end:
            if next(self._seen) > MAX_ELEMENTS:
                raise InputError("This holds too many variables. Save only the leakage currents.")
            outer.file.seek(position)
            kind, size = struct.unpack(self._order + "II", outer.file.read(8))
            if kind >> 16:  # Up to four bytes of data are packed into the tag.
                yield _Element(outer.file, kind & 0xFFFF, position + 4, min(kind >> 16, 4))
                size = 0
            elif position + 8 + size > end:
                raise EOFError
            else:
                yield _Element(outer.file, kind, position + 8, size)
            position += 8 + size + (0 if kind == _COMPRESSED else -size % 8)

    def array(self, element: _Element) -> tuple[str, Matrix | str | Variables | None]:
        """Its name and value; None for a class that holds no recording."""
        parts = self.inside(element)
        if not element.size:
            return "", None
        flags = self._integers(next(parts))[0]
        if (kind := flags & 0xFF) not in (_CELL, _STRUCT, _CHAR, *_NUMERIC):
            return "", None
        shape, name = self._integers(next(parts)), next(parts).label().decode("latin-1")
        if len(shape) > 32 or min(shape) < 0:
            raise ValueError(shape)
        if not all(shape) or flags & _COMPLEX_OR_LOGICAL:
            return name, None
        if kind == _CHAR:
            return name, self._text(next(parts))
        if kind in _NUMERIC:
            return name, self._matrix(next(parts), shape)
        items = self._structs(parts) if kind == _STRUCT else [self.array(each)[1] for each in parts]
        if len(items) == 1:
            return name, items[0]
        return name, {str(number): item for number, item in enumerate(items, 1) if item}

    def _structs(self, parts: Iterator[_Element]) -> list[Matrix | str | Variables | None]:
        width, names = self._integers(next(parts))[0], next(parts).label().decode("latin-1")
        fields = [names[at : at + width].partition("\0")[0] for at in range(0, len(names), width)]
        structs: list[Matrix | str | Variables | None] = []
        while values := [self.array(each)[1] for each in islice(parts, len(fields))]:
            structs.append({key: value for key, value in zip(fields, values, strict=True) if value})
        return structs

    def _integers(self, element: _Element) -> list[int]:
        return list(np.frombuffer(element.label(), self._order + "i4").tolist())

    def _text(self, element: _Element) -> str | None:
        if element.size > 4 * MAX_TEXT:
            return None
        if element.kind == _UTF8:
            return element.label().decode(errors="replace")
        return "".join(
            map(chr, np.frombuffer(element.label(), self._order + _NUMBERS[element.kind]))
        )

    def _matrix(self, element: _Element, shape: list[int]) -> Matrix | None:
        dtype = np.dtype(self._order + _NUMBERS[element.kind])
        if math.prod(shape) * dtype.itemsize != element.size:
            raise EOFError
        rows, columns, more, *_ = [*(side for side in shape if side > 1), 1, 1, 1]
        return (
            stored_matrix(element.file, element.position, dtype, rows, columns)
            if more == 1
            else None
        )
