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

NETWORK = Path(__file__).with_name("sites.onnx")
_SIDE_STEP_PX = 32
_WIDE_VIEW = 4
_WIDE_SITE_PX = 17
"""The side, in the wide view, of a square inside the largest site that the near view knows."""
_LEAST_LIFT = 2
_LIKELY, _SURE = 0.5 * 255, 0.9 * 255
_MAX_PATCHES = 300
_MIN_GLINTS, _GLINT_SPREAD = 8, 0.12
_loaded = threading.local()


@dataclass(frozen=True, eq=False)
class Sites:
    """In the reference frame."""

    likelihood: Image
    """That discharge covers a pixel in some sample, from 0 to 255."""
    lift: Image
    """How far discharge that never goes out raises the score."""

    @property
    def likely(self) -> Image:
        return above(self.likelihood, _LIKELY)


def find_sites(summary: Sequence[Image], pure: int) -> Sites:
    shrink = round(detail_scale(summary[0].shape))
    likelihood, lift = _seen(summary, shrink, pure)
    wide_likelihood, wide_lift = _seen(summary, shrink * _WIDE_VIEW, pure)
    size = summary[0].shape[::-1]
    sites = Sites(cv2.resize(likelihood, size), cv2.resize(lift, size))
    if area_of(large := opened(above(wide_likelihood, _SURE), square(_WIDE_SITE_PX))):
        for near, far in ((sites.likelihood, wide_likelihood), (sites.lift, wide_lift)):
            cv2.max(near, cv2.resize(cv2.copyTo(far, joined_to(above(far, 1), large)), size), near)
    for box in _glints(sites):
        box.of(sites.likelihood)[:] = 0
    return Sites(sites.likelihood, sites.lift & _believed(sites))


def _glints(sites: Sites) -> list[Box]:
    """Steady dots strewn over the picture. Those of discharge would lie along a string."""
    shape, stroke = sites.lift.shape, stroke_px(sites.lift.shape)
    dots = [
        box.padded(2, sites.lift)
        for _, box in largest(sites.likely, _MAX_PATCHES)
        if max(box.width, box.height) < 1.5 * stroke and box.of(sites.lift).max() > _LEAST_LIFT
    ]
    if len(dots) < _MIN_GLINTS:
        return []
    narrowest = np.linalg.eigvalsh(np.cov([box.centre for box in dots], rowvar=False))[0]
    return dots if narrowest > (_GLINT_SPREAD * min(shape)) ** 2 else []


def _believed(sites: Sites) -> Image:
    """The network gives a lift for all that might be a site. This is where there is one."""
    believed = grown(above(sites.likelihood, _SURE), 2)
    for outline, box in largest(above(sites.lift, _LEAST_LIFT), _MAX_PATCHES):
        patch = filled(outline, box)
        lift = box.of(sites.lift) & patch
        if cv2.mean(box.of(sites.likelihood), above(lift, lift.max() / 2))[0] > _LIKELY:
            box.of(believed)[patch > 0] = 255
    return believed


def _network() -> cv2.dnn.Net:
    """Each thread has its own, since a network holds its input."""
    if not hasattr(_loaded, "network"):
        _loaded.network = cv2.dnn.readNetFromONNX(np.fromfile(NETWORK, np.uint8))
    network: cv2.dnn.Net = _loaded.network
    return network


def _seen(summary: Sequence[Image], shrink: int, pure: int) -> tuple[Image, Image]:
    """The likelihood and the lift, in a picture that is so many times smaller."""
    height, width = (side // shrink for side in summary[0].shape)
    below, beside = -height % _SIDE_STEP_PX, -width % _SIDE_STEP_PX
    planes = (cv2.resize(plane, (width, height), interpolation=cv2.INTER_AREA) for plane in summary)
    padded = [cv2.copyMakeBorder(p, 0, below, 0, beside, cv2.BORDER_REPLICATE) for p in planes]
    network = _network()
    network.setInput(network_input(np.stack(padded)[None]))
    odds, lift = network.forward()[0, :, :height, :width]
    return (
        cv2.convertScaleAbs(1 / (1 + cv2.exp(-odds.clip(-20, 20))), alpha=255),
        cv2.convertScaleAbs(lift.clip(0), alpha=LEVELS_PER_UNIT * pure / 235),
    )
