"""What a window's frames would show without discharge."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce

import cv2
import numpy as np

from ml.uv.cores import Evidence, clear_cores
from ml.uv.flicker import Flicker, find_flicker
from ml.uv.glows import clear_glows
from ml.uv.graphics import Graphics, find_graphics, recording_lamps, without_rules
from ml.uv.ink import Ink
from ml.uv.motion import to_frame, to_reference
from ml.uv.picture import Image
from ml.uv.shapes import (
    above,
    area_of,
    detail_scale,
    filled,
    grown,
    largest,
    noise_margin,
    opened,
    square,
    stroke_px,
)
from ml.uv.windows import Shot, Window

_LEVELS = np.arange(256, dtype=np.float32)
_MIN_MARGIN = 7
_MIN_COLOUR_MARGIN = 12
_MIN_OPACITY = 0.28
_MIN_TINY_OPACITY = 0.6
_STILL_PX = 0.7


@dataclass(frozen=True)
class Contrast:
    """How far discharge lifts a pixel's score: `opacity` of the way to `pure`."""

    pure: int
    opacity: float
    margin: float
    """The least lift that noise and compression do not give."""

    @lru_cache(maxsize=64)  # noqa: B019
    def _table(self, part: float, gain: float) -> Image:
        behind = _LEVELS * gain
        lift = np.maximum(part * self.opacity * (self.pure - behind), self.margin)
        table: Image = np.clip(behind + lift, 0, 255).astype(np.uint8)
        return table

    def level(self, behind: Image, part: float = 0.5, gain: float = 1.0) -> Image:
        """The score at which `part` of the lift is reached. A spot's edge is at half."""
        return cv2.LUT(behind, self._table(part, gain))

    @property
    def blinding(self) -> float:
        """The background score above which discharge cannot be seen."""
        return self.pure - 1.5 * self.margin / self.opacity


@dataclass(frozen=True, eq=False)
class Background:
    """Scores in the reference frame, but for `graphics`, which stay put on the screen."""

    ink: Ink
    contrast: Contrast
    floor: Image
    """The scenery's score."""
    ceiling: Image
    """The highest score nearby, which imperfect tracking cannot make scenery exceed."""
    firm_level: Image
    graphics: Image
    """The score of the camera's fixed text and lines, and zero elsewhere."""
    graphics_level: Image
    burnt_out: Image
    """Patches of scenery wide enough to hide discharge."""
    flicker: Flicker

    @cached_property
    def has_burnt_out(self) -> bool:
        return area_of(self.burnt_out) > 0

    def firm_level_for(self, shot: Shot) -> Image:
        if (gain := self.gain(shot)) > 1:
            level = self.contrast.level(to_frame(self.ceiling, shot.pose, 255), gain=gain)
        else:
            level = to_frame(self.firm_level, shot.pose, 255)
        return cv2.max(level, self.graphics_level)

    def gain(self, shot: Shot) -> float:
        return _gain(shot, self.ink)


def _gain(shot: Shot, ink: Ink) -> float:
    """In steps, so that most frames share one table of levels."""
    return round(shot.gain * 50) / 50 if ink.is_white else 1.0


