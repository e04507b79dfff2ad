"""Where discharge burns in a window, as a small network tells from its summary.

A steady corona never goes out, so it hides in the background; scenery that moves by itself rises
above the background as discharge does. No fixed rule tells them apart as well.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ml.uv.lookalikes import Lookalike, find_lookalikes
from ml.uv.picture import Image
from ml.uv.shapes import (
    Box,
    above,
    area_of,
    detail_scale,
    filled,
    grown,
    joined_to,
    largest,
    opened,
    square,
    stroke_px,
)
from ml.uv.summary import LEVELS_PER_UNIT, network_input

NETWORK = Path(__file__).with_name("locations.onnx")
_SIDE_STEP_PX = 32
_WIDE_VIEW = 4
_WIDE_LOCATION_PX = 17
"""The side, in the wide view, of a square inside the largest location that the near view knows."""
_LEAST_LIFT = 2
_LIKELY, _SURE = 0.5 * 255, 0.9 * 255
_BELIEVED_LOG_ODDS, _BELIEVED_OPACITY, _BELIEVED_RADIUS_PX = 2.0, 0.35, 14
_STEADY_PART = 0.5
_MAX_PATCHES = 300
_MIN_GLINTS, _GLINT_SPREAD = 8, 0.12
_SIGMOID = np.rint(255 / (1 + np.exp((128 - np.arange(256)) / 16))).astype(np.uint8)
"""From log odds in sixteenths, with even odds at 128."""
_loaded = threading.local()


@dataclass(frozen=True, eq=False)
class DischargeLocations:
    """In the reference frame."""

    likely: Image
    """Where discharge is believed to show in some sample."""
    lift: Image
    """How far discharge that never goes out raises the score."""
    lookalikes: Sequence[Lookalike]


def find_locations(summary: Sequence[Image], pure: int, may_glint: bool) -> DischargeLocations:
    """`may_glint` says that sunlight can look like the overlay."""
    shrink, size = round(detail_scale(summary[0].shape)), summary[0].shape[::-1]
    near_view = _shrunk(summary, shrink)
    odds, lift = _seen(near_view, pure, wide=False)
    likelihood, lift = cv2.resize(_likelihood(odds), size), cv2.resize(lift, size)
    wide_odds, wide_lift = _seen(_shrunk(near_view, _WIDE_VIEW), pure, wide=True)
    wide_likelihood = _likelihood(wide_odds)
    if area_of(large := opened(above(wide_likelihood, _SURE), square(_WIDE_LOCATION_PX))):
        for near, far in ((likelihood, wide_likelihood), (lift, wide_lift)):
            cv2.max(near, cv2.resize(cv2.copyTo(far, joined_to(above(far, 1), large)), size), near)
    lookalikes = find_lookalikes(summary, odds, lift, above(likelihood, _LIKELY), pure)
    for each in lookalikes:
        if (
            not each.with_glow
            and each.log_odds > _BELIEVED_LOG_ODDS
            and each.opacity(pure) > _BELIEVED_OPACITY
            and each.radius_px < _BELIEVED_RADIUS_PX * shrink
        ):
            _believe(each, likelihood, lift, summary, pure)
    for box in _glints(likelihood, lift) if may_glint else ():
        box.of(likelihood)[:] = 0
    lift = cv2.bitwise_and(lift, _believed(likelihood, lift))
    return DischargeLocations(above(likelihood, _LIKELY), lift, lookalikes)


def _believe(
    each: Lookalike, likelihood: Image, lift: Image, summary: Sequence[Image], pure: int
) -> None:
    """Add a lookalike to both maps, in place, unless the network has already placed it."""
    box = each.box(1.2, likelihood)
    disc, floor, peak = each.disc(1, box), box.of(summary[0]), box.of(summary[2])
    if each.steady:
        risen = (floor * (pure / 235) - each.outside).clip(0, 255).astype(np.uint8)
        height = cv2.mean(risen, disc)[0]
        flicker = cv2.mean(cv2.subtract(peak, floor), disc)[0]
        placed = cv2.mean(cv2.bitwise_and(box.of(lift), above(box.of(likelihood), _SURE)), disc)[0]
        if flicker > height or placed > _STEADY_PART * height:
            return
        cv2.max(box.of(lift), risen & each.disc(1.2, box), box.of(lift))
    box.of(likelihood)[disc > 0] = 255


def _glints(likelihood: Image, lift: Image) -> list[Box]:
    """Steady dots strewn over the picture. Those of discharge would most likely line a string."""
    stroke = stroke_px(lift.shape)
    dots = [
        box.padded(2, lift)
        for _, box in largest(above(likelihood, _LIKELY), _MAX_PATCHES)
        if max(box.width, box.height) < 1.5 * stroke and box.of(lift).max() > _LEAST_LIFT
    ]
    if len(dots) < _MIN_GLINTS:
        return []
    narrowest = np.linalg.eigvalsh(np.cov([box.centre for box in dots], rowvar=False))[0]
    return dots if narrowest > (_GLINT_SPREAD * min(lift.shape)) ** 2 else []


def _believed(likelihood: Image, lift: Image) -> Image:
    """The network gives a lift for all that might be discharge. This is where there is some."""
    believed = grown(above(likelihood, _SURE), 2)
    for outline, box in largest(above(lift, _LEAST_LIFT), _MAX_PATCHES):
        patch = filled(outline, box)
        lifted = box.of(lift) & patch
        if cv2.mean(box.of(likelihood), above(lifted, lifted.max() / 2))[0] > _LIKELY:
            box.of(believed)[patch > 0] = 255
    return believed


def _likelihood(log_odds: Image) -> Image:
    """From 0 to 255."""
    return cv2.LUT(cv2.convertScaleAbs(cv2.max(log_odds, -8), alpha=16, beta=128), _SIGMOID)


def _network(wide: bool) -> cv2.dnn.Net:
    """One for each thread and view: a network holds its input, and is slow to change its size."""
    networks: dict[bool, cv2.dnn.Net] = vars(_loaded).setdefault("networks", {})
    if wide not in networks:
        networks[wide] = cv2.dnn.readNetFromONNX(np.fromfile(NETWORK, np.uint8))
    return networks[wide]


def _shrunk(planes: Sequence[Image], times: int) -> Sequence[Image]:
    if times == 1:
        return planes
    height, width = (side // times for side in planes[0].shape)
    return [cv2.resize(plane, (width, height), interpolation=cv2.INTER_AREA) for plane in planes]


def _seen(summary: Sequence[Image], pure: int, wide: bool) -> tuple[Image, Image]:
    """The log odds and the lift."""
    height, width = summary[0].shape
    below, beside = -height % _SIDE_STEP_PX, -width % _SIDE_STEP_PX
    padded = [cv2.copyMakeBorder(p, 0, below, 0, beside, cv2.BORDER_REPLICATE) for p in summary]
    network = _network(wide)
    network.setInput(network_input(np.stack(padded)[None]))
    odds, lift = network.forward()[0, :, :height, :width]
    return odds, cv2.convertScaleAbs(lift.clip(0), alpha=LEVELS_PER_UNIT * pure / 235)
