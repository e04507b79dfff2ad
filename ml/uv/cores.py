"""Steady corona: discharge that never goes out, and so passes for background."""

from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from ml.uv.picture import NEUTRAL, Image
from ml.uv.shapes import (
    Box,
    above,
    area_of,
    closed,
    detail_scale,
    disc,
    filled,
    grown,
    is_oval,
    joined_to,
    largest,
    opened,
    outlines,
    ring,
    share,
    square,
    thickness_px,
)

_CANDIDATES = 10
_MAX_GLINT_PX = 110
"""An oval with no flicker at all must be larger than this, at standard definition."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """A window's aligned sample scores, and what discharge looks like in them."""

    scores: list[Image]
    firm_level: Image
    pure: int
    opacity: float
    is_white: bool


def clear_cores(floor: Image, ceiling: Image, evidence: Evidence) -> Image:
    """Lower both maps in place to their surroundings wherever a core burns, and mark the cores."""
    flicker = above(reduce(cv2.max, evidence.scores), evidence.firm_level)
    plain = _is_plain(floor, evidence)
    if not evidence.is_white:
        hot_level = NEUTRAL + 0.6 * evidence.opacity * (evidence.pure - NEUTRAL)
    else:
        hot_level = 0.7 * evidence.opacity * evidence.pure if plain else evidence.pure - 14
    hot = opened(above(floor, hot_level), disc(1))
    cores = np.zeros_like(floor)
    for outline, box in (*largest(_holes(flicker), _CANDIDATES), *_likeliest(hot, flicker)):
        box = box.padded(min(max(2 * max(box[2:]), 24), 120), floor)
        seed = filled(outline, box)
        if share(box.of(cores), seed) < 0.5 and (
            core := _core(seed, box, floor, flicker, evidence, plain)
        ):
            mask, behind = core
            for scores in (box.of(floor), box.of(ceiling)):
                np.minimum(scores, behind, out=scores, where=mask > 0)
            box.of(cores)[mask > 0] = 255
    return cores


def _is_plain(floor: Image, evidence: Evidence) -> bool:
    """Whether the scenery is too dark, or too grey, for any of it to look like the ink."""
    scores = floor[::5, ::5]
    dull = 0.45 * evidence.pure if evidence.is_white else NEUTRAL + 8
    between = np.mean((scores > dull) & (scores < evidence.pure - 14))
    return bool(between < 0.04 and np.mean(scores <= dull) > 0.45)


def _holes(flicker: Image) -> Image:
    whole = closed(flicker, square(3))
    solid = cv2.drawContours(np.zeros_like(whole), outlines(whole), -1, 255, cv2.FILLED)
    return opened(solid & ~whole, square(2))


def _likeliest(hot: Image, flicker: Image) -> list[tuple[Image, Box]]:
    """The largest hot patches, and the largest of those with flicker close by."""
    patches = list(largest(hot, 300))
    nearby = [p for p in patches[_CANDIDATES:] if p[1].padded(4, hot).of(flicker).any()]
    return patches[:_CANDIDATES] + nearby[:_CANDIDATES]


def _core(
    seed: Image, box: Box, whole_floor: Image, flicker: Image, evidence: Evidence, plain: bool
) -> tuple[Image, Image] | None:
    """The pixels that a core at the seed lights, and the score behind them; None for scenery."""
    floor, flicker = box.of(whole_floor), box.of(flicker)
    radius_px = round(np.sqrt(area_of(seed) / np.pi))
    if not (around := ring(seed, min(max(radius_px, 4), 60), 14) > 0).any():
        return None
    behind = float(np.median(floor[around]))
    lift = evidence.opacity * (evidence.pure - behind)
    rise = float(np.median(floor[seed > 0])) - behind
    if rise < max(0.3 * lift, 12):
        return None

    bright = above(floor, behind + max(rise, 0.7 * lift) / 2)
    body = joined_to(opened(bright, disc(1)), seed)
    oval = is_oval(body)
    if not (oval or plain):
        body = seed
    area_px = area_of(body)
    rim = ring(body if oval else seed, 2, 3)
    enclosed = share(flicker, rim) > 0.6
    level = box.of(evidence.firm_level)
    lit_rims = [share(above(box.of(score), level), rim) > 0.1 for score in evidence.scores]
    central = not box.near_border(whole_floor.shape) or area_px > floor.size / 12 > 2000
    if plain:
        steady = area_px < 5 * thickness_px(body) ** 2 and (central or enclosed)
    else:
        large = area_px > _MAX_GLINT_PX * detail_scale(whole_floor.shape) ** 2
        breathes = _breathes(body, box, evidence, behind + rise / 2)
        steady = (oval or is_oval(seed)) and (enclosed or (central and (large or breathes)))
    if not (steady or (enclosed and np.mean(lit_rims) >= 0.7)):
        return None

    # A soft spot's skirt is always lit as well.
    soft = oval and np.median(floor[rim > 0]) > behind + 0.15 * lift if rim.any() else False
    mask = grown(body, max(round(0.7 * np.sqrt(area_px / np.pi)), 3) if soft else 3)
    # Under translucent ink the scenery shows through, dark parts and all.
    unmixed = np.clip(np.minimum(behind, floor - 0.8 * lift), 0, 255).astype(np.uint8)
    beside = floor if not (oval or plain) else np.minimum(floor, round(behind))
    return mask, np.where(
        grown(body, 1) > 0,
        np.maximum(unmixed, np.minimum(floor, round(behind)) * (evidence.opacity > 0.85)),
        beside,
    )


def _breathes(body: Image, box: Box, evidence: Evidence, edge_level: float) -> bool:
    """Whether its area varies between samples by more than compression makes a glint's."""
    near = grown(body, 3)
    areas = [area_of(above(box.of(score), edge_level) & near) for score in evidence.scores]
    return bool(np.std(areas) > max(0.04 * np.mean(areas), 2))
