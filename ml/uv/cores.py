"""Steady corona: discharge that never goes out, and so passes for background."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from ml.uv.bumps import Bump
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
_GLINT_PX = (100, 350)
"""The largest glint, in scenery with little white and with much, at standard definition."""
_MAX_STEADY_DOTS = 2
_NEAR_PURE = 14
_OPAQUE = 0.85


@dataclass(frozen=True, eq=False)
class Evidence:
    """A window's aligned sample scores, and what discharge looks like in them."""

    scores: list[Image]
    edge_level: Image
    firm_level: Image
    pure: int
    opacity: float
    is_white: bool
    restless: Image
    """Where the picture keeps changing from frame to frame, however slightly."""


@dataclass(frozen=True, eq=False)
class _Patch:
    """A patch of the background that is brighter than its surroundings, in a box of its own."""

    box: Box
    seed: Image
    body: Image
    """Out to where it has fallen half way to its surroundings."""
    skirt: Image
    """Out to where it has faded."""
    behind: int
    rise: float

    @property
    def edge_level(self) -> float:
        return self.behind + self.rise / 2


def clear_cores(floor: Image, ceiling: Image, evidence: Evidence, glows: Sequence[Bump]) -> Image:
    """Lower both maps in place to their surroundings wherever a core burns, and mark the cores."""
    peak = reduce(cv2.max, evidence.scores)
    firm_flicker = above(peak, evidence.firm_level)
    flicker = above(peak, evidence.edge_level) & grown(firm_flicker, 4)
    plain = evidence.is_white and _is_plain(floor, evidence.pure)
    if not evidence.is_white:
        hot_level = NEUTRAL + 0.55 * evidence.opacity * (evidence.pure - NEUTRAL)
    else:
        hot_level = 0.6 * evidence.opacity * evidence.pure if plain else evidence.pure - _NEAR_PURE
    hot = above(floor, hot_level) if plain else opened(above(floor, hot_level), square(2))
    # A translucent or ragged core has no telling score, but is an island of calm in the flicker.
    islands = (opened(~closed(mask, square(3)), square(2)) for mask in (firm_flicker, flicker))
    masks = hot, *islands, _bays(flicker)
    cores = np.zeros_like(floor)
    for glow in glows:
        cv2.fillPoly(cores, [glow.ellipse.outline(1.5)], 255)
    doubtful: list[_Patch] = []
    for outline, box in (patch for mask in masks for patch in _likeliest(mask, flicker)):
        if share(box.of(cores), filled(outline, box)) > 0.8:
            continue
        if (patch := _patch(outline, box, floor, evidence, plain)) is None:
            continue
        if not _burns(patch, flicker, evidence):
            if not _looks_drawn(patch, floor, evidence, plain):
                continue
            if not plain and _may_be_glint(patch, floor, evidence):
                doubtful.append(patch)
                continue
        _clear(patch, (floor, ceiling), cores, evidence.opacity <= _OPAQUE and not plain)
    # Glints come in numbers, and a lens softens them. A few crisp dots are taken for corona.
    if len(doubtful) <= _MAX_STEADY_DOTS:
        for patch in doubtful:
            if area_of(patch.seed) > 7 and _is_crisp(patch, floor) and evidence.opacity > _OPAQUE:
                _clear(patch, (floor, ceiling), cores, translucent=False)
    return cores


def _bays(flicker: Image) -> Image:
    """The calm inside rings of flicker that are broken, as they are where the scenery is bright."""
    hulls = np.zeros_like(flicker)
    for outline, box in largest(grown(flicker, 5), 5):
        if min(box[2:]) > 20 and box.width * box.height < flicker.size / 4:
            cv2.fillConvexPoly(hulls, cv2.convexHull(outline), 255)
    return opened(cv2.erode(hulls, square(13)) & ~flicker, square(5)) if area_of(hulls) else hulls


def _clear(patch: _Patch, maps: tuple[Image, Image], cores: Image, translucent: bool) -> None:
    behind = np.full_like(patch.body, patch.behind)
    if translucent:  # The scenery shows through, dark parts and all.
        unmixed = cv2.subtract(patch.box.of(maps[0]), np.full_like(behind, round(patch.rise)))
        np.minimum(behind, unmixed, out=behind, where=cv2.erode(patch.body, disc(1)) > 0)
    for scores in map(patch.box.of, maps):
        np.minimum(scores, behind, out=scores, where=patch.skirt > 0)
    patch.box.of(cores)[patch.skirt > 0] = 255


