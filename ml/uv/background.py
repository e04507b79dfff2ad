"""What a window's frames would show without discharge."""

from dataclasses import dataclass, replace
from functools import lru_cache, reduce

import cv2
import numpy as np

from ml.uv.cores import Evidence, clear_cores
from ml.uv.ink import Ink
from ml.uv.motion import to_frame, to_reference
from ml.uv.picture import Image
from ml.uv.shapes import (
    above,
    area_of,
    closed,
    detail_scale,
    filled,
    grown,
    largest,
    noise_margin,
    opened,
    outlines,
    rules,
    square,
    stroke_px,
)
from ml.uv.windows import Shot, Window

_LEVELS = np.arange(256, dtype=np.float32)
_MIN_MARGIN = 7
_MIN_COLOUR_MARGIN = 12
_MIN_OPACITY = 0.28
_LAMP_CHROMA = 205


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

    def firm_level_for(self, shot: Shot) -> Image:
        if (gain := self.gain(shot)) > 1:
            level = self.contrast.level(to_frame(self.ceiling, shot.pose, 255), gain=gain)
        else:
            level = to_frame(self.firm_level, shot.pose, 255)
        return cv2.max(level, self.graphics_level)

    def gain(self, shot: Shot) -> float:
        return round(shot.gain * 50) / 50 if self.ink.is_white else 1.0


def learn_background(window: Window, ink: Ink) -> Background:
    """Discharge only ever raises the score, so the scenery is the lowest that each place shows."""
    scores = [ink.score(shot.picture) for shot in window.samples]
    poses = [shot.pose for shot in window.samples]
    pure = ink.pure_score(window.white)
    moves = np.ptp(np.array(poses)[:, :, 2], axis=0).max() > 0.7
    slack_px = round(detail_scale(scores[0].shape) + 0.6) if moves else 1

    graphics = _fixed_graphics(reduce(cv2.min, scores), pure)
    if ink.is_white and (lamps := _recording_lamps(window)) is not None:
        graphics |= lamps
        scores = [score | lamps for score in scores]
    aligned = [to_reference(score, pose, 255) for score, pose in zip(scores, poses, strict=True)]
    floor = reduce(cv2.min, aligned)
    ceiling = reduce(cv2.min, (grown(score, slack_px) for score in aligned))
    bare = ~above(grown(graphics, 1), 0)
    lit = [
        to_reference(_without_rules(score & bare, pure), pose, 0)
        for score, pose in zip(scores, poses, strict=True)
    ]

    least = _MIN_MARGIN if ink.is_white else _MIN_COLOUR_MARGIN
    margin = max(least, noise_margin(aligned))
    # Eroding drops specks, and the slivers that imperfect tracking leaves along edges.
    peak = reduce(cv2.max, (cv2.erode(score, square(3)) for score in lit))
    faintest = Contrast(pure, _MIN_OPACITY, margin)
    contrast = replace(faintest, opacity=_opacity(peak, ceiling, faintest) or ink.opacity)

    levels = contrast.level(floor), contrast.level(ceiling)
    cores = clear_cores(
        floor, ceiling, Evidence(lit, *levels, pure, contrast.opacity, ink.is_white)
    )
    if area_of(cores):
        graphics[grown(cores, 3 * slack_px) > 0] = 0
        contrast = replace(contrast, opacity=_opacity(peak, ceiling, faintest) or contrast.opacity)
    blind = above(floor, contrast.blinding)
    return Background(
        replace(ink, opacity=contrast.opacity),
        contrast,
        floor,
        ceiling,
        contrast.level(ceiling),
        graphics,
        contrast.level(grown(graphics, 1)) & above(grown(graphics, 1), 0),
        opened(blind, square(stroke_px(floor.shape))),
    )


def _without_rules(score: Image, pure: int) -> Image:
    lines = rules(above(score, pure - 30), stroke_px(score.shape))
    return cv2.subtract(score, grown(lines, 1)) if area_of(lines) else score


def _recording_lamps(window: Window) -> Image | None:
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


def _fixed_graphics(always: Image, pure: int) -> Image:
    """Thin strokes near the ink's score, in lines or rows, that every sample has in one place."""
    stroke = stroke_px(always.shape)
    raised = cv2.morphologyEx(always, cv2.MORPH_TOPHAT, square(stroke))
    strokes: Image = above(raised, 15) & above(always, pure - 70)
    # A line carries on across white scenery, where it does not stand out.
    for shape in ((1, 8 * stroke + 1), (8 * stroke + 1, 1)):
        strokes |= closed(strokes, np.ones(shape, np.uint8)) & above(always, pure - 25)
    rows = closed(strokes, np.ones((1, 2 * stroke + 1), np.uint8))
    for outline in outlines(rows):
        if max(cv2.boundingRect(outline)[2:]) <= 2 * stroke:
            cv2.drawContours(strokes, [outline], 0, 0, cv2.FILLED)
    graphics: Image = always & strokes
    return graphics


def _opacity(peak: Image, ceiling: Image, faintest: Contrast) -> float | None:
    """How far the larger flickering patches get towards the pure score; None without any."""
    clear = ~above(ceiling, faintest.pure - 28)
    lifted = above(cv2.subtract(peak, ceiling), 2.5 * faintest.margin)
    patches = above(peak, faintest.level(ceiling, 1.0)) & lifted & clear
    found = []
    for outline, box in largest(patches, 12):
        if not box.near_border(peak.shape):
            inside = filled(outline, box) & box.of(patches) > 0
            behind = box.of(ceiling)[inside].astype(float)
            lift = (box.of(peak)[inside] - behind) / (faintest.pure - behind)
            found.append((lift.size, float(np.quantile(lift, 0.98))))
    if not found or max(found)[0] < 6:
        return None
    return round(min(max(found)[1], 1.0), 2)
