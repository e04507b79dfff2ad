"""Crews' photos, kept as upright JPEGs of a size that a report can carry."""

import hashlib
import io

from PIL import Image, ImageOps

from app.core.storage import Storage, put_bytes
from ml.errors import InputError

MAX_BYTES = 30_000_000
MAX_PIXELS = 70_000_000
LONGEST_SIDE_PX = 2000


def shrunk(data: bytes, longest_side_px: int) -> bytes:
    try:
        with Image.open(io.BytesIO(data), formats=["JPEG", "PNG", "WEBP"]) as photo:
            if photo.width * photo.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            photo.thumbnail((longest_side_px, longest_side_px))
            upright = ImageOps.exif_transpose(photo).convert("RGB")
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError("The photo is over 70 megapixels. Send a smaller one.") from None
    except (OSError, ValueError, SyntaxError):
        raise InputError("This is not a whole JPEG, PNG or WebP picture. Take it again.") from None
    upright.save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return jpeg.getvalue()


def store(storage: Storage, data: bytes) -> str:
    """The key comes from the content, so sending a photo twice stores it once."""
    jpeg = shrunk(data, LONGEST_SIDE_PX)
    key = f"photos/{hashlib.sha256(jpeg).hexdigest()}.jpg"
    put_bytes(storage, key, jpeg)
    return key
