"""Steady corona with a soft edge: a glow that never goes out, and has no rim to know it by.

A glow fades alike in every direction, whatever the scenery behind it. Its profile tells how much of
each pixel is ink, so that scenery can be recovered.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ml.uv.bumps import OUTER, RADII, Bump, Ellipse, fitted, guesses
from ml.uv.picture import Image
from ml.uv.shapes import grown

_MAX_MISSES = 6
_MAX_GLOWS = 12
_MAX_UNEVENNESS = 0.35
_MIN_STEADY_PART = 0.12
_SMALL_PX, _LARGE_PX = 6, 12
"""Radii. The smaller a bump, the likelier it is that scenery has its shape by chance."""
_FLICKERS = 0.04


@dataclass(frozen=True)
class _Signs:
    """How a bump behaves over the samples, each as a share of its rise."""

    flicker: float
    """The spread of its light; zero if that is all on one side, as under a neighbouring flash."""
    rests: bool
    """It keeps coming back to one level, as scenery under flashes does."""
    restless: bool
    """It changes from one frame to the next, which scenery that drifts by does not."""
    texture: float
    """How much the scenery shows in its middle."""
    step: float
    """The sudden fall at its edge."""


def clear_glows(
    floor: Image,
    ceiling: Image,
    views: Sequence[Image],
    flicker_rate: Image,
    pure: int,
    slack_px: int,
) -> list[Bump]:
    """Take the glows out of both maps, in place. `views` are the aligned sample scores."""
    total = np.zeros(floor.shape, np.float32)
    for view in views:
        cv2.accumulate(view, total)
    # A glow that wanders leaves little of itself in the floor, but is round and full in the mean.
    mean = cv2.convertScaleAbs(total, alpha=1 / len(views))
    glows: list[Bump] = []
    judged: list[Ellipse] = []
    for ranking in guesses(mean, flicker_rate, pure):
        misses = 0
        for guess in ranking:
            if misses == _MAX_MISSES or len(glows) == _MAX_GLOWS:
                break
            if any(_leads_to(guess, ellipse) for ellipse in judged):
                continue
            misses += 1
            if not (bump := fitted(mean, guess, pure)) or bump.unevenness > _MAX_UNEVENNESS:
                continue
            judged.append(bump.ellipse)
            steady = _steady_part(bump, floor)
            if steady[0] < _MIN_STEADY_PART:
                continue
            if _is_corona(bump, _signs(bump, views, flicker_rate), steady[0]):
                _unmix(bump, steady, mean, floor, ceiling, pure, slack_px)
                glows.append(bump)
                misses = max(misses - 3, 0)  # Where there is one, there may be more.
    return glows


def _leads_to(guess: Ellipse, known: Ellipse) -> bool:
    near = math.dist(guess.centre, known.centre) < 1.2 * known.radius_px
    return near and 0.15 < guess.radius_px / known.radius_px < 1.8


def _steady_part(bump: Bump, floor: Image) -> Image:
    """At each of the radii, the share of its rise that never goes out."""
    profile = bump.ellipse.profile(floor)
    part = (profile - profile[OUTER].mean()) / bump.rise
    part[:3] = part[:4].mean()
    steady: Image = np.minimum.accumulate(part).clip(0)
    return steady


def _signs(bump: Bump, views: Sequence[Image], flicker_rate: Image) -> _Signs:
    shrink = flicker_rate.shape[1] / views[0].shape[1]
    rates = Ellipse(bump.ellipse.centre * shrink, bump.ellipse.axes * shrink).rays(flicker_rate)
    rays = np.array([bump.ellipse.rays(view) for view in views]) / bump.rise
    # The sum of its light, unlike any one pixel, does not change when tracking is a little off.
    profiles, weights = rays.mean(axis=1), RADII * (RADII < 1.6)
    light = np.sort(profiles @ weights / weights.sum() - profiles[:, OUTER].mean(axis=1))
    by_side = np.sort(rays[:, :, 5:16].mean(axis=2).std(axis=0))
    all_round = by_side[5] > 0.4 * by_side[-6]
    # The least so far against the most that follows, so that texture makes no step.
    inside = np.minimum.accumulate(rays[:, :, :16], axis=2)
    outside = np.maximum.accumulate(rays[:, :, 19:1:-1], axis=2)[:, :, :1:-1]
    return _Signs(
        flicker=float(light[len(light) * 3 // 4] - light[len(light) // 4]) if all_round else 0,
        rests=bool(np.ptp(light) > 0.25 and np.ptp(light[:2]) < 0.012),
        restless=bool(np.median(rates[:, RADII < 1.6].max(axis=1)) > 0.1),
        texture=float(rays.mean(axis=0)[:, RADII < 0.7].std(axis=0).mean()),
        step=float(np.median((inside - outside).max(axis=2))),
    )


def _is_corona(bump: Bump, signs: _Signs, steady_part: float) -> bool:
    """The more its light flickers, the less perfect its shape need be."""
    radius_px, unevenness, opaque = bump.ellipse.radius_px, bump.unevenness, bump.cover[0] > 0.9
    large, flicker, softness = radius_px > _LARGE_PX, signs.flicker, bump.softness
    if softness > 1.2 or radius_px < 2.2:
        return False
    if radius_px < _SMALL_PX:
        if flicker < _FLICKERS and bump.cover[0] < 0.45:
            return False
        lively = flicker > 0.07 and (signs.restless or unevenness < 0.08)
        limit = 0.2 if lively else 0.05 if flicker > _FLICKERS or opaque else 0.025
        return signs.texture < 0.05 and unevenness < limit
    if signs.step > 0.42 or softness < (0.3 if large else 0.4):
        # Hard-edged cores are found by their rims, which a small or translucent one may not show.
        if flicker < _FLICKERS:
            crisp = signs.step > 0.6 and signs.texture < 0.025
            return not opaque and unevenness < (0.07 if crisp else 0.045)
        return not large and unevenness < (0.15 if signs.texture < 0.03 and not opaque else 0.1)
    if flicker > _FLICKERS and not (signs.rests and steady_part < 0.8):
        return signs.texture < 0.12 and (signs.restless or unevenness < 0.1)
    # Out of focus, pale scenery is soft and round too, but seldom pure white or perfectly round.
    white = opaque or (bump.cover[0] > 0.85 and flicker > _FLICKERS / 3)
    limit = (0.25 if large else 0.17) if white else 0.04
    # A highlight on glass is white and soft as well, but streaked. Only a wide glow may be so.
    smooth = signs.texture < (0.075 if radius_px > 2 * _LARGE_PX else 0.055)
    return softness > 0.4 and unevenness < limit and smooth


def _unmix(
    glow: Bump, steady: Image, mean: Image, floor: Image, ceiling: Image, pure: int, slack_px: int
) -> None:
    """Put the scenery under a glow into all three maps."""
    reach = float(np.interp(-0.03, -steady, RADII)) + 0.3
    box, radii = glow.ellipse.radii_within(reach, floor)
    mean, floor, ceiling = map(box.of, (mean, floor, ceiling))
    showing = np.maximum(1 - np.interp(radii, RADII, glow.cover), 0.3)
    scenery = pure - (pure - mean.astype(np.float32)) / showing
    # Too little of the scenery shows through its middle to go by.
    np.minimum(scenery, glow.behind, out=scenery, where=radii < 0.9)
    # Where the ellipse fits badly, unmixing would invent dark scenery.
    darkest = np.minimum(floor, glow.behind) - np.interp(radii, RADII, steady * glow.rise)
    mean[:] = np.maximum(scenery, darkest).clip(0, mean)
    np.minimum(floor, mean, out=floor, where=radii < reach)
    np.minimum(ceiling, grown(floor, slack_px), out=ceiling, where=radii < reach)
