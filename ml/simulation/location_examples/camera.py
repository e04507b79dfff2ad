"""What moves and flickers in a clip besides discharge."""

import cv2
import numpy as np

from ml.simulation.location_examples.chance import Chance
from ml.uv.picture import Image

MARGIN_PX = 24
"""Scenery is this much larger than the frame on each side."""
_SUNLESS = 55
_WHITE = (255, 255, 255)


class SwayingCamera:
    """Sways before two layers of scenery, through noise and changing exposure."""

    def __init__(self, near: Image, far: Image, chance: Chance) -> None:
        self._near, self._far, self._chance = near, far, chance
        self.side = side = len(near) - 2 * MARGIN_PX
        self._sway_px = chance.pick(0, chance.size(0.7, 14), chance.size(2, 14))
        self._waves = chance.rng.uniform(0.04, 0.16, 2), chance.rng.uniform(0, 7, 2)
        self._shake_px = self._sway_px * chance.pick(0, 0.05, 0.15)
        self._whole_pixels = chance.of(0.25)
        self._tracking_error_px = chance.pick(0.1, 0.2, 0.5) * (self._sway_px > 0 or chance.of(0.3))
        self._tracked = chance.pick(*[1.0] * 9, 0.0, chance.between(0.5, 1))
        self._exposure = chance.pick(0, 0, chance.size(0.01, 0.1))
        self._parallax = chance.between(-0.6, 1.6)
        self._depth = _depth(side, chance) if chance.of(0.35) else None
        self._drift = chance.rng.normal(0, chance.pick(0, 0, 0, 0.1), 2)
        glints = chance.pick(*[0] * 7, 1, 3, 6) if near.mean() > _SUNLESS else 0
        self._glints = [(*chance.point(side), chance.pick(0, 1, 1, 2)) for _ in range(glints)]
        self._dimmest, self._twinkles = chance.pick(150, 150, 255), chance.of(0.5)
        grain = chance.rng.standard_normal((side + 40, side + 40, chance.pick(1, 3)), np.float32)
        grain = np.broadcast_to(grain * chance.pick(0, 1, 2, 3, 5, 8), (*grain.shape[:2], 3))
        self._grain = np.rint(grain).astype(np.int8)

    def shift(self, index: int) -> Image:
        rates, phases = self._waves
        shift: Image = self._sway_px * np.sin(rates * index + phases)
        shift += self._chance.rng.normal(0, self._shake_px, 2)
        return np.rint(shift) if self._whole_pixels else shift

    def pose(self, shift: Image) -> Image:
        """As tracking would find it."""
        error = self._chance.rng.normal(0, self._tracking_error_px, 2)
        return np.column_stack([np.eye(2), (shift + error) * self._tracked])

    def view(self, index: int, shift: Image) -> Image:
        view: Image = self._seen(self._near, shift)
        if self._depth is not None:
            far = self._seen(self._far, shift * self._parallax + self._drift * (index - 50))
            gaps = self._seen(self._depth, shift)
            view = cv2.blendLinear(far, view, gaps, 1 - gaps)
        return cv2.convertScaleAbs(view, alpha=1 + self._exposure * np.sin(index / 15))

    def roughened(self, view: Image, shift: Image) -> Image:
        """With glints that twinkle, and noise."""
        chance = self._chance
        for x, y, radius_px in self._glints:
            place, shade = (int(x + shift[0]), int(y + shift[1])), chance.whole(self._dimmest, 255)
            size_px = chance.pick(0, 1, 2) if self._twinkles else radius_px
            cv2.circle(view, place, size_px, [shade] * 3, -1)
        x, y = chance.point(40)
        grain = self._grain[y : y + self.side, x : x + self.side]
        return cv2.add(view, grain, dtype=cv2.CV_8U)

    def _seen(self, layer: Image, shift: Image) -> Image:
        pose = np.column_stack([np.eye(2), shift - MARGIN_PX])
        return cv2.warpAffine(layer, pose, (self.side, self.side), borderMode=cv2.BORDER_REFLECT)


def _depth(side: int, chance: Chance) -> Image:
    """Where the far layer shows: everywhere, in patches, or between bars."""
    side += 2 * MARGIN_PX
    patches: Image = chance.rng.standard_normal((chance.whole(2, 5),) * 2, np.float32)
    patches = cv2.resize(patches, (side, side), interpolation=cv2.INTER_CUBIC)
    gaps = (patches > chance.pick(-9, 0, 0)).astype(np.float32)
    for _ in range(chance.pick(0, 0, 5)):
        cv2.line(gaps, chance.point(side), chance.point(side), 0, chance.whole(2, 25))
    return gaps


class CameraScreen:
    """What the camera draws: text, lines of the counting frame, and specks."""

    def __init__(self, side: int, chance: Chance) -> None:
        self._side, self._chance = side, chance
        self._specks, self._speck_px = chance.pick(0, 0, 0.3, 1, 3), chance.pick(1, 1, 2, 2, 3)
        self._words = [
            (chance.point(side), "".join(chance.pick(*"ACGINOTUV0468:.% ") for _ in range(4)))
            for _ in range(chance.pick(0, 0, 0, 1, 2))
        ]
        self._font, self._size = chance.pick(0, 1, 2, 3), chance.between(0.4, 1.1)
        self._thickness, self._pace = chance.pick(1, 2, 2, 3), chance.pick(0, 0.04, 1, 137)
        self._corner = np.array(chance.point(side)) if chance.of(0.3) else None
        self._span = chance.rng.choice((-400, 400), 2)
        self._slide = chance.pick(0, 0, 0, 0.3)

    def add_specks(self, cover: Image) -> None:
        for _ in range(self._chance.rng.poisson(self._specks)):
            (x, y), size = self._chance.point(self._side), self._chance.whole(1, self._speck_px)
            if self._speck_px == 3:
                cv2.circle(cover, (x, y), size - 1, 255, -1)
            else:
                cover[y : y + size, x : x + size] = 255

    def add_graphics(self, picture: Image, index: int) -> None:
        for (x, y), word in self._words:
            text, origin = f"{word}{int(index * self._pace) + x:03}", (x - 60, y)
            cv2.putText(picture, text, origin, self._font, self._size, _WHITE, self._thickness)
        if self._corner is not None:
            corner = self._corner + int(self._slide * index)
            opposite = (corner + self._span).tolist()
            cv2.rectangle(picture, corner.tolist(), opposite, _WHITE, self._thickness)
