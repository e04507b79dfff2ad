"""Stored files, addressed by key. One that is named by its SHA-256 is checked when it is read."""

import errno
import hashlib
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from app.core.errors import NotFoundError

CHUNK_BYTES = 1 << 20
_NAMED_BY_CHECKSUM = re.compile(r".*/([0-9a-f]{64})(\.\w+)?")


@dataclass(frozen=True)
class Checksummed:
    sha256: str
    size_bytes: int


@dataclass(frozen=True)
class StoredFile:
    key: str
    size_bytes: int
    modified_at: datetime


class MissingFileError(NotFoundError):
    def __str__(self) -> str:
        return (
            "The file is no longer in storage. If the retention setting dropped it, upload it "
            "again; otherwise have an admin run `creepage verify`."
        )


class DamagedFileError(MissingFileError):
    """What was stored is as lost as if the file had gone."""

    def __str__(self) -> str:
        return (
            "The stored file is damaged: it no longer matches its checksum. Upload it again, and "
            "have an admin run `creepage verify`."
        )


class StorageOutageError(OSError):
    """Object storage is out of reach or refusing. No fault of the work in hand."""


def is_outage(error: BaseException) -> bool:
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return full or isinstance(error, StorageOutageError)


def checked(key: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The last chunk of a damaged file is withheld, so that nobody can take it for whole."""
    if (named := _NAMED_BY_CHECKSUM.fullmatch(key)) is None:
        yield from chunks
        return
    digest, held = hashlib.sha256(), b""
    for chunk in chunks:
        if held:
            yield held
        digest.update(held := chunk)
    if digest.hexdigest() != named[1]:
        raise DamagedFileError
    yield held


class Storage(ABC):
    """A `put` is durable when it returns, and nobody ever sees half a file."""

    def __init__(self, scratch_dir: Path) -> None:
        self.scratch_dir = scratch_dir
        self.on_activity: Callable[[], None] = lambda: None
        """Called as a long transfer goes on, so that a job is not taken for hung."""

    def chunks(self, key: str) -> Iterator[bytes]:
        for chunk in checked(key, self.unchecked_chunks(key)):
            self.on_activity()
            yield chunk

    def check(self, key: str) -> None:
        """Raises if the file is missing or, where its name tells, damaged."""
        if not _NAMED_BY_CHECKSUM.fullmatch(key):
            self.size_bytes(key)
            return
        for _ in self.chunks(key):
            pass

    @abstractmethod
    def put_file(self, key: str, source: Path) -> None:
        """Store a scratch file, which may be moved rather than copied."""

    @abstractmethod
    def unchecked_chunks(self, key: str) -> Iterator[bytes]: ...

    @abstractmethod
    def size_bytes(self, key: str) -> int:
        """Raises `MissingFileError` if nothing is stored there."""

    @abstractmethod
    def span(self, key: str, start: int, length: int) -> bytes:
        """Part of a file, which cannot be checked."""

    @abstractmethod
    def local_copy(self, key: str) -> AbstractContextManager[Path]:
        """A checked path to read, for libraries that need one."""

    @abstractmethod
    def files(self) -> Iterator[StoredFile]: ...

    @abstractmethod
    def delete(self, key: str) -> None: ...

    @abstractmethod
    def delete_under(self, folder: str) -> None: ...


@contextmanager
def _our_errors() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise MissingFileError from None


class FolderStorage(Storage):
    def __init__(self, root: Path) -> None:
        super().__init__(root / "scratch")  # On the same disk, so that storing is a rename.
        self.root = root

    def put_file(self, key: str, source: Path) -> None:
        target = self.root / key
        target.parent.mkdir(parents=True, exist_ok=True)
        with source.open("rb+") as file:
            os.fsync(file.fileno())
        source.replace(target)
        if os.name == "posix":
            folder = os.open(target.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def unchecked_chunks(self, key: str) -> Iterator[bytes]:
        with _our_errors(), (self.root / key).open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    def size_bytes(self, key: str) -> int:
        with _our_errors():
            return (self.root / key).stat().st_size

    def span(self, key: str, start: int, length: int) -> bytes:
        with _our_errors(), (self.root / key).open("rb") as file:
            file.seek(start)
            return file.read(length)

    @contextmanager
    def local_copy(self, key: str) -> Iterator[Path]:
        self.check(key)
        yield self.root / key

    def files(self) -> Iterator[StoredFile]:
        for path in self.root.rglob("*"):
            with suppress(FileNotFoundError):  # Deleted since it was listed.
                if path.is_file() and not path.is_relative_to(self.scratch_dir):
                    status = path.stat()
                    modified_at = datetime.fromtimestamp(status.st_mtime, UTC)
                    yield StoredFile(
                        path.relative_to(self.root).as_posix(), status.st_size, modified_at
                    )

    def delete(self, key: str) -> None:
        (self.root / key).unlink(missing_ok=True)

    def delete_under(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.root / folder)


@contextmanager
def scratch(storage: Storage) -> Iterator[Path]:
    """An unused path for a file or a folder, removed afterwards."""
    storage.scratch_dir.mkdir(parents=True, exist_ok=True)
    path = storage.scratch_dir / uuid4().hex
    try:
        yield path
    finally:
        _remove(path)


def clear_scratch(storage: Storage, unused_since: datetime) -> None:
    """Remove what killed processes left behind."""
    for path in storage.scratch_dir.glob("*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < unused_since.timestamp():
                _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def put_bytes(storage: Storage, key: str, data: bytes) -> None:
    with scratch(storage) as path:
        path.write_bytes(data)
        storage.put_file(key, path)


def get_bytes(storage: Storage, key: str) -> bytes:
    return b"".join(storage.chunks(key))
