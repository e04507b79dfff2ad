"""Fitting circles to the round, bright patches of a picture."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ml.uv.picture import Image

_RAYS = 16
_DIRECTIONS = np.exp(2j * np.pi * np.arange(_RAYS) / _RAYS).astype(np.complex64)
_RADII_PX = 2.8 * 1.35 ** np.arange(12, dtype=np.float32)
_NUDGES = np.array([0, *_DIRECTIONS[::2]], np.complex64)
_RESIZES = np.array([1, 0.87, 1.15], np.float32)
_PROFILE = np.linspace(0, 2.4, 25, dtype=np.float32)
_PURE, _HEADROOM = 235, 25
_DEPTH = -np.log(np.maximum(_PURE - np.arange(256, dtype=np.float32), 0) + _HEADROOM)
"""On this scale an overlay adds the same amount to any scenery."""


@dataclass(frozen=True, eq=False)
class Rounds:
    """An item for each patch. Centres are complex numbers, x + iy."""

    centres: Image
    radii_px: Image
    """At half the patch's height."""
    inside: Image
    outside: Image
    step: Image
    """How far its edge drops on the sides where it drops least, in depth."""
    unevenness: Image
    """How much the drop, and the level inside the edge, differ from side to side."""

    @classmethod
    def fitted(cls, picture: Image, sized_in: Image, near: Image, scale: float) -> Self:
        """Find each patch in `picture`, and measure it in `sized_in`.

        Both have a pure score of 235, and show things at `scale` times standard definition.
        """
        each = np.arange(len(near))
        centres = near.astype(np.complex64)
        steps = _edge(picture, centres[:, None], scale * _RADII_PX[None], scale)[0]
        radii_px = scale * _RADII_PX[steps.argmax(axis=1)]
        for reach in (0.3, 0.15):
            moved = centres[:, None] + reach * radii_px[:, None] * _NUDGES
            centres = moved[each, _edge(picture, moved, radii_px[:, None], scale)[0].argmax(axis=1)]
            resized = radii_px[:, None] * _RESIZES
            steps, unevenness = _edge(picture, centres[:, None], resized, scale)
            best = steps.argmax(axis=1)
            radii_px = resized[each, best]
        for _ in range(2):  # A glow reaches far past the circle at which it is steepest.
            radii_px, inside, outside = _half_height(sized_in, centres, radii_px)
        return cls(centres, radii_px, inside, outside, steps[each, best], unevenness[each, best])


def _half_height(picture: Image, centres: Image, radii_px: Image) -> tuple[Image, Image, Image]:
    """Each patch's radius at half its height, and the levels inside and outside it."""
    profile = np.median(_around(picture, centres[:, None], radii_px[:, None] * _PROFILE), axis=2)
    inside, outside = profile[:, :6].max(axis=1), profile[:, -5:].mean(axis=1)
    height = (profile - outside[:, None]) / np.maximum(inside - outside, 1)[:, None]
    # Each step of the profile that is above half height adds its width to the radius.
    steps = np.clip(4 * height - 1.5, 0, 1)[:, 1:].sum(axis=1) + 0.5
    return radii_px * _PROFILE[1] * steps, inside, outside


def _edge(picture: Image, centres: Image, radii_px: Image, scale: float) -> tuple[Image, Image]:
    """The step and the unevenness of circles."""
    inner = _DEPTH[_around(picture, centres, 0.75 * radii_px - 0.5 * scale)]
    drops = np.sort(inner - _DEPTH[_around(picture, centres, 1.25 * radii_px + 0.8 * scale)])
    return drops[..., :6].mean(axis=-1), drops[..., 12] - drops[..., 3] + 2 * inner.std(axis=-1)


def _around(picture: Image, centres: Image, radii_px: Image) -> Image:
    """The levels on circles, with an added last axis for the rays."""
    points = (centres[..., None] + radii_px[..., None] * _DIRECTIONS).astype(np.complex64)
    places = points.view(np.float32).reshape(len(points), -1, 2)
    levels = cv2.remap(picture, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return levels.reshape(points.shape)
