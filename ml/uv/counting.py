"""Counting the discharge in a stream of frames, a window at a time."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import cv2
import numpy as np

from ml.reading.options import Overlay, ReadingOptions, Region
from ml.uv.background import Background, learn_background
from ml.uv.clutter import without_clutter
from ml.uv.flicker import unexplained_px
from ml.uv.ink import Ink, find_colours
from ml.uv.picture import Image
from ml.uv.shapes import above, grown, share
from ml.uv.spots import Spot, find_spots
from ml.uv.video import Frame
from ml.uv.windows import Window, batches, is_flat, study, thumb_of

_MIDDLE = Region(0.15, 0.15, 0.85, 0.85)
_SETTLED_AFTER_WINDOWS = 2
_FRINGE_OPACITY = 0.36
_MISSED_SHARE = 0.4
_MISSED_PICTURE_SHARE = 1e-4


@dataclass(frozen=True, eq=False)
class Counted:
    """One frame's discharge, and what else decides how far to trust it."""

    frame: Frame
    spots: Sequence[Spot] = ()
    flat: bool = False
    """It shows no scenery."""
    dropout: bool = False
    """It is flat, though the frames around it show scenery."""
    white_share: float = 0.0
    hiding_share: float = 0.0
    """Burnt-out scenery, as a share of where discharge is seen, or else is to be expected."""
    undercounted: bool = False
    """Much of the flicker around this time lies outside the spots."""

    @property
    def area_px(self) -> int:
        return sum(spot.area_px for spot in self.spots)


@dataclass(frozen=True, eq=False)
class _Trial:
    background: Background
    spots: list[list[Spot]]
    total_px: int
    evidence: float


class SpotCounter:
    """Counts one video's frames. `overlay` is the colour that has shown most discharge so far."""

    def __init__(self, options: ReadingOptions) -> None:
        self._options = options
        self._leader = Ink.named(options.overlay or Overlay.WHITE)
        self._evidence: dict[Overlay, float] = dict.fromkeys(Overlay, 0.0)
        self._wins: Counter[Overlay] = Counter()

    @property
    def overlay(self) -> Overlay:
        return self._options.overlay or self._leader.overlay

    def count(self, frames: Iterator[Frame]) -> Generator[Counted, None, None]:
        """Close this before the video: a thread may be decoding ahead."""
        with closing(batches(frames)) as source:
            for batch in source:
                yield from self._count_batch(batch)

    def _count_batch(self, batch: list[Frame]) -> Iterator[Counted]:
        pictures = {frame: frame.picture for frame in batch if frame.picture}
        thumbs = {frame: thumb_of(picture) for frame, picture in pictures.items()}
        flat = {frame for frame, thumb in thumbs.items() if is_flat(thumb)}
        dropouts = _dropouts(thumbs, flat)
        live = [frame for frame in pictures if frame not in dropouts]
        spots, hiding_share, undercounted = {}, 0.0, False
        if live:
            window = study([pictures[frame] for frame in live], [thumbs[frame] for frame in live])
            region = self._options.region and _mask(self._options.region, pictures[live[0]].y)
            trial = self._best_trial(window, region)
            undercounted = _is_undercounted(window, trial, region)
            spots = dict(zip(live, trial.spots, strict=True))
            hiding_share = _hiding_share(trial, self._options.region)
        for frame in batch:
            if frame not in pictures:
                yield Counted(frame)
                continue
            thumb = _cropped(thumbs[frame], self._options.region)
            white_share = cv2.countNonZero(above(thumb, pictures[frame].white - 10)) / thumb.size
            yield Counted(
                frame,
                spots.get(frame, ()),
                frame in flat,
                frame in dropouts,
                white_share,
                hiding_share,
                undercounted,
            )

    def _best_trial(self, window: Window, region: Image | None) -> _Trial:
        trials = {ink.overlay: _try(ink, window, region) for ink in self._inks(window, region)}
        white_px = trials[Overlay.WHITE].total_px if Overlay.WHITE in trials else 0
        for overlay, trial in trials.items():
            self._evidence[overlay] += _weight(trial, white_px) * trial.evidence
        best = trials[max(trials, key=self._evidence.__getitem__)]
        self._leader = best.background.ink
        self._wins[self._leader.overlay] += any(best.spots)
        return best

    def _inks(self, window: Window, region: Image | None) -> list[Ink]:
        """The inks worth trying; on equal evidence the first wins."""
        leader, told = self._leader, self._options.overlay
        if told is Overlay.WHITE or (
            not leader.is_white and self._wins[leader.overlay] >= _SETTLED_AFTER_WINDOWS
        ):
            return [leader]
        found = find_colours(window, region)
        if told:
            return [found.get(told, leader)]
        if (like_leader := found.pop(leader.overlay, None)) and like_leader.rainbow:
            leader = like_leader
        return [leader, *([] if leader.is_white else [Ink()]), *found.values()]


