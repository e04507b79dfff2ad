"""Stored files on S3-compatible storage. A slow server is waited for, and a silent one is not."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

import obstore
from obstore.exceptions import BaseError
from obstore.store import ObjectStore, from_url

from app.core.storage import (
    CHUNK_BYTES,
    MissingFileError,
    Storage,
    StorageOutageError,
    StoredFile,
    scratch,
)

SILENCE_S = 8.0
"""How long the server may send nothing. A call is tried twice, so it fails after twice this."""
SMALL_BYTES = 64 << 10
PART_BYTES = 8 * CHUNK_BYTES
MAX_PARTS = 9999
LONGEST_PART = timedelta(minutes=30)
LONGEST_DOWNLOAD = timedelta(days=1)


def _store(url: str, silence: timedelta, whole_request: timedelta) -> ObjectStore:
    # Plain HTTP is used only where AWS_ENDPOINT_URL asks for it.
    return from_url(
        url,
        client_options={"read_timeout": silence, "timeout": whole_request, "allow_http": True},
        retry_config={"retry_timeout": timedelta(seconds=1.2 * SILENCE_S)},
    )


class ObjectStorage(Storage):
    """Credentials and the endpoint come from the usual `AWS_*` variables."""

    def __init__(self, url: str, scratch_dir: Path) -> None:
        super().__init__(scratch_dir)
        self._store = _store(url, timedelta(seconds=SILENCE_S), LONGEST_DOWNLOAD)
        # A server says nothing until a whole part has arrived, so its silence is no sign here.
        self._patient_store = _store(url, LONGEST_PART, LONGEST_PART)
        self._resting_until = 0.0

    @contextmanager
    def _calling(self) -> Iterator[None]:
        """Once a call has waited in vain, those behind it fail at once and free their threads."""
        if (started := time.monotonic()) < self._resting_until:
            raise StorageOutageError("it did not answer a moment ago")
        try:
            yield
        except FileNotFoundError:
            raise MissingFileError from None
        except BaseError as error:
            if time.monotonic() - started > SILENCE_S:
                self._resting_until = time.monotonic() + SILENCE_S / 2
            raise StorageOutageError(str(error).splitlines()[0]) from None

    def put_file(self, key: str, source: Path) -> None:
        size_bytes = source.stat().st_size
        with self._calling():
            if size_bytes <= SMALL_BYTES:
                obstore.put(self._store, key, source)
            else:
                asyncio.run(self._put_large(key, source, max(PART_BYTES, size_bytes // MAX_PARTS)))

    async def _put_large(self, key: str, source: Path, part_bytes: int) -> None:
        """It goes on for as long as the server also takes a tiny file."""
        sending = asyncio.ensure_future(
            obstore.put_async(
                self._patient_store, key, source, chunk_size=part_bytes, max_concurrency=4
            )
        )
        try:
            await asyncio.wait([sending], timeout=SILENCE_S / 2)
            while not sending.done():
                await obstore.put_async(self._store, probe := f"probes/{uuid4().hex}", b"probe")
                await obstore.delete_async(self._store, probe)
                self.on_activity()
                await asyncio.wait([sending], timeout=SILENCE_S / 4)
            await sending
        finally:
            sending.cancel()

    def unchecked_chunks(self, key: str) -> Iterator[bytes]:
        with self._calling():
            for chunk in obstore.get(self._store, key).stream(min_chunk_size=CHUNK_BYTES):
                yield bytes(chunk)

    def size_bytes(self, key: str) -> int:
        with self._calling():
            return obstore.head(self._store, key)["size"]

    def span(self, key: str, start: int, length: int) -> bytes:
        with self._calling():
            return bytes(obstore.get_range(self._store, key, start=start, length=length))

    @contextmanager
    def local_copy(self, key: str) -> Iterator[Path]:
        with scratch(self) as path:
            with path.open("wb") as file:
                file.writelines(self.chunks(key))
            yield path

    def files(self) -> Iterator[StoredFile]:
        with self._calling():
            for batch in obstore.list(self._store, chunk_size=1000):
                for found in batch:
                    yield StoredFile(found["path"], found["size"], found["last_modified"])

    def delete(self, key: str) -> None:
        with self._calling():
            obstore.delete(self._store, key)

    def delete_under(self, folder: str) -> None:
        with self._calling():
            for batch in obstore.list(self._store, folder):
                obstore.delete(self._store, [each["path"] for each in batch])