def _is_plain(floor: Image, pure: int) -> bool:
    """Whether the scenery is too dark for any of it to look like white ink."""
    scores = floor[::5, ::5]
    bright = above(scores, 0.45 * pure)
    # A soft spot has middling scores too, but all in one piece with its pure centre.
    scenery = bright & ~joined_to(bright, above(scores, pure - _NEAR_PURE))
    ragged = sum(cv2.arcLength(edge, True) for edge in outlines(bright)) > 4 * sum(scores.shape)
    dark = np.quantile(scores, 0.3) < 0.23 * pure
    return bool(dark and not ragged and area_of(scenery) < 0.03 * scores.size)


def _likeliest(hot: Image, flicker: Image) -> list[tuple[Image, Box]]:
    """The largest hot patches, and the largest of those with flicker close by."""
    patches = [patch for patch in largest(hot, 300) if not patch[1].may_be_text(hot.shape)]
    nearby = [p for p in patches[_CANDIDATES:] if p[1].padded(4, hot).of(flicker).any()]
    return patches[:_CANDIDATES] + nearby[:_CANDIDATES]


def _patch(
    outline: Image, box: Box, whole_floor: Image, evidence: Evidence, plain: bool
) -> _Patch | None:
    """From how the score falls away around an outline; None unless it is lifted as ink would be."""
    reach_px = min(max(2 * min(box[2:]), 26), 120)
    if box.width * box.height > 0.9 * whole_floor.size:
        return None
    box = box.padded(reach_px, whole_floor)
    floor, seed = box.of(whole_floor), filled(outline, box)
    distance = cv2.distanceTransform(~seed, cv2.DIST_L2, 3)
    steps = np.minimum(distance + 0.5, reach_px).astype(np.intp).ravel()
    counts = np.bincount(steps)
    if counts.size < 6 or not counts.all():
        return None
    profile = np.bincount(steps, floor.ravel()) / counts
    behind = round(float(np.median(floor[distance > counts.size / 2])))
    # Just outside a sharp edge is the scenery itself, which is a better guide than that far off.
    sharp = (
        not plain
        and counts.size > 12
        and profile[0] - profile[3] > 3 * abs(profile[3] - profile[9]) + 10
    )
    if sharp:
        behind = round(float(np.median(floor[(distance > 3) & (distance < 12)])))
    if plain and min(box[2:]) > 240:  # Its glow may fill the whole box.
        behind = min(behind, round(np.quantile(whole_floor[::5, ::5], 0.1)))
    rise = float(np.quantile(floor[seed > 0], 0.8)) - behind
    lift = evidence.opacity * (evidence.pure - behind)
    if rise < max(0.3 * lift, 12):
        return None
    # Whiter than the flicker, it is scenery; unless that flicker was only glints or a thin rim.
    too_white = rise > 1.4 * lift and evidence.is_white and not plain
    if too_white and not (area_of(seed) > _GLINT_PX[0] and is_oval(seed)):
        return None
    opaque_white = evidence.is_white and evidence.opacity > _OPAQUE and not plain
    usual = np.mean([np.quantile(box.of(score)[seed > 0], 0.7) for score in evidence.scores])
    if opaque_white and area_of(seed) > 20 and usual < evidence.pure - 5:
        return None
    edge_px = int(np.argmax(np.append(profile, 0) < behind + rise / 2))
    body = ~above(distance, edge_px).astype(np.uint8) & above(floor, behind + rise / 2) | seed
    soft = (
        not sharp
        and edge_px > 2
        and (
            is_oval(seed)
            or is_oval(opened(joined_to(body, seed), disc(2)))
            or (area_of(seed) > 1000 and share(box.of(evidence.restless), ring(seed, 2, 6)) > 0.55)
        )
    )
    if not soft:
        body &= grown(seed, 1)
    skirt_px = edge_px + 0.5 * np.sqrt(area_of(body) / np.pi) if soft else 0
    skirt = ~above(distance, skirt_px + 3).astype(np.uint8)
    return _Patch(box, seed, body, skirt, behind, rise)


