"""What the camera draws on the screen besides discharge: text, the counting frame and lamps."""

from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from ml.uv.picture import Image
from ml.uv.shapes import (
    above,
    area_of,
    border_band,
    closed,
    grown,
    largest,
    opened,
    outlines,
    rules,
    square,
    stroke_px,
)
from ml.uv.windows import FrameWindow

_LAMP_CHROMA = 205


@dataclass(frozen=True, eq=False)
class Graphics:
    score: Image
    """Of thin marks that stay put on the screen, and zero elsewhere."""
    drawn: Image
    """Those of them that are surely the camera's: its rules, and whatever is at the border."""


def find_graphics(scores: list[Image], pure: int, sway_px: float) -> Graphics:
    score = _fixed_strokes(reduce(cv2.min, scores), pure)
    strokes, stroke = above(score, 0), stroke_px(score.shape)
    drawn = cv2.bitwise_or(
        cv2.bitwise_and(strokes, border_band(score.shape)), rules(strokes, stroke)
    )
    # Under a steady camera, sunlit steelwork stays put as well.
    return Graphics(cv2.bitwise_and(score, drawn) if sway_px < stroke else score, drawn)


def recording_lamps(window: FrameWindow) -> Image | None:
    """Where a red symbol shows at the border. As it blinks, the scenery under it seems to flash."""
    red = above(reduce(cv2.max, (shot.picture.v for shot in window.samples)), _LAMP_CHROMA)
    lamps = [box for _, box in largest(red, 4) if box.may_be_text(red.shape)]
    if not lamps:
        return None
    mask = np.zeros_like(red)
    for box in lamps:
        box.padded(2, mask).of(mask)[:] = 255
    return cv2.resize(
        mask, window.samples[0].picture.y.shape[::-1], interpolation=cv2.INTER_NEAREST
    )


def _fixed_strokes(always: Image, pure: int) -> Image:
    """Thin strokes near the pure score, in lines or rows, that every sample has in one place."""
    stroke = stroke_px(always.shape)
    broad = opened(always, square(stroke))
    strokes: Image = above(cv2.subtract(always, broad), 15) & above(always, pure - 90)
    strokes &= ~grown(above(broad, pure - 25), stroke // 2)  # The rim of a steady core is thin too.
    # A line carries on across white scenery, where it does not stand out.
    if area_of(lines := rules(strokes, stroke)):
        for shape in ((1, 12 * stroke + 1), (12 * stroke + 1, 1)):
            strokes |= closed(lines, np.ones(shape, np.uint8)) & above(always, pure - 25)
    rows = closed(strokes, np.ones((1, 2 * stroke + 1), np.uint8))
    for outline in outlines(rows):
        if max(cv2.boundingRect(outline)[2:]) <= 2 * stroke:
            cv2.drawContours(strokes, [outline], 0, 0, cv2.FILLED)
    graphics: Image = always & strokes
    return graphics
