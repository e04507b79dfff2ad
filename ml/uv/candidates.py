"""The overlay colours that a window might show: patches that flicker, or stand out in colour.

Roofs, grass and sky are coloured too, but they stay with the scenery and are seldom oval.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property, reduce

import cv2
import numpy as np

from ml.reading.options import Overlay
from ml.uv.colours import PALEST_CHROMA, PURE_CHROMA, OverlayColour
from ml.uv.motion import rescaled, to_reference
from ml.uv.picture import NEUTRAL, Image
from ml.uv.shapes import (
    Box,
    above,
    area_of,
    border_band,
    filled,
    grown,
    is_oval,
    joined_to,
    largest,
    noise_margin,
    opened,
    ring,
    square,
)
from ml.uv.windows import FrameWindow

_MAX_COLOURS = 3
_MIN_CONTRAST = 22
_MIN_SHADE_CHANGE = 30
_STEADY_CHROMA = 36
_DOT_SIDE_PX = 11


class ColourCandidates:
    """Each kind is looked for only when it is asked for."""

    def __init__(self, window: FrameWindow, region: Image | None) -> None:
        self._samples, self._region = window.samples, region

    def like(self, colour: OverlayColour) -> OverlayColour:
        """That hue as this window shows it, if it does."""
        overlay = colour.overlay
        return self.flickering.get(overlay) or self.steady.get(overlay, colour)

    @cached_property
    def flickering(self) -> dict[Overlay, OverlayColour]:
        flicker = np.zeros_like(self._seen)
        for series in zip(*self._planes, strict=True):
            least = max(_MIN_CONTRAST, 3 * noise_margin(series))
            for signed in (series, [~plane for plane in series]):
                peak = reduce(cv2.max, signed)
                ceiling = reduce(cv2.min, (grown(plane, 1) for plane in signed))
                flicker |= above(cv2.subtract(peak, ceiling), least) & above(peak, NEUTRAL + 12)
        return self._colours_of(largest(flicker & self._seen, 8))

    @cached_property
    def steady(self) -> dict[Overlay, OverlayColour]:
        """From nearly pure patches of any shape, and from ovals that are strong or stand out.

        A translucent overlay on the opposite hue, such as orange on blue sky, is nearly grey.
        """
        pure, strong, unusual, dots = (np.zeros_like(self._seen) for _ in range(4))
        for series in zip(*self._planes, strict=True):
            for floor in (reduce(cv2.min, series), ~reduce(cv2.max, series)):
                pure |= above(floor, NEUTRAL + PALEST_CHROMA)
                strong |= above(floor, NEUTRAL + _STEADY_CHROMA)
                usual = float(np.median(floor[::8, ::8]))
                unusual |= above(cv2.medianBlur(floor, 3), max(usual + _MIN_CONTRAST, NEUTRAL + 6))
                raised = cv2.subtract(floor, opened(floor, square(_DOT_SIDE_PX)))
                dots |= above(raised, _MIN_CONTRAST + 6) & above(floor, NEUTRAL + 12)
        ovals = (oval for mask in (strong, unusual, dots) for oval in _ovals(mask & self._seen))
        return self._colours_of([*largest(joined_to(strong & self._seen, pure), 2), *ovals])

    @cached_property
    def shades(self) -> dict[Overlay, OverlayColour]:
        """White, black or both, as what comes and goes is lighter or darker than its scenery."""
        views = [shot.aligned_thumb for shot in self._samples]
        peak = reduce(cv2.max, views)
        floor = reduce(cv2.min, (cv2.bitwise_or(view, ~above(view, 0)) for view in views))
        # A change must be more than a slip of one pixel would give.
        risen = cv2.subtract(peak, reduce(cv2.min, (grown(view, 1) for view in views)))
        sunk = cv2.subtract(~reduce(cv2.min, (grown(~view, 1) for view in views)), floor)
        changed = above(cv2.max(risen, sunk), _MIN_SHADE_CHANGE) & ~border_band(peak.shape)
        if not area_of(changed):
            return {}
        dented = dented_share(changed, floor, peak)
        shares = {Overlay.WHITE: 1 - dented, Overlay.BLACK: dented}
        return {name: OverlayColour.named(name) for name, part in shares.items() if part > 0.3}

    @cached_property
    def _poses(self) -> list[Image]:
        return [rescaled(s.pose, s.picture.y.shape, s.picture.u.shape) for s in self._samples]

    @cached_property
    def _planes(self) -> list[list[Image]]:
        """Each sample's U and V, in the reference frame."""
        return [
            [to_reference(plane, pose, NEUTRAL) for plane in (shot.picture.u, shot.picture.v)]
            for shot, pose in zip(self._samples, self._poses, strict=True)
        ]

    @cached_property
    def _seen(self) -> Image:
        """The part of the region that every sample shows."""
        whole = np.full_like(self._samples[0].picture.u, 255)
        seen = reduce(cv2.min, (to_reference(whole, pose, 0) for pose in self._poses))
        if self._region is None:
            return seen
        return cv2.min(
            seen, cv2.resize(self._region, seen.shape[::-1], interpolation=cv2.INTER_NEAREST)
        )

    def _colours_of(self, patches: Iterable[tuple[Image, Box]]) -> dict[Overlay, OverlayColour]:
        shape = self._seen.shape
        colours: dict[Overlay, OverlayColour] = {}
        for outline, tight in sorted(patches, key=lambda patch: patch[1].near_border(shape)):
            box = tight.padded(6, self._seen)
            chroma = np.array([[box.of(p) for p in pair] for pair in self._planes], float) - NEUTRAL
            if tight.may_be_text(shape) and _is_lamp(chroma):
                continue
            if colour := _colour_of(chroma, filled(outline, box)):
                colours.setdefault(colour.overlay, colour)
            if len(colours) == _MAX_COLOURS:
                break
        return colours


