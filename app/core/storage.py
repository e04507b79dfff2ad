"""Stored files, addressed by key: in a folder or on S3-compatible storage."""

import errno
import os
import shutil
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit
from urllib.request import url2pathname
from uuid import uuid4

import obstore
from obstore.exceptions import BaseError
from obstore.store import from_url

from app.core.errors import NotFoundError
from app.core.settings import Settings
from ml.errors import InputError

CHUNK_BYTES = 1 << 20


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


class StorageOutageError(OSError):
    """Object storage is out of reach or refusing. No fault of the work in hand."""


def is_outage(error: BaseException) -> bool:
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return full or isinstance(error, StorageOutageError)


@contextmanager
def _our_errors() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise MissingFileError from None
    except BaseError as error:
        raise StorageOutageError(str(error).splitlines()[0]) from None


class Storage(Hashable, Protocol):
    """A `put` is durable when it returns, and nobody ever sees half a file."""

    scratch_dir: Path

    def put_file(self, key: str, source: Path) -> None:
        """Store a scratch file, which may be moved rather than copied."""

    def chunks(self, key: str) -> Iterator[bytes]: ...

    def size_bytes(self, key: str) -> int:
        """Raises `MissingFileError` if nothing is stored there."""

    def span(self, key: str, start: int, length: int) -> bytes: ...

    def local_copy(self, key: str) -> AbstractContextManager[Path]:
        """A path to read, for libraries that need one."""

    def files(self) -> Iterator[StoredFile]: ...

    def delete(self, key: str) -> None: ...

    def delete_under(self, folder: str) -> None: ...


class FolderStorage:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.scratch_dir = root / "scratch"  # On the same disk, so that storing is a rename.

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

    def chunks(self, key: str) -> Iterator[bytes]:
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
        if not (self.root / key).exists():
            raise MissingFileError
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


class ObjectStorage:
    """Credentials and the endpoint come from the usual `AWS_*` variables."""

    def __init__(self, url: str, scratch_dir: Path) -> None:
        # The timeout covers a whole download, so it has to allow for the largest original.
        # Plain HTTP is used only where AWS_ENDPOINT_URL asks for it.
        self.store = from_url(
            url,
            client_options={"timeout": "2h", "allow_http": True},
            retry_config={"retry_timeout": timedelta(seconds=20)},
        )
        self.scratch_dir = scratch_dir

    def put_file(self, key: str, source: Path) -> None:
        with _our_errors():
            obstore.put(self.store, key, source, chunk_size=16 * CHUNK_BYTES, max_concurrency=4)

    def chunks(self, key: str) -> Iterator[bytes]:
        with _our_errors():
            for chunk in obstore.get(self.store, key).stream(min_chunk_size=CHUNK_BYTES):
                yield bytes(chunk)

    def size_bytes(self, key: str) -> int:
        with _our_errors():
            return obstore.head(self.store, key)["size"]

    def span(self, key: str, start: int, length: int) -> bytes:
        with _our_errors():
            return bytes(obstore.get_range(self.store, key, start=start, length=length))

    @contextmanager
    def local_copy(self, key: str) -> Iterator[Path]:
        with scratch(self) as path:
            with path.open("wb") as file:
                file.writelines(self.chunks(key))
            yield path

    def files(self) -> Iterator[StoredFile]:
        with _our_errors():
            for batch in obstore.list(self.store, chunk_size=1000):
                for found in batch:
                    yield StoredFile(found["path"], found["size"], found["last_modified"])

    def delete(self, key: str) -> None:
        with _our_errors():
            obstore.delete(self.store, key)

    def delete_under(self, folder: str) -> None:
        with _our_errors():
            for batch in obstore.list(self.store, folder):
                obstore.delete(self.store, [each["path"] for each in batch])


def open_storage(settings: Settings) -> Storage:
    if settings.storage_url is None:
        return FolderStorage(settings.data_dir.resolve() / "files")
    url = urlsplit(settings.storage_url)
    if url.scheme == "file":
        return FolderStorage(Path(url2pathname(url.path)))
    if url.scheme == "s3":
        return ObjectStorage(settings.storage_url, settings.data_dir / "scratch")
    raise InputError(
        "CREEPAGE_STORAGE_URL must be like file:///srv/creepage or s3://bucket/folder."
    )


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
