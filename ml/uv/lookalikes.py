"""Patches that look like the overlay, each with the odds that it is discharge.

A steady, tiny or translucent spot can look just like a stone or a glint. The likeliest are
counted, and the rest make up the upper count.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ml.uv.picture import Image
from ml.uv.rounds import Rounds
from ml.uv.shapes import (
    Box,
    above,
    area_of,
    filled,
    grown,
    joined_to,
    largest,
    opened,
    ring,
    square,
)

_PURE = 235
_CANDIDATES, _PURE_CANDIDATES = 48, 24
_LEAST_NETWORK_ODDS, _MOST_NETWORK_ODDS = -5, 1.5
_LEAST_STEP = 0.12
_FLICKER_LEVELS = 25
_WEIGHTS, _BIAS = np.array([1.9, 2.5, -4.5, 1.4]), 1.8
"""For the network's log odds, step, unevenness and log radius: a logistic fit to simulated dots."""
_LARGE, _LARGE_WEIGHT = np.log(13), 5
"""The network seldom overlooks discharge of a greater radius than this."""
_NEARLY_PURE, _PURE_NETWORK_ODDS, _MOST_PURE_LOG_ODDS = 223, -1.5, 0.4
_SPECK_RADIUS_PX, _DOT_RADIUS_PX = 2.5, 8
_PATCH_ODDS, _PATCH_SIDE_PX, _PATCH_LIFT = -2.2, 9, 12


@dataclass(frozen=True)
class Lookalike:
    """In the reference frame. If it is not round, the radius only stands for its area."""

    x: float
    y: float
    radius_px: float
    inside: float
    outside: float
    """The scores in its middle and around it."""
    log_odds: float
    steady: bool
    with_glow: bool = False
    """Its area takes in the glow around it, so it seems larger and fainter than it would count."""

    @property
    def area_px(self) -> float:
        return math.pi * self.radius_px**2

    def opacity(self, pure: int) -> float:
        return (self.inside - self.outside) / max(pure - self.outside, 1)

    def box(self, reach: float, within: Image) -> Box:
        """Out to `reach` times its radius."""
        x, y = (
            int(np.clip(at, 0, end - 1))
            for at, end in zip((self.x, self.y), within.shape[::-1], strict=True)
        )
        return Box(x, y, 1, 1).padded(round(reach * self.radius_px) + 1, within)

    def disc(self, reach: float, box: Box) -> Image:
        """A mask of the box."""
        mask = np.zeros((box.height, box.width), np.uint8)
        centre = round(self.x) - box.x, round(self.y) - box.y
        return cv2.circle(mask, centre, round(reach * self.radius_px) + 1, 255, cv2.FILLED)


def find_lookalikes(
    summary: Sequence[Image], odds: Image, lift: Image, likely: Image, pure: int
) -> list[Lookalike]:
    """From the network's log odds, which may be for a smaller picture, its lift and its verdict."""
    odds = cv2.GaussianBlur(odds, (9, 9), 1.5)
    rounds = sorted(_rounds(summary, odds, likely, pure), key=lambda each: -each.log_odds)
    return [*apart(rounds), *_patches(summary, odds, lift, pure)]


def pure_patches(floor: Image, pure: int, touching: Image | None) -> Iterator[Lookalike]:
    """Steady patches of the overlay's very colour, whatever their shape."""
    patches = opened(above(floor, _NEARLY_PURE * pure / _PURE), square(2))
    if touching is not None:
        patches = joined_to(patches, touching)
    for outline, tight in largest(patches, _PURE_CANDIDATES):
        box = tight.padded(6, floor)
        inside = cv2.bitwise_and(filled(outline, box), box.of(patches))
        level, around = (cv2.mean(box.of(floor), mask)[0] for mask in (inside, ring(inside, 2, 4)))
        radius_px = math.sqrt(area_of(inside) / math.pi)
        yield Lookalike(*tight.centre, radius_px, level, around, _MOST_PURE_LOG_ODDS, True)


def apart(lookalikes: Sequence[Lookalike]) -> list[Lookalike]:
    """The first of those that lie at one place."""
    centres = np.array([complex(each.x, each.y) for each in lookalikes])
    radii_px = np.array([each.radius_px for each in lookalikes])
    same = abs(centres[:, None] - centres) < radii_px
    return [each for n, each in enumerate(lookalikes) if not same[n, :n].any()]