def learn_background(window: Window, ink: Ink) -> Background:
    """Discharge only ever raises the score, so the scenery is the lowest that each place shows."""
    scores = [ink.score(shot.picture) for shot in window.samples]
    poses = [shot.pose for shot in window.samples]
    pure = ink.pure_score(window.white)
    sway_px = np.ptp(np.array(poses)[:, :, 2], axis=0).max()
    moves = sway_px > _STILL_PX
    slack_px = round(detail_scale(scores[0].shape) + 0.6) if moves else 1

    graphics = find_graphics(scores, pure, sway_px)
    if ink.is_white and (lamps := recording_lamps(window)) is not None:
        graphics.score[lamps > 0] = 255
        scores = [score | lamps for score in scores]
    aligned = [to_reference(score, pose, 255) for score, pose in zip(scores, poses, strict=True)]
    margin = max(_MIN_MARGIN if ink.is_white else _MIN_COLOUR_MARGIN, noise_margin(aligned))
    floor = reduce(cv2.min, aligned)
    ceiling = reduce(cv2.min, (grown(score, slack_px) for score in aligned))
    if not moves:  # Else a tiny spot that jitters about one place would raise the ceiling there.
        ceiling = cv2.min(ceiling, cv2.add(grown(floor, 1), np.full_like(floor, margin)))

    bare = ~above(grown(graphics.score, 1), 0)
    lit = [
        to_reference(without_rules(score & bare, pure), pose, 0)
        for score, pose in zip(scores, poses, strict=True)
    ]
    flicker = find_flicker(window, ink, graphics.score)
    views = [cv2.max(score, floor) for score in lit]
    glows = clear_glows(floor, ceiling, views, flicker.rate, pure, slack_px)
    floor = _widened(floor, window.parallax_px, slack_px, 0.5)
    ceiling = _widened(ceiling, window.parallax_px, slack_px)
    # Eroding drops specks, and the slivers that imperfect tracking leaves along edges.
    peak = reduce(cv2.max, (cv2.erode(score, square(3)) for score in lit))
    gain = max(_gain(shot, ink) for shot in window.samples)
    faintest = Contrast(pure, _MIN_OPACITY, margin)
    seen = _opacity(peak, ceiling, faintest, gain)
    if seen is None and ink.is_white and not glows:  # Tiny spots do not survive the eroding.
        tiny = reduce(cv2.max, (opened(score, square(2)) for score in lit))
        seen = (faint := _opacity(tiny, ceiling, faintest, gain)) and max(faint, _MIN_TINY_OPACITY)
    # The middle of a glow never flickers, so its opacity shows only in its profile.
    least = round(float(max(glows, key=lambda g: g.ellipse.radius_px).cover[0]), 2) if glows else 0
    contrast = replace(faintest, opacity=max(seen or 0, least) or ink.opacity)

    levels = contrast.level(floor, gain=gain), contrast.level(ceiling, gain=gain)
    restless = cv2.resize(flicker.recurring, floor.shape[::-1], interpolation=cv2.INTER_NEAREST)
    evidence = Evidence(lit, *levels, pure, contrast.opacity, ink.is_white, restless)
    cores = clear_cores(floor, ceiling, evidence, glows)
    if area_of(cores):
        graphics.score[grown(cores, 3 * slack_px) > 0] = 0
        seen = _opacity(peak, ceiling, faintest, gain) or contrast.opacity
        contrast = replace(contrast, opacity=max(seen, least))
    return Background(
        replace(ink, opacity=contrast.opacity),
        contrast,
        floor,
        ceiling,
        contrast.level(ceiling),
        graphics.score,
        _graphics_level(graphics, contrast, moves),
        opened(above(floor, contrast.blinding), square(stroke_px(floor.shape))),
        flicker,
    )


def _widened(scores: Image, parallax_px: Image | None, slack_px: int, part: float = 1) -> Image:
    """With what taking the lowest has worn off scenery that moves by itself given back."""
    if parallax_px is None or not (moving := parallax_px > 1.5 * slack_px).any():
        return scores
    reach_px = min(float(np.quantile(parallax_px[moving], 0.8)), 8 * slack_px)
    where = cv2.resize(moving.astype(np.uint8), scores.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return cv2.copyTo(grown(scores, round(part * reach_px)), where, scores.copy())


def _graphics_level(graphics: Graphics, contrast: Contrast, moves: bool) -> Image:
    near = grown(graphics.score, 1)
    level = cv2.bitwise_and(contrast.level(near), above(near, 0))
    if not moves:
        return level
    # Scenery passes behind the soft edges of text and rules, so nothing there is firm.
    return cv2.max(level, grown(cv2.bitwise_and(graphics.drawn, above(graphics.score, 0)), 1))


def _opacity(peak: Image, ceiling: Image, faintest: Contrast, gain: float) -> float | None:
    """How far the largest flickering patch gets towards the pure score; None without any."""
    ceiling = cv2.convertScaleAbs(ceiling, alpha=gain)
    clear = ~above(ceiling, faintest.pure - 28)
    rise = cv2.subtract(peak, ceiling)
    # On bright sky a translucent spot is faint, and must be broad to be believed.
    faint = opened(above(rise, 1.5 * faintest.margin), square(stroke_px(peak.shape)))
    lifted = above(rise, 2.5 * faintest.margin) | faint
    patches = above(peak, faintest.level(ceiling, 1.0)) & lifted & clear
    found = []
    for outline, box in largest(patches, 12):
        if not box.may_be_text(peak.shape):
            inside = filled(outline, box) & box.of(patches) > 0
            behind = box.of(ceiling)[inside].astype(float)
            lift = (box.of(peak)[inside] - behind) / (faintest.pure - behind)
            found.append((lift.size, float(np.quantile(lift, 0.98))))
    if not found or max(found)[0] < 6:
        return None
    return round(min(max(found)[1], 1.0), 2)
