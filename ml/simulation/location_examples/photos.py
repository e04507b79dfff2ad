"""Photographs from which scenery is cut."""

from pathlib import Path

import cv2

from ml.errors import InputError
from ml.uv.picture import Image

_LEAST_BYTES = 150_000
_SHORT_SIDE_PX = 1000


def read_photos(folder: Path) -> list[Image]:
    """Every JPEG under a folder, but for links and thumbnails."""
    photos = []
    for path in sorted(folder.rglob("*.jpg")):
        wanted = not path.is_symlink() and path.stat().st_size > _LEAST_BYTES
        if wanted and (photo := cv2.imread(str(path), cv2.IMREAD_REDUCED_COLOR_2)) is not None:
            scale = _SHORT_SIDE_PX / min(photo.shape[:2])
            photos.append(cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    if not photos:
        raise InputError("The folder holds no .jpg file of over 150 kB. Choose one of photographs.")
    return photos