def _rounds(summary: Sequence[Image], odds: Image, likely: Image, pure: int) -> Iterator[Lookalike]:
    """Circles fitted where the network's odds peak, and to dots of the overlay's very colour."""
    floor, mean, peak = summary[:3]
    scale = floor.shape[1] / odds.shape[1]
    peaks = cv2.findNonZero(
        cv2.compare(odds, np.maximum(grown(odds, 4), _LEAST_NETWORK_ODDS), cv2.CMP_GE)
    )
    columns, rows = np.empty((2, 0), int) if peaks is None else peaks.reshape(-1, 2).T.astype(int)
    best = np.argsort(-odds[rows, columns], kind="stable")[:_CANDIDATES]
    dots = largest(opened(above(floor, _NEARLY_PURE), square(3)), _PURE_CANDIDATES)
    places = np.append(
        (columns + 1j * rows + 0.5 + 0.5j)[best] * scale, [complex(*box.centre) for _, box in dots]
    ) - (0.5 + 0.5j)
    at, network = _at(places, floor), odds[_at(places / scale, odds)]
    flickers = (peak[at] - floor[at] > _FLICKER_LEVELS) & (likely[at] == 0)
    for picture, sized_in, chosen in ((floor, mean, ~flickers), (peak, peak, flickers)):
        if not chosen.any():
            continue
        rounds = Rounds.fitted(picture, sized_in, places[chosen], scale)
        measures = (
            rounds.centres.real,
            rounds.centres.imag,
            rounds.radii_px,
            rounds.inside * pure / _PURE,
            rounds.outside * pure / _PURE,
            _log_odds(rounds, network[chosen], scale, picture is floor),
        )
        stand_out = np.array(measures).T[rounds.step > _LEAST_STEP]
        for x, y, radius_px, inside, outside, log_odds in stand_out.tolist():
            yield Lookalike(x, y, radius_px, inside, outside, log_odds, picture is floor)


def _at(places: Image, image: Image) -> tuple[Image, Image]:
    height, width = image.shape
    return places.imag.astype(int).clip(0, height - 1), places.real.astype(int).clip(0, width - 1)


def _log_odds(rounds: Rounds, network: Image, scale: float, steady: bool) -> Image:
    size = np.log(rounds.radii_px / scale + 0.5)
    by_shape = _WEIGHTS[1:] @ np.array([rounds.step, rounds.unevenness, size]) + _BIAS
    by_shape -= _LARGE_WEIGHT * np.maximum(size - _LARGE, 0) * (network < _MOST_NETWORK_ODDS)
    log_odds = by_shape + _WEIGHTS[0] * np.minimum(network, _MOST_NETWORK_ODDS)
    # The network takes a dot on a disc for a highlight, which nothing in the picture can prove.
    if_pure = np.minimum(by_shape + _WEIGHTS[0] * _PURE_NETWORK_ODDS, _MOST_PURE_LOG_ODDS)
    radii_px = rounds.radii_px / scale
    is_dot = (radii_px > (0 if steady else _SPECK_RADIUS_PX)) & (radii_px < _DOT_RADIUS_PX)
    found: Image = np.where(
        is_dot & (rounds.inside > _NEARLY_PURE), np.maximum(log_odds, if_pure), log_odds
    )
    return found


def _patches(summary: Sequence[Image], odds: Image, lift: Image, pure: int) -> Iterator[Lookalike]:
    """Broad, steady patches of any shape, out to where the network is unsure of them."""
    floor, _, peak = summary[:3]
    scale = floor.shape[1] / odds.shape[1]
    for outline, small in largest(
        opened(above(odds, _PATCH_ODDS).astype(np.uint8), square(_PATCH_SIDE_PX)), 12
    ):
        network = cv2.mean(small.of(odds), filled(outline, small))[0]
        outline = ((outline + 0.5) * scale).astype(np.int32)
        tight = Box(*cv2.boundingRect(outline))
        box = tight.padded(max(tight.width, tight.height) // 4 + 6, floor)
        inside = filled(outline, box)
        height = float(np.quantile(box.of(lift)[inside > 0], 0.9))
        flicker = cv2.mean(cv2.subtract(box.of(peak), box.of(floor)), inside)[0]
        if height < _PATCH_LIFT or flicker > 0.6 * height:
            continue
        inside |= above(box.of(lift), height / 2)
        level, around = (
            cv2.mean(box.of(floor), m)[0] * pure / _PURE for m in (inside, ring(inside, 2, 4))
        )
        radius_px = math.sqrt(area_of(inside) / math.pi)
        log_odds = _WEIGHTS[0] * (network - _PATCH_ODDS) - 2
        yield Lookalike(*tight.centre, radius_px, level, around, log_odds, True, with_glow=True)
