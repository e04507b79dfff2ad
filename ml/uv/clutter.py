"""Telling discharge from the other things that flicker: noise specks, digits and symbols.

One spot says little, so each is judged with all those of its window.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress

import cv2
import numpy as np

from ml.uv.picture import Image
from ml.uv.shapes import MAX_LETTER_HEIGHT, Box, detail_scale, stroke_px
from ml.uv.spots import MIN_SPOT_PX, Spot

_MAX_SPECK_PX = 150
_FINE_SPECK_PX = 32
"""Above this, it takes a denser shower to show that dots are noise."""
_ALWAYS_SPECK_PX = 8
_SIZE_STEP = 1.42
_CELL_PX = 14
_GRID_PX = 4


def without_clutter(
    spots_by_frame: Sequence[list[Spot]], graphics: Image
) -> tuple[list[list[Spot]], list[list[Spot]]]:
    """Each frame's spots of discharge, and those that are only probably noise.

    `graphics` is set where the camera's fixed text and lines are.
    """
    spots = [spot for spots in spots_by_frame for spot in spots]
    clutter, doubtful = _specks(spots, len(spots_by_frame), graphics.shape)
    clutter.update(spot for spot in spots if _is_rule(spot, graphics.shape))
    for location in _locations([spot for spot in spots if spot not in clutter], graphics.shape):
        if _is_text(location, graphics) or _is_symbol(location, graphics.shape):
            clutter.update(location)
    return (
        [[spot for spot in spots if spot not in clutter] for spots in spots_by_frame],
        [[spot for spot in spots if spot in doubtful] for spots in spots_by_frame],
    )


def _specks(spots: list[Spot], frames: int, shape: tuple[int, ...]) -> tuple[set[Spot], set[Spot]]:
    """Discharge recurs at one place; specks fall anywhere. Each size is judged by itself.

    Returns the specks, and those of them that are larger than nearly all the others.
    """
    if not spots:
        return set(), set()
    scale = detail_scale(shape)
    areas_px = np.array([spot.area_px for spot in spots])
    centres = np.array([spot.box.centre for spot in spots])
    columns, rows = (centres // (_CELL_PX * scale)).astype(int).T
    grid = (int(shape[0] // (_CELL_PX * scale)) + 1, int(shape[1] // (_CELL_PX * scale)) + 1)
    specks = np.zeros(len(spots), bool)
    size_px, showered_px = float(MIN_SPOT_PX), 0.0
    while size_px < _MAX_SPECK_PX * scale**2:
        peers = areas_px >= 0.75 * size_px
        counts = np.zeros(grid, np.float32)
        np.add.at(counts, (rows[peers], columns[peers]), 1)
        nearby = cv2.boxFilter(counts, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
        by_chance = 9 * counts.mean()
        lone = nearby[rows, columns] < 2.5 + 2 * by_chance + 4 * np.sqrt(by_chance)
        strays = lone & (areas_px >= 0.85 * size_px) & (areas_px < 3 * size_px)
        least = max(4, frames / 25) if size_px < _FINE_SPECK_PX * scale**2 else max(8, frames / 3)
        if _is_a_shower(centres[strays], least, shape):
            showered_px = size_px
        if size_px < max(_ALWAYS_SPECK_PX, 2.1 * showered_px):  # Two specks may touch.
            specks |= lone & (areas_px >= size_px) & (areas_px < _SIZE_STEP * size_px)
        size_px *= _SIZE_STEP
    usual_px = np.quantile(areas_px[specks], 0.9) if showered_px and specks.any() else 0
    large = specks & (areas_px > _SIZE_STEP * usual_px)
    return set(compress(spots, specks)), set(compress(spots, large))


def _is_a_shower(centres: Image, least: float, shape: tuple[int, ...]) -> bool:
    return len(centres) >= least and bool(all(centres.std(0) / shape[::-1] > 0.13))


def _is_rule(spot: Spot, shape: tuple[int, ...]) -> bool:
    """A piece of the counting frame: thin, straight, and level or upright."""
    across, along = sorted(cv2.boundingRect(spot.outline)[2:])
    return across <= stroke_px(shape) * 0.6 and along >= 3.5 * across


def _locations(spots: list[Spot], shape: tuple[int, ...]) -> list[list[Spot]]:
    """Spots grouped by the place on the screen at which they appear."""
    grid = np.zeros((shape[0] // _GRID_PX + 1, shape[1] // _GRID_PX + 1), np.uint8)
    cells = (np.array([spot.box for spot in spots], int) // _GRID_PX).tolist()
    for x, y, width, height in cells:
        cv2.rectangle(grid, (x - 1, y - 1), (x + width, y + height), 255, cv2.FILLED)
    labels = cv2.connectedComponents(grid)[1]
    locations = defaultdict(list)
    for spot, (x, y, _, _) in zip(spots, cells, strict=True):
        locations[labels[y, x]].append(spot)
    return list(locations.values())


def _extent(location: list[Spot]) -> Box:
    return Box(*cv2.boundingRect(np.concatenate([spot.outline for spot in location])))


def _is_text(location: list[Spot], graphics: Image) -> bool:
    """A counter or clock: thin strokes, no taller than a letter, that keep to one line."""
    areas_px = np.array([spot.area_px for spot in location])
    thickness = np.array([spot.thickness_px for spot in location])
    boxes = np.array([cv2.boundingRect(spot.outline) for spot in location])
    shape, stroke = graphics.shape, stroke_px(graphics.shape)
    if thickness.max() > 1.3 * stroke or boxes[:, 3].max() > MAX_LETTER_HEIGHT * shape[0] + stroke:
        return False
    stroked = np.average(areas_px > 2.2 * thickness**2, weights=areas_px)
    extent = _extent(location)
    beside_text = extent.padded(3 * stroke, graphics).of(graphics).any()
    if extent.near_border(shape):
        return bool(stroked > (0.15 if beside_text else 0.4))
    bottoms = boxes[:, 1] + boxes[:, 3]
    on_a_line = np.average(abs(bottoms - np.median(bottoms)) <= 1, weights=areas_px)
    return bool(stroked > 0.6 and on_a_line > 0.5 and extent.width > 2 * extent.height > 14)


def _is_symbol(location: list[Spot], shape: tuple[int, ...]) -> bool:
    """A blinking lamp such as the recording dot: small, at the border, and always the same."""
    boxes = np.array([spot.box for spot in location])
    usual = Box(*np.median(boxes, axis=0).astype(int))
    if len(location) < 5 or not usual.may_be_text(shape):
        return False
    same = (abs(boxes - usual) <= 1).all(axis=1)
    return bool(np.average(same, weights=[spot.area_px for spot in location]) > 0.85)
