"""The colour in which the camera draws discharge, and finding it without being told."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Self

import cv2
import numpy as np

from ml.reading.options import Overlay
from ml.uv.motion import rescaled, to_reference
from ml.uv.picture import NEUTRAL, Image, Picture
from ml.uv.shapes import (
    Box,
    above,
    filled,
    grown,
    is_oval,
    largest,
    noise_margin,
    ring,
)
from ml.uv.windows import Window

PURE_CHROMA = 115
"""How far from grey a saturated colour lies, in levels of U and V."""
_PALEST_CHROMA = 75
_MAX_COLOURS = 4
_MIN_CONTRAST = 22
_STEADY_CHROMA = 36
_HUES_DEG = {
    Overlay.MAGENTA: 52,
    Overlay.RED: 109,
    Overlay.ORANGE: 142,
    Overlay.YELLOW: 171,
    Overlay.GREEN: 232,
    Overlay.CYAN: 289,
    Overlay.BLUE: 351,
}


@dataclass(frozen=True)
class Ink:
    """White, or a hue as its angle in the U-V plane. `opacity` is the last one seen."""

    hue_deg: float | None = None
    opacity: float = 1.0
    rainbow: bool = False
    """The camera shows intensity by hue, so every strong colour is ink."""

    @classmethod
    def named(cls, overlay: Overlay) -> Self:
        return cls(_HUES_DEG.get(overlay))

    @property
    def is_white(self) -> bool:
        return self.hue_deg is None

    @property
    def overlay(self) -> Overlay:
        if (hue_deg := self.hue_deg) is None:
            return Overlay.WHITE
        return max(_HUES_DEG, key=lambda name: math.cos(math.radians(_HUES_DEG[name] - hue_deg)))

    def score(self, picture: Picture) -> Image:
        """How much each pixel looks like this ink: its luma, or its chroma along the hue."""
        if self.hue_deg is None:
            return picture.y
        if self.rainbow:
            across, up = (plane.astype(np.float32) - NEUTRAL for plane in (picture.u, picture.v))
            # Level at the palette's palest colour, so that all its hues score alike.
            strength = np.minimum(cv2.magnitude(across, up), _PALEST_CHROMA)
            chroma = cv2.convertScaleAbs(strength, alpha=PURE_CHROMA / _PALEST_CHROMA, beta=NEUTRAL)
        else:
            u, v = math.cos(math.radians(self.hue_deg)), math.sin(math.radians(self.hue_deg))
            chroma = cv2.addWeighted(picture.u, u, picture.v, v, NEUTRAL * (1 - u - v))
        return cv2.resize(chroma, picture.y.shape[::-1])

    def pure_score(self, white: int) -> int:
        return white if self.is_white else min(NEUTRAL + PURE_CHROMA * white // 235, 255)


def find_colours(window: Window, region: Image | None) -> dict[Overlay, Ink]:
    """The likeliest coloured overlays: patches that flicker or are oval, and stand out in colour.

    Roofs, grass and sky are coloured too, but they stay with the scenery.
    """
    shape = window.samples[0].picture.u.shape
    poses = [rescaled(shot.pose, shot.picture.y.shape, shape) for shot in window.samples]
    planes = [
        [to_reference(plane, pose, NEUTRAL) for plane in (shot.picture.u, shot.picture.v)]
        for shot, pose in zip(window.samples, poses, strict=True)
    ]
    seen = reduce(cv2.min, (to_reference(np.full(shape, 255, np.uint8), p, 0) for p in poses))
    if region is not None:
        seen = seen & cv2.resize(region, shape[::-1], interpolation=cv2.INTER_NEAREST)
    flicker, steady, unusual = (mask & seen for mask in _vivid_patches(planes))
    patches = [*largest(flicker, 8), *_ovals(steady), *_ovals(unusual)]
    inks: dict[Overlay, Ink] = {}
    for outline, box in sorted(patches, key=lambda patch: patch[1].near_border(shape)):
        symbol_sized = box.may_be_text(shape)
        box = box.padded(6, flicker)
        chroma = np.array([[box.of(plane) for plane in pair] for pair in planes], float) - NEUTRAL
        if symbol_sized and _is_lamp(chroma):
            continue
        if ink := _ink_of(chroma, filled(outline, box)):
            inks.setdefault(ink.overlay, ink)
        if len(inks) == _MAX_COLOURS:
            break
    return inks


def _vivid_patches(planes: list[list[Image]]) -> tuple[Image, Image, Image]:
    """Where a strong colour comes and goes, where one stays, and where a weak one stands out.

    Translucent ink over scenery of the opposite hue, such as orange on blue sky, is nearly grey.
    """
    flicker, steady, unusual = (np.zeros_like(planes[0][0]) for _ in range(3))
    for series in zip(*planes, strict=True):
        least = max(_MIN_CONTRAST, 3 * noise_margin(series))
        for signed in (series, [~plane for plane in series]):
            peak = reduce(cv2.max, signed)
            ceiling = reduce(cv2.min, (grown(plane, 1) for plane in signed))
            flicker |= above(cv2.subtract(peak, ceiling), least) & above(peak, NEUTRAL + 12)
            floor = reduce(cv2.min, signed)
            steady |= above(floor, NEUTRAL + _STEADY_CHROMA)
            usual = float(np.median(floor[::8, ::8]))
            unusual |= above(cv2.medianBlur(floor, 3), max(usual + _MIN_CONTRAST, NEUTRAL + 6))
    return flicker, steady, unusual


def _ovals(mask: Image) -> Iterator[tuple[Image, Box]]:
    for outline, box in largest(mask, 12):
        if is_oval(filled(outline, box)):
            yield outline, box


def _ink_of(chroma: Image, patch: Image) -> Ink | None:
    """From a patch's chroma, by sample, plane, row and column, against that of its surroundings."""
    if not (around := ring(patch, 2, 3) > 0).any():
        return None
    behind = np.median(chroma[:, :, around], axis=(0, 2))
    colours = chroma[:, :, patch > 0].transpose(0, 2, 1).reshape(-1, 2)
    # White on blue sky changes the chroma as well, but towards grey.
    strength = np.minimum(np.hypot(*(colours - behind).T), 2 * np.hypot(*colours.T))
    if strength.max() < _MIN_CONTRAST + 4:
        return None
    if _is_rainbow(colours, strength, behind):
        return Ink(_HUES_DEG[Overlay.RED], rainbow=True)
    change = colours[strength > 0.8 * strength.max()].mean(axis=0) - behind
    # Translucent ink moves a pixel part of the way to the pure colour: go the rest of the way.
    along, length = behind @ change, max(change @ change, 1)
    room = max(PURE_CHROMA**2 - behind @ behind, 0)
    reach = (math.sqrt(along**2 + length * room) - along) / length
    u, v = behind + reach * change
    return Ink(math.degrees(math.atan2(v, u)), 1 / max(reach, 1))


def _is_rainbow(colours: Image, strength: Image, behind: Image) -> bool:
    """Scenery under translucent ink turns its hue a little, but never to the opposite side."""
    vivid = colours[(strength > 0.45 * strength.max()) & (np.hypot(*colours.T) > _STEADY_CHROMA)]
    strongest = colours[strength.argmax()]
    opposed = (vivid @ strongest < 0) & ((vivid - behind) @ (strongest - behind) < 0)
    return len(vivid) > 8 and bool(opposed.mean() > 0.12)


def _is_lamp(chroma: Image) -> bool:
    """Whether a colour is the same size whenever it shows, as the recording dot is."""
    strength = np.hypot(chroma[:, 0], chroma[:, 1])
    areas = (strength > 0.6 * strength.max()).sum(axis=(1, 2))
    return bool(areas[areas > 0.1 * areas.max()].min(initial=areas.max()) > 0.8 * areas.max())
