"""Crews' photos, kept as upright JPEGs of a size that a report can carry.

A few bytes can unpack to a gigabyte, so the web process reads only a photo's header. It keeps the
file as it came, and a job puts the JPEG in its place.
"""

import hashlib
import io
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from uuid import uuid4

from PIL import Image, ImageOps
from PIL.ImageFile import ImageFile

from app.core.storage import Storage, put_bytes
from ml.errors import InputError

JOB = "shrink_photo"
MAX_BYTES = 30_000_000
MAX_JPEG_PIXELS = 70_000_000
MAX_OTHER_PIXELS = 25_000_000
"""A JPEG is shrunk as it is decoded. The others are decoded whole."""
LONGEST_SIDE_PX = 2000
WAIT_S = 3
RECEIVED = "received-photos"
_JPEGS = ("JPEG", "MPO")
_END_OF_JPEG = b"\xff\xd9"


@contextmanager
def _opened(file: io.BytesIO) -> Iterator[ImageFile]:
    try:
        with Image.open(file, formats=["JPEG", "PNG", "WEBP"]) as photo:
            most = MAX_JPEG_PIXELS if photo.format in _JPEGS else MAX_OTHER_PIXELS
            if photo.width * photo.height > most:
                raise Image.DecompressionBombError
            yield photo
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(
            f"A JPEG may have {MAX_JPEG_PIXELS // 10**6} megapixels, and a PNG or WebP "
            f"{MAX_OTHER_PIXELS // 10**6}. Send a smaller photo."
        ) from None
    except (OSError, ValueError, SyntaxError):
        raise InputError("This is not a whole JPEG, PNG or WebP picture. Take it again.") from None


def receive(storage: Storage, data: bytes) -> str:
    """Refuses what can be told without decoding, and gives the key of the file as it came."""
    with _opened(file := io.BytesIO(data)) as photo:
        is_jpeg = photo.format in _JPEGS
        if is_jpeg and data.find(_END_OF_JPEG, file.tell()) < 0:
            raise ValueError("cut short")
        photo.verify()
    suffix = "jpeg" if is_jpeg else str(photo.format).lower()
    key = f"{RECEIVED}/{uuid4().hex}/{hashlib.sha256(data).hexdigest()}.{suffix}"
    put_bytes(storage, key, data)
    return key


def is_shrunk(key: str) -> bool:
    return not key.startswith(f"{RECEIVED}/")


def once_shrunk(stored_key: Callable[[], str]) -> str:
    """If its job takes more than a moment, this is the key of the file as it came."""
    key, until = stored_key(), time.monotonic() + WAIT_S
    while not is_shrunk(key) and time.monotonic() < until:
        time.sleep(0.1)
        key = stored_key()
    return key


def media_type(key: str) -> str:
    return "image/jpeg" if is_shrunk(key) else f"image/{key.rpartition('.')[2]}"


def folder_of(received_key: str) -> str:
    return received_key.rpartition("/")[0]


def shrunk(data: bytes, longest_side_px: int) -> bytes:
    with _opened(io.BytesIO(data)) as photo:
        scale = min(1, longest_side_px / max(photo.size))
        photo.draft(None, (max(1, int(photo.width * scale)), max(1, int(photo.height * scale))))
        photo.thumbnail((longest_side_px, longest_side_px))
        upright = ImageOps.exif_transpose(photo).convert("RGB")
    upright.save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return jpeg.getvalue()


def store(storage: Storage, data: bytes) -> str:
    """The key comes from the content, so sending a photo twice stores it once."""
    jpeg = shrunk(data, LONGEST_SIDE_PX)
    key = f"photos/{hashlib.sha256(jpeg).hexdigest()}.jpg"
    put_bytes(storage, key, jpeg)
    return key
