"""A decoded frame as upright 8-bit planes. Whole frames are never converted to RGB to measure."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, VideoReformatter
from numpy.typing import NDArray

Image = NDArray[Any]
"""OpenCV's functions are typed as returning arrays of any numbers, whatever they are given."""

NEUTRAL = 128
MAX_WORKING_SIDE_PX = 2048
_PLANAR_420 = ("yuv420p", "yuvj420p")
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


@dataclass(frozen=True, eq=False)
class Picture:
    """Luma, and the two chroma planes at half its size."""

    y: Image
    u: Image
    v: Image
    full_range: bool

    @property
    def white(self) -> int:
        return 255 if self.full_range else 235

    def to_bgr(self, size: tuple[int, int]) -> Image:
        planes = [resized(plane, size) for plane in (self.y, self.v, self.u)]
        if not self.full_range:
            planes[0] = cv2.addWeighted(planes[0], 255 / 219, planes[0], 0, -16 * 255 / 219)
            planes[1:] = [cv2.addWeighted(p, 255 / 224, p, 0, -31 * 128 / 224) for p in planes[1:]]
        return cv2.cvtColor(cv2.merge(planes), cv2.COLOR_YCrCb2BGR)


def black_for(white: int) -> int:
    """The luma of black, in the range that has this white."""
    return 0 if white == 255 else 16


def resized(image: Image, size: tuple[int, int]) -> Image:
    """Scaled to (width, height), halving first so that fine detail does not alias."""
    while image.shape[1] > 2 * size[0] and image.shape[0] > 2 * size[1]:
        half = (max(image.shape[1] // 2, 2 * size[0]), max(image.shape[0] // 2, 2 * size[1]))
        image = cv2.resize(image, half)
    return cv2.resize(image, size)


class PictureMaker:
    """Turns every frame of a video into a picture of the same size and range as the first."""

    def __init__(self, first: VideoFrame) -> None:
        self._turn = _TURNS.get(round(first.rotation / 90) * 90 % 360)
        self.sideways = self._turn in (cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_90_COUNTERCLOCKWISE)
        size = (first.width, first.height)
        self.width_px, self.height_px = size[::-1] if self.sideways else size
        shrink = 2 if max(size) > MAX_WORKING_SIDE_PX and min(size) > 256 else 1
        self._size = (first.width // shrink, first.height // shrink)
        self._full_range = _is_full_range(first)
        self._reformatter = VideoReformatter()

    def __call__(self, frame: VideoFrame) -> Picture:
        interlaced = frame.interlaced_frame
        if frame.format.name not in _PLANAR_420 or _is_full_range(frame) != self._full_range:
            frame = self._reformatter.reformat(
                frame,
                # Subsampling the rows of an interlaced frame would mix its fields' colours.
                format="yuv422p" if interlaced else "yuv420p",
                src_color_range=_range(_is_full_range(frame)),
                dst_color_range=_range(self._full_range),
            )
        width, height = self._size
        half = ((width + 1) // 2, (height + 1) // 2)
        planes = []
        for plane, size in zip(frame.planes, (self._size, half, half), strict=True):
            rows = np.frombuffer(memoryview(plane), np.uint8, plane.height * plane.line_size)
            image: Image = rows.reshape(plane.height, plane.line_size)[:, : plane.width]
            if interlaced:
                # The two fields are two moments, and their mean would flatten the flicker.
                image = image[::2]
            if image.shape[::-1] != size:
                image = cv2.resize(image, size)
            planes.append(image if self._turn is None else cv2.rotate(image, self._turn))
        return Picture(planes[0], planes[1], planes[2], self._full_range)


def _is_full_range(frame: VideoFrame) -> bool:
    name = frame.format.name
    return frame.color_range == ColorRange.JPEG or not name.startswith("yuv") or "j" in name


def _range(full: bool) -> ColorRange:
    return ColorRange.JPEG if full else ColorRange.MPEG
