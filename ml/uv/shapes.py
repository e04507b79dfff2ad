"""Small operations on masks, in which a set pixel is 255."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from ml.uv.picture import Image

_REFERENCE_SIDE_PX = 576
_BORDER_BAND = 0.16
MAX_LETTER_HEIGHT = 1 / 12


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def of(self, image: Image) -> Image:
        return image[self.y : self.y + self.height, self.x : self.x + self.width]

    def padded(self, margin_px: int, within: Image) -> "Box":
        x, y = max(self.x - margin_px, 0), max(self.y - margin_px, 0)
        right = min(self.x + self.width + margin_px, within.shape[1])
        bottom = min(self.y + self.height + margin_px, within.shape[0])
        return Box(x, y, right - x, bottom - y)

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    def reaches(self, x: float, y: float, within_px: float) -> bool:
        return (
            self.x - within_px < x < self.x + self.width + within_px
            and self.y - within_px < y < self.y + self.height + within_px
        )

    def near_border(self, within: tuple[int, ...]) -> bool:
        """Whether it is in the band where cameras write their text and symbols."""
        x, y = self.centre
        return max(abs(x / within[1] - 0.5), abs(y / within[0] - 0.5)) > 0.5 - _BORDER_BAND

    def may_be_text(self, within: tuple[int, ...]) -> bool:
        return self.near_border(within) and self.height < within[0] * MAX_LETTER_HEIGHT


def border_band(shape: tuple[int, ...]) -> Image:
    band = np.full(shape, 255, np.uint8)
    rows, columns = (round(side * _BORDER_BAND) for side in shape)
    band[rows:-rows, columns:-columns] = 0
    return band


@cache
def detail_scale(shape: tuple[int, ...]) -> float:
    """How much larger than in a standard-definition picture the camera draws things."""
    return max(1.0, min(shape[:2]) / _REFERENCE_SIDE_PX)


@cache
def stroke_px(shape: tuple[int, ...]) -> int:
    """A width that the camera's letters and lines stay under."""
    return round(6 * detail_scale(shape)) | 1


@cache
def square(side_px: int) -> Image:
    return np.ones((side_px, side_px), np.uint8)


def above(image: Image, level: Image | float) -> Image:
    if isinstance(level, np.ndarray):
        return cv2.compare(image, level, cv2.CMP_GT)
    return cv2.threshold(image, level, 255, cv2.THRESH_BINARY)[1]


def area_of(mask: Image) -> int:
    return cv2.countNonZero(mask)


def grown(image: Image, by_px: int) -> Image:
    return cv2.dilate(image, square(2 * by_px + 1))


def opened(image: Image, kernel: Image) -> Image:
    return cv2.morphologyEx(image, cv2.MORPH_OPEN, kernel)


def closed(mask: Image, kernel: Image) -> Image:
    return cv2.morphologyEx(mask, cv2.MORPH_CLOSE, kernel)


def outlines(mask: Image) -> list[Image]:
    """The outer edge of every piece, those inside another's hole included."""
    found, links = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    return [outline for n, outline in enumerate(found) if links[0, n, 3] < 0]


def filled(outline: Image, box: Box) -> Image:
    """The inside of an outline, as a mask of the box."""
    mask = np.zeros((box.height, box.width), np.uint8)
    return cv2.drawContours(mask, [outline], 0, 255, cv2.FILLED, offset=(-box.x, -box.y))


def largest(mask: Image, count: int) -> Iterator[tuple[Image, Box]]:
    """The outlines and boxes of a mask's largest pieces, largest first."""
    for outline in sorted(outlines(mask), key=cv2.contourArea, reverse=True)[:count]:
        yield outline, Box(*cv2.boundingRect(outline))


def joined_to(mask: Image, seeds: Image) -> Image:
    """The pieces of a mask that hold a seed."""
    # Filling from the seeds is quicker than labelling every piece.
    marked = mask.copy()
    for edge in cv2.findContours(
        cv2.bitwise_and(mask, seeds), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
    )[0]:
        x, y = edge[0, 0].tolist()
        if marked[y, x] == 255:
            cv2.floodFill(marked, None, (x, y), 1, flags=8)
    return cv2.inRange(marked, 1, 1)


def ring(mask: Image, gap_px: int, width_px: int) -> Image:
    return cv2.subtract(grown(mask, gap_px + width_px), grown(mask, gap_px) if gap_px else mask)


def share(mask: Image, of: Image) -> float:
    return area_of(mask & of) / max(area_of(of), 1)


def thickness_px(mask: Image) -> float:
    """The diameter of the largest circle that fits inside."""
    framed = cv2.copyMakeBorder(mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    return 2 * cv2.minMaxLoc(cv2.distanceTransform(framed, cv2.DIST_L2, 3))[1] - 0.5


def rules(mask: Image, stroke: int) -> Image:
    """The long, thin, level or upright lines of a mask, such as a counting frame's."""
    level, upright = (
        opened(mask, np.ones(s, np.uint8)) for s in ((1, 6 * stroke + 1), (6 * stroke + 1, 1))
    )
    lines = cv2.bitwise_or(level, upright)
    return cv2.subtract(lines, opened(mask, square(stroke))) if area_of(lines) else lines


def noise_margin(aligned: Sequence[Image]) -> int:
    """About three standard deviations of the noise in aligned views of one scene.

    Noise is what differs both between views and between near pixels; a broad glow does not.
    """
    if len(aligned) < 2:
        return 0
    grain = np.array([view[::13, 3::13] - view[::13, :-3:13].astype(np.int16) for view in aligned])
    return round(2.9 * float(np.quantile(np.abs(np.diff(grain, axis=0)), 0.4)))


def is_oval(mask: Image) -> bool:
    """Whether it fills the ellipse that has its moments, which no rectangle or streak does."""
    moments = cv2.moments(mask, binaryImage=True)
    if (area_px := moments["m00"]) < 2:
        return False
    points = cv2.findNonZero(mask).reshape(-1, 2)
    across, along = cv2.minAreaRect(points)[1]
    if area_px > max(0.88 * (across + 1) * (along + 1), 40):
        return False
    cross = moments["mu11"]
    spread = np.array([[moments["mu20"], cross], [cross, moments["mu02"]]]) / area_px
    spread += np.eye(2) / 12
    narrow, wide = np.linalg.eigvalsh(spread)
    offsets = points - points.mean(axis=0)
    inside = np.count_nonzero((offsets @ np.linalg.inv(spread) * offsets).sum(axis=1) <= 4.2)
    if area_px < 40:  # Too few pixels to show more than that it is compact.
        return bool(wide < 5 * narrow and area_px > 0.88 * 4 * np.pi * np.sqrt(narrow * wide))
    return bool(
        wide < 10 * narrow
        and inside > 0.94 * area_px
        and area_px > 0.96 * 4 * np.pi * np.sqrt(narrow * wide)
    )