def _try(ink: Ink, window: Window, region: Image | None) -> _Trial:
    background = learn_background(window, ink)
    found = [find_spots(shot, background, region) for shot in window.shots]
    spots = without_clutter(found, background.graphics)
    areas_px = np.array([sum(spot.area_px for spot in frame) for frame in spots])
    # Flicker is the mark of discharge: a red marker ball or a passing car keeps its size.
    flicker_px, total_px = np.abs(np.diff(areas_px)).sum(), areas_px.sum()
    tinted = not ink.is_white and background.ink.opacity < 0.45 and flicker_px < 0.03 * total_px
    return _Trial(background, spots, total_px, 0 if tinted else flicker_px + 0.002 * total_px)


def _weight(trial: _Trial, white_px: int) -> float:
    """Light colours raise the luma too, and scenery seldom flickers in a strong colour."""
    ink = trial.background.ink
    if ink.is_white:
        return 1
    if ink.opacity >= 0.5:
        return 12
    # White ink takes the colour out of what it covers, which looks like a faint opposite tint.
    return 0.7 if ink.opacity < 0.35 or white_px > 3 * trial.total_px else 3


def _is_undercounted(window: Window, trial: _Trial, region: Image | None) -> bool:
    background = trial.background
    outlines = [[spot.outline for spot in frame] for frame in trial.spots]
    missed_px = unexplained_px(
        background.flicker, window, outlines, background.contrast.pure, background.barred, region
    )
    counted_px = sum(spot.area_px for frame in trial.spots for spot in frame) / len(trial.spots)
    least_px = _MISSED_PICTURE_SHARE * background.floor.size
    # No camera draws so faintly: this is the fringe of a glow whose middle was taken for scenery.
    ink = background.ink
    only_fringe = ink.is_white and ink.opacity < _FRINGE_OPACITY and counted_px > 5 * least_px
    return only_fringe or missed_px > _MISSED_SHARE * counted_px + least_px


def _dropouts(thumbs: dict[Frame, Image], flat: set[Frame]) -> set[Frame]:
    """Blank frames among frames with scenery, which they would wipe out of the background."""
    shades = {frame: float(thumbs[frame].mean()) for frame in flat}
    scenic = [thumb for frame, thumb in thumbs.items() if frame not in flat]
    if not flat or not scenic:
        return set()
    # A white frame is a flood, and a dark one is only quiet if the others are as dark behind.
    behind = float(np.median([np.quantile(thumb[::4, ::4], 0.4) for thumb in scenic]))
    return {frame for frame, shade in shades.items() if shade < 200 and abs(shade - behind) > 12}


def _hiding_share(trial: _Trial, region: Region | None) -> float:
    burnt_out = trial.background.burnt_out[::8, ::8].copy()
    if not burnt_out.any():
        return 0.0
    expected = _mask(region or _MIDDLE, burnt_out)
    seen = np.zeros_like(burnt_out)
    for spot in (spot for frame in trial.spots for spot in frame):
        seen[int(spot.box.centre[1]) // 8, int(spot.box.centre[0]) // 8] = 255
    if not seen.any():
        return share(burnt_out, expected)
    near = grown(seen, max(seen.shape) // 12) & (expected if region else 255)
    return max(share(burnt_out, near), share(burnt_out, expected) / 3)


def _cropped(image: Image, region: Region | None) -> Image:
    """At least one pixel, however small the region."""
    if region is None:
        return image
    height, width = image.shape
    top, left = (
        min(round(region.top * height), height - 1),
        min(round(region.left * width), width - 1),
    )
    bottom, right = round(region.bottom * height), round(region.right * width)
    return image[top : max(bottom, top + 1), left : max(right, left + 1)]


def _mask(region: Region, like: Image) -> Image:
    mask = np.zeros(like.shape, np.uint8)
    _cropped(mask, region)[:] = 255
    return mask
