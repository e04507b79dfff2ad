"""Simulated UV video: a series of spot areas drawn as discharge, the way a camera shows it.

The shapes, the sway and the noise are assumptions; no public footage exists to fit them to.
"""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ml.measurements.series import Floats
from ml.reading.options import Overlay
from ml.simulation.scenes import drawn_scene, photographed_scene
from ml.uv.encoding import write_video
from ml.uv.picture import Image

OVERLAY_BGR = {
    Overlay.WHITE: (255, 255, 255),
    Overlay.RED: (0, 0, 255),
    Overlay.ORANGE: (0, 140, 255),
    Overlay.YELLOW: (0, 255, 255),
    Overlay.GREEN: (0, 255, 0),
    Overlay.CYAN: (255, 255, 0),
    Overlay.BLUE: (255, 0, 0),
    Overlay.MAGENTA: (255, 0, 255),
    Overlay.BLACK: (0, 0, 0),
}
_WHITE = OVERLAY_BGR[Overlay.WHITE]
_SITES = 4
_OUTLINE = np.linspace(0, 2 * np.pi, 40, endpoint=False)
_ROLL_DEG_PER_SWAY = 25
_GRAIN_ROWS = 64


def write_clip(
    path: Path,
    spot_areas_px: ArrayLike,
    *,
    seed: int,
    background: Path | Image | None = None,
    overlay: Overlay = Overlay.WHITE,
    opacity: float = 1.0,
    sway: float = 0.008,
    text: bool = True,
    counting_frame: bool = True,
    specks_per_frame: float = 3.0,
    steady_core: bool = False,
    noise: float = 2.0,
    size: tuple[int, int] = (720, 576),
    codec: str = "libx264",
    container: str | None = None,
    rate_hz: float = 25.0,
) -> Floats:
    """Write a frame for each area, and return the areas as drawn, specks not included.

    Areas are in the pixels of `size` (width, height), and are drawn to within a few percent.
    `background` is a photograph, as a file or a BGR array; with none, a string is drawn. `sway` is
    the drone's drift as a share of the width, and `noise` the sensor's in grey levels. With
    `steady_core`, one site burns in every frame that has discharge. `codec` and `container` are
    FFmpeg's names; the container follows the file's extension unless given.
    """
    areas_px = np.asarray(spot_areas_px, float)
    drawn_px = np.zeros(areas_px.size, np.float32)
    rng = np.random.default_rng(seed)
    width, height = size
    if background is None:
        scene = drawn_scene(size, rng)
    else:
        scene = photographed_scene(background, size, rng)
    along = np.append(0, rng.uniform(0.15, 1, _SITES - 1))[:, None]
    sites = ((1 - along) * scene.live_end + along * scene.earthed_end) * size
    grain = rng.standard_normal((height + _GRAIN_ROWS, width), np.float32) * noise
    grain = cv2.cvtColor(np.rint(grain).clip(-100, 100), cv2.COLOR_GRAY2BGR).astype(np.int8)
    paint = np.full((height, width, 3), OVERLAY_BGR[overlay], np.uint8)
    poses = _poses(np.arange(areas_px.size) / rate_hz, size, sway, rng)

    def pictures() -> Iterator[tuple[float, Image]]:
        for index, pose in enumerate(poses):
            picture = cv2.warpAffine(scene.picture, pose, size, borderMode=cv2.BORDER_REFLECT)
            row = rng.integers(_GRAIN_ROWS)
            picture = cv2.add(picture, grain[row : row + height], dtype=cv2.CV_8U)
            centres = sites @ pose[:, :2].T + pose[:, 2]
            mask = _discharge(areas_px[index], centres, size, steady_core, rng)
            drawn_px[index] = cv2.countNonZero(mask)
            for x, y in rng.integers(0, size, (rng.poisson(specks_per_frame), 2)):
                side = rng.integers(1, 3) * max(1, height // 540)
                mask[y : y + side, x : x + side] = 255
            cv2.copyTo(cv2.addWeighted(picture, 1 - opacity, paint, opacity, 0), mask, picture)
            if counting_frame:
                corner = (width * 4 // 5, height * 5 // 6)
                cv2.rectangle(picture, (width // 5, height // 6), corner, _WHITE, 1 + height // 720)
            if text:
                _draw_text(picture, index / rate_hz, int(drawn_px[index]))
            yield index / rate_hz, picture

    write_video(path, pictures(), size, rate_hz, codec=codec, container=container)
    return drawn_px


def _poses(
    time_s: Image, size: tuple[int, int], sway: float, rng: np.random.Generator
) -> Iterator[Image]:
    """A hovering drone's slow drift and roll, as the map from the scene to each frame."""
    rates_hz, phases = rng.uniform(0.1, 0.7, (3, 2, 1)), rng.uniform(0, 2 * np.pi, (3, 2, 1))
    waves = sway * np.sin(2 * np.pi * rates_hz * time_s + phases).mean(axis=1)
    for x, y, roll in waves.T:
        centre = (size[0] / 2, size[1] / 2)
        pose = cv2.getRotationMatrix2D(centre, roll * _ROLL_DEG_PER_SWAY, 1 + 3 * sway)
        pose[:, 2] += (x * size[0], y * size[0])
        yield pose


def _discharge(
    area_px: float, sites: Image, size: tuple[int, int], steady: bool, rng: np.random.Generator
) -> Image:
    """Ragged blobs at some of the sites, scaled until together they cover the area."""
    mask = np.zeros(size[::-1], np.uint8)
    if not area_px >= 1:
        return mask
    count = min(1 + rng.poisson(np.sqrt(area_px / mask.size) * 12), _SITES)
    chosen = np.arange(count) if steady else rng.permutation(_SITES)[:count]
    centres = sites[chosen] + rng.normal(0, size[0] * (0.001 if steady else 0.006), (count, 2))
    lobes = np.arange(2, 7)[:, None, None]
    ripples = np.cos(lobes * _OUTLINE + rng.uniform(0, 2 * np.pi, (5, count, 1))) * 0.22 / lobes
    radii = np.sqrt(rng.dirichlet(np.full(count, 4)))[:, None] * (1 + ripples.sum(axis=0))
    outlines = radii[..., None] * np.column_stack([np.cos(_OUTLINE), np.sin(_OUTLINE)])
    scale = np.sqrt(area_px / np.pi)
    for _ in range(5):
        mask[:] = 0
        for outline in centres[:, None] + outlines * scale:
            cv2.fillPoly(mask, [np.rint(outline * 16).astype(np.int32)], 255, shift=4)
        ratio = area_px / max(cv2.countNonZero(mask), 1)
        if abs(ratio - 1) < 0.01:
            break
        scale *= np.sqrt(ratio)
    return mask


def _draw_text(picture: Image, time_s: float, count: int) -> None:
    height, width = picture.shape[:2]
    minutes, seconds = divmod(int(time_s), 60)
    for words, x, y in (
        ("SIMULATED", 0.03, 0.06),
        (f"00:{minutes:02}:{seconds:02}", 0.8, 0.06),
        ("GAIN 70%", 0.03, 0.96),
        (f"COUNT {count}", 0.72, 0.96),
    ):
        origin, scale = (round(x * width), round(y * height)), height / 900
        cv2.putText(picture, words, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, _WHITE, 1, cv2.LINE_AA)