def dented_share(patches: Image, floor: Image, peak: Image) -> float:
    """How much of the patches falls further below its surroundings than it rises above them."""
    changing = opened(above(cv2.subtract(peak, floor), _MIN_SHADE_CHANGE), square(3))
    dented_px = total_px = 0
    for outline, tight in largest(joined_to(patches | changing, patches), 8):
        gap_px = min(max(tight.width, tight.height) // 8 + 2, 12)
        box = tight.padded(gap_px + 4, patches)
        hull = filled(cv2.convexHull(outline), box)
        inside, rim = hull & box.of(patches), ring(hull, gap_px, 4)
        if not area_of(rim) or not area_of(inside):
            continue
        around = np.median(box.of(floor)[rim > 0]) / 2 + np.median(box.of(peak)[rim > 0]) / 2
        lowest, highest = (box.of(plane)[inside > 0] for plane in (floor, peak))
        # An overlay also hides the scenery's detail.
        below = around - lowest.mean() - lowest.std() / 2
        total_px += lowest.size
        dented_px += lowest.size * bool(below > highest.mean() - around - highest.std() / 2)
    return dented_px / max(total_px, 1)


def _ovals(mask: Image) -> Iterator[tuple[Image, Box]]:
    for outline, box in largest(mask, 12):
        if is_oval(filled(outline, box)):
            yield outline, box


def _colour_of(chroma: Image, patch: Image) -> OverlayColour | None:
    """From a patch's chroma, by sample, plane, row and column, against that of its surroundings."""
    if not (around := ring(patch, 2, 3) > 0).any():
        return None
    behind = np.median(chroma[:, :, around], axis=(0, 2))
    pixels = chroma[:, :, patch > 0].transpose(0, 2, 1).reshape(-1, 2)
    # White on blue sky changes the chroma as well, but towards grey.
    strength = np.minimum(np.hypot(*(pixels - behind).T), 2 * np.hypot(*pixels.T))
    if strength.max() < _MIN_CONTRAST + 4:
        return None
    if _is_rainbow(pixels, strength, behind):
        return OverlayColour.rainbow_palette()
    change = pixels[strength > 0.8 * strength.max()].mean(axis=0) - behind
    # A translucent overlay moves a pixel part of the way to the pure colour: go the rest.
    along, length = behind @ change, max(change @ change, 1)
    room = max(PURE_CHROMA**2 - behind @ behind, 0)
    reach = (math.sqrt(along**2 + length * room) - along) / length
    u, v = behind + reach * change
    return OverlayColour(math.degrees(math.atan2(v, u)), 1 / max(reach, 1))


def _is_rainbow(pixels: Image, strength: Image, behind: Image) -> bool:
    """Scenery under a translucent overlay turns its hue a little, but never to the opposite."""
    vivid = pixels[(strength > 0.45 * strength.max()) & (np.hypot(*pixels.T) > _STEADY_CHROMA)]
    hues = np.histogram(np.arctan2(*vivid.T), 8, (-np.pi, np.pi))[0]
    strongest = pixels[strength.argmax()]
    opposed = (vivid @ strongest < 0) & ((vivid - behind) @ (strongest - behind) < 0)
    return len(vivid) > 8 and bool(opposed.mean() > 0.12 or (hues > 0.04 * len(vivid)).sum() > 4)


def _is_lamp(chroma: Image) -> bool:
    """Whether a colour is the same size whenever it shows, as the recording dot is."""
    strength = np.hypot(chroma[:, 0], chroma[:, 1])
    areas = (strength > 0.6 * strength.max()).sum(axis=(1, 2))
    return bool(areas[areas > 0.1 * areas.max()].min(initial=areas.max()) > 0.8 * areas.max())
