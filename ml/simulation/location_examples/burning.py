"""The many ways in which one location of discharge may look and behave."""

from collections.abc import Callable

import cv2
import numpy as np

from ml.simulation.location_examples.chance import Chance
from ml.uv.picture import Image

_TURN = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_TURN), np.sin(_TURN)])


class Style:
    """How one camera draws discharge."""

    def __init__(self, chance: Chance) -> None:
        self.draw: Callable[[Image, Image, float, SimulatedLocation], None] = chance.pick(
            _disc, _disc, _disc, _blob, _blob, _glow, _glow, _photons, _cluster
        )
        self.whole_pixels = chance.of(0.5)
        self.line_type = chance.pick(cv2.LINE_8, cv2.LINE_8, cv2.LINE_AA)
        soft = self.draw is not _glow and chance.of(0.4)
        self.blur_px = chance.size(0.5, 2.5) if soft else 0.0
        self.blur_share = chance.between(0.15, 0.45) if soft and chance.of(0.4) else 0.0
        self.falloff = chance.pick(2, 2, 2, chance.between(2, 5))
        self.overdrive = chance.pick(1, 1, chance.between(1, 2.5))
        self.dot_px = chance.whole(1, 4)
        self.raggedness = chance.between(0.05, 0.35)
        self.dimming = chance.pick(0, 0, 0, 0, chance.between(0, 0.25))


class SimulatedLocation:
    def __init__(self, side: int, style: Style, chance: Chance, tiny: bool = False) -> None:
        self.style, self.chance = style, chance
        self.centre = np.array(chance.point(side - 16)) + 8 + chance.rng.random(2)
        sizes_px = (1.6, 3.5) if tiny else chance.pick((2, 12), (3, 30), (6, 70))
        self.radius_px = chance.size(*sizes_px)
        self.stretch = chance.pick(1, 1, chance.between(1, 2.2))
        self.angle = chance.between(0, np.pi)
        self.spins = chance.of(0.25)
        self.lobes = self._new_lobes()
        self.writhes = chance.of(0.7)
        self._duty = chance.pick(1, 1, 1, 1, 1, 1, 0.9, 0.7, 0.4, 0.12)
        self._flicker = chance.pick(0.015, 0.05, 0.1, 0.2, 0.35) * chance.between(0.6, 1.4)
        self._breath = chance.pick(0, 0, chance.between(0, 0.35)), chance.size(0.05, 1)
        self._rests = chance.of(0.2)
        self._jitter_px = chance.pick(0, 0, 0, 1, chance.size(0.5, 10))
        if chance.of(0.2):  # It never changes, so only its looks can give it away.
            self._duty, self._flicker, self._breath, self._jitter_px = 1, 0, (0, 0), 0
            self.spins = self.writhes = False

    def cover(self, side: int, index: int, shift: Image) -> Image | None:
        """How much of each pixel it covers in one frame, up to 255; None if it is out."""
        chance, style = self.chance, self.style
        if not chance.of(self._duty):
            return None
        swing = chance.rng.normal(0, self._flicker) + self._breath[0] * np.sin(
            self._breath[1] * index + 9 * self.angle
        )
        radius_px = self.radius_px * np.exp(max(swing, 0) if self._rests else swing)
        centre = self.centre + shift + chance.rng.normal(0, self._jitter_px, 2)
        if self.writhes:
            self.lobes = self._new_lobes()
        cover = np.zeros((side, side), np.uint8)
        style.draw(cover, centre, float(radius_px), self)
        if blur_px := min(style.blur_share * self.radius_px or style.blur_px, self.radius_px / 2.5):
            x, y, width, height = cv2.boundingRect(cover)
            rim = int(3 * blur_px) + 1
            near = cover[max(y - rim, 0) : y + height + rim, max(x - rim, 0) : x + width + rim]
            near[:] = cv2.GaussianBlur(near, (0, 0), blur_px, borderType=cv2.BORDER_REPLICATE)
        return cv2.convertScaleAbs(cover, alpha=1 - chance.between(0, style.dimming))

    def axes(self, radius_px: float) -> Image:
        """The map from the unit circle to its outline."""
        angle = self.chance.between(0, np.pi) if self.spins else self.angle
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        axes: Image = turn * radius_px * np.array([self.stretch, 1 / self.stretch]) ** 0.5
        return axes

    def _new_lobes(self) -> Image:
        lobes: Image = self.chance.rng.standard_normal((7, 3))
        return lobes


def _disc(cover: Image, centre: Image, radius_px: float, location: SimulatedLocation) -> None:
    axes, bits = location.axes(radius_px), 0 if location.style.whole_pixels else 4
    middle, size = (np.rint(v * 2**bits).astype(int).tolist() for v in (centre, np.hypot(*axes)))
    if location.stretch == 1:
        cv2.circle(cover, middle, size[0], 255, -1, location.style.line_type, bits)
        return
    angle_deg = float(np.degrees(np.arctan2(axes[1, 0], axes[0, 0])))
    cv2.ellipse(cover, middle, size, angle_deg, 0, 360, 255, -1, location.style.line_type, bits)


def _blob(cover: Image, centre: Image, radius_px: float, location: SimulatedLocation) -> None:
    orders = np.arange(2, 9)[:, None]
    ripples = np.cos(orders * _TURN + 3 * location.lobes[:, :1]) * location.lobes[:, 1:2] / orders
    radii = np.exp(location.style.raggedness * ripples.sum(axis=0))[:, None]
    outline = np.rint(16 * (centre + radii * _CIRCLE @ location.axes(radius_px).T)).astype(np.int32)
    cv2.fillPoly(cover, [outline], 255, location.style.line_type, 4)


def _cluster(cover: Image, centre: Image, radius_px: float, location: SimulatedLocation) -> None:
    """Overlapping discs, with perhaps a streamer."""
    for x, y, size in location.lobes[: 2 + location.style.dot_px]:
        place = centre + 0.5 * radius_px * np.array([x, y])
        _disc(cover, place, 0.6 * radius_px * np.exp(0.3 * size), location)
    if location.spins:
        path = centre + np.cumsum(location.lobes[:4, :2] * 0.7 * radius_px, axis=0)
        points = np.vstack([centre, path]).astype(np.int32)
        cv2.polylines(cover, [points], False, 255, int(radius_px / 5) + 1)


def _glow(cover: Image, centre: Image, radius_px: float, location: SimulatedLocation) -> None:
    (a, b), (c, d) = np.linalg.inv(location.axes(radius_px)).tolist()
    x, y = (np.arange(len(cover), dtype=np.float32) - at for at in centre.tolist())
    squared = (a * x + b * y[:, None]) ** 2 + (c * x + d * y[:, None]) ** 2
    style = location.style
    fade = cv2.pow(np.minimum(squared, 16), style.falloff / 2) * -float(np.log(2 * style.overdrive))
    cover[:] = cv2.convertScaleAbs(cv2.exp(fade), alpha=255 * style.overdrive)


def _photons(cover: Image, centre: Image, radius_px: float, location: SimulatedLocation) -> None:
    """A cloud of dots that merge in the middle."""
    dot_px = max(location.style.dot_px, int(radius_px / 9))
    count = 1 + int((radius_px / dot_px) ** 2 * location.stretch * 1.3)
    for dot in location.chance.rng.normal(centre, radius_px / 2, (count, 2)).astype(int).tolist():
        cv2.circle(cover, dot, dot_px, 255, -1)