def _burns(patch: _Patch, flicker: Image, evidence: Evidence) -> bool:
    """Whether discharge laps at its rim all round, and in most samples.

    White scenery under a flash is surrounded too, but only in the frames that have one.
    """
    rim = ring(patch.body, 0, 3)
    if _is_fringed(patch, flicker, evidence):
        return True
    if share(patch.box.of(flicker), rim) < 0.55:
        return False
    level = patch.box.of(evidence.firm_level)
    # Compression makes the edges of bright scenery shimmer, so only darker pixels bear witness.
    level, rim = level | above(level, evidence.pure - _NEAR_PURE), ring(patch.body, 1, 4)
    lit = [share(above(patch.box.of(score), level), rim) for score in evidence.scores]
    return bool(np.quantile(lit, 0.3) > 0.02 and np.mean(lit) > 0.04) or (
        is_oval(patch.body) and _stands_free(patch, evidence)
    )


def _is_fringed(patch: _Patch, flicker: Image, evidence: Evidence) -> bool:
    """Whether flicker keeps close to its rim. A flash would fit scenery so well only by chance."""
    radius_px = round(np.sqrt(area_of(patch.body) / np.pi))
    if radius_px < 5:
        return False
    rim, gap_px = ring(patch.body, 0, 3), min(3 + radius_px // 3, 20)
    flicker, restless = patch.box.of(flicker), patch.box.of(evidence.restless)
    if (lapped := share(flicker, rim)) > 0.55 and share(flicker, ring(patch.body, gap_px, 3)) < 0.1:
        return (lapped > 0.85 and radius_px > 7) or _breathes(patch, evidence)
    return (
        radius_px > 12
        and share(restless, rim) > 0.55
        and share(restless, ring(patch.body, gap_px + 8, 3)) < 0.2
    )


def _looks_drawn(patch: _Patch, floor: Image, evidence: Evidence, plain: bool) -> bool:
    """Whether it looks drawn by the camera, though it hardly flickers."""
    area_px = area_of(patch.body)
    if plain:
        return area_px < 5 * max(thickness_px(patch.body), 2.5) ** 2 or area_px > floor.size / 50
    # So small a patch has no shape to go by.
    if evidence.is_white and area_px < _GLINT_PX[0] and not _is_crisp(patch, floor):
        return False
    whole = area_of(patch.seed) > min(area_px / 2, 40)
    return whole and is_oval(patch.seed) and _stands_free(patch, evidence)


def _is_crisp(patch: _Patch, floor: Image) -> bool:
    """Whether it ends sharply, all round."""
    rim = patch.box.of(floor)[ring(patch.seed, 1, 1) > 0]
    return bool(np.quantile(rim, 0.9) < patch.behind + 0.45 * patch.rise)


def _may_be_glint(patch: _Patch, floor: Image, evidence: Evidence) -> bool:
    if not evidence.is_white:
        return False
    # Among much white scenery, some of it is bound to be oval.
    area_px = area_of(patch.body)
    white_px = area_of(above(floor, evidence.pure - _NEAR_PURE)) - area_px
    glint_px = np.clip(white_px / 2, *np.multiply(_GLINT_PX, detail_scale(floor.shape) ** 2))
    return area_px <= glint_px and not (evidence.opacity > _OPAQUE and _breathes(patch, evidence))


def _stands_free(patch: _Patch, evidence: Evidence) -> bool:
    """Whether it has the ink's full score, and scenery as bright touches it hardly anywhere."""
    floor = reduce(cv2.min, (patch.box.of(score) for score in evidence.scores))
    part = 0.8 if evidence.is_white else 0.6  # Chroma is blurred.
    full = patch.rise > part * evidence.opacity * (evidence.pure - patch.behind)
    touching = share(above(floor, patch.behind + 0.6 * patch.rise), ring(patch.body, 1, 2))
    return full and touching < 0.15


def _breathes(patch: _Patch, evidence: Evidence) -> bool:
    """Whether its area varies between samples by more than compression makes a glint's."""
    near = grown(patch.body, 2)
    areas = [area_of(above(patch.box.of(s), patch.edge_level) & near) for s in evidence.scores]
    return bool(np.std(areas) > max(0.06 * np.mean(areas), 3))
