"""Trial clips with known areas, drawn in several unrelated ways so that no one style is favoured.

Each style is a function that returns one frame's coverage, from 0 to 1, for an area and a place.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ml.reading.options import Overlay
from ml.simulation.video import OVERLAY_BGR, write_clip
from ml.uv.encoding import write_video

RATE_HZ = 25


def discs(shape, area_px, centre, rng):
    cover = np.zeros(shape, np.uint8)
    cv2.circle(cover, np.rint(centre).astype(int).tolist(), round(np.sqrt(area_px / np.pi)), 1, -1)
    return cover.astype(np.float32)


def ellipses(shape, area_px, centre, rng):
    cover = np.zeros(shape, np.uint8)
    stretch, diameter = rng.uniform(1, 1.5), 2 * np.sqrt(area_px / np.pi)
    outline = (tuple(centre), (diameter * stretch, diameter / stretch), rng.uniform(0, 180))
    cv2.ellipse(cover, outline, 255, -1, cv2.LINE_AA)
    return cover.astype(np.float32) / 255


def gaussians(shape, area_px, centre, rng):
    """The true area is that above half the peak."""
    rows, columns = (
        0.5
        ** ((np.arange(n, dtype=np.float32) - np.float32(at)) ** 2 / np.float32(area_px / np.pi))
        for n, at in zip(shape, centre[::-1], strict=True)
    )
    return np.outer(rows, columns)


def photons(shape, area_px, centre, rng):
    """A cloud of dots that merge in the middle, as an image intensifier shows."""
    cover = np.zeros(shape, np.uint8)
    for dot in rng.normal(centre, np.sqrt(area_px) / 4, (1 + int(area_px / 18), 2)):
        cv2.circle(cover, dot.astype(int).tolist(), 3, 1, -1)
    return cover.astype(np.float32)


STYLES = {style.__name__: style for style in (discs, ellipses, gaussians, photons)}


def area_series(kind, typical_px, frames, rng):
    flicker = typical_px * rng.lognormal(0, 0.6, frames)
    return {
        "flickering": flicker * (rng.random(frames) < 0.8),
        "steady": typical_px * 0.5 + flicker * 0.5,
        "constant": typical_px * rng.normal(1, 0.03, frames),
        "rare": flicker * (rng.permutation(frames) < 4),
        "none": np.zeros(frames),
    }[kind]


@dataclass(frozen=True)
class ClipRecipe:
    seed: int
    style: str = "discs"
    """A key of STYLES, or "simulator" for the project's own."""
    series: str = "flickering"
    typical_px: float = 600
    overlay: Overlay = Overlay.WHITE
    opacity: float = 1.0
    blobs: int = 1
    jitter_px: float = 0.0
    sway_px: float = 0.0
    noise: float = 2.0
    specks: int = 0
    graphics: bool = False
    exposure_swing: float = 0.0
    frames: int = 100
    size: tuple[int, int] = (720, 576)

    @property
    def is_steady(self) -> bool:
        return self.series == "constant"

    @property
    def is_soft(self) -> bool:
        return self.style == "gaussians"

    def write(self, path: Path, photo) -> np.ndarray:
        """Returns the true areas. `photo` is a BGR picture."""
        rng = np.random.default_rng(self.seed)
        areas_px = area_series(self.series, self.typical_px, self.frames, rng)
        if self.style == "simulator":
            return write_clip(
                path,
                areas_px,
                seed=self.seed,
                background=photo,
                overlay=self.overlay,
                opacity=self.opacity,
                sway=self.sway_px / self.size[0],
                text=self.graphics,
                counting_frame=self.graphics,
                specks_per_frame=self.specks,
                steady_core=self.series in ("steady", "constant"),
                noise=self.noise,
                size=self.size,
            )
        true_px = np.zeros(self.frames)
        scene = cv2.resize(photo, self.size, interpolation=cv2.INTER_AREA)
        write_video(path, self._pictures(scene, areas_px, true_px, rng), self.size, RATE_HZ)
        return true_px

    def _pictures(self, scene, areas_px, true_px, rng):
        shape = scene.shape[:2]
        places = rng.uniform(0.3, 0.7, (self.blobs, 2)) * self.size
        paint = np.full_like(scene, OVERLAY_BGR[self.overlay])
        grain = rng.normal(0, self.noise, (shape[0] + 50, shape[1], 3)).round().astype(np.int8)
        for index, area_px in enumerate(areas_px):
            shift = self.sway_px * np.array([np.sin(index / 9), 0.6 * np.cos(index / 13)])
            shift += rng.normal(0, self.sway_px / 20, 2)
            pose = np.column_stack([np.eye(2), shift])
            picture = cv2.warpAffine(scene, pose, self.size, borderMode=cv2.BORDER_REFLECT)
            exposure = 1 + self.exposure_swing * np.sin(index / 15)
            row = rng.integers(50)
            picture = cv2.addWeighted(picture, exposure, grain[row:][: shape[0]], 1, 0, dtype=0)
            cover = np.zeros(shape, np.float32)
            for place in places if area_px else ():
                centre = place + shift + rng.normal(0, self.jitter_px, 2)
                cover = np.maximum(
                    cover, STYLES[self.style](shape, area_px / self.blobs, centre, rng)
                )
            true_px[index] = np.count_nonzero(cover > 0.5)
            for speck in rng.integers(0, self.size, (self.specks, 2)):
                cv2.circle(cover, speck.tolist(), int(rng.integers(0, 3)), 1, -1)
            cover *= self.opacity
            picture = cv2.blendLinear(paint, picture, cover, 1 - cover)
            if self.graphics:
                self._draw_graphics(picture, index, int(true_px[index]))
            yield index / RATE_HZ, picture

    def _draw_graphics(self, picture, index, count):
        width, height = self.size
        white, font = (255, 255, 255), cv2.FONT_HERSHEY_DUPLEX
        left = width // 4 + (min(max(index - 40, 0), 20) if self.seed % 3 == 0 else 0)
        cv2.rectangle(picture, (left, height // 5), (left + width // 2, height * 4 // 5), white, 2)
        clock = f"2027-03-03 06:12:{index // RATE_HZ + 8:02}"
        for text, x, y in (
            (clock, 0.02, 0.06),
            (f"{count * 7 + index:05}", 0.45, 0.88),
            ("GAIN 120", 0.02, 0.96),
        ):
            origin = (int(x * width), int(y * height))
            cv2.putText(picture, text, origin, font, height / 750, white, 2)
        if index // 12 % 2:
            cv2.circle(picture, (width - 40, 30), 9, (0, 0, 255), -1)


def random_recipe(seed: int, activity: str) -> ClipRecipe:
    """`activity` is "steady", "flickering" or "none"."""
    rng = np.random.default_rng([seed, 1])

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    flickering = pick("flickering", "flickering", "steady", "steady", "rare")
    return ClipRecipe(
        seed,
        style=pick(*STYLES, "simulator"),
        series={"steady": "constant", "flickering": flickering, "none": "none"}[activity],
        typical_px=pick(100, 300, 1000, 3000, 12000),
        overlay=pick(Overlay.WHITE, pick(*list(Overlay)[1:])),
        opacity=pick(1.0, 1.0, 0.6),
        blobs=pick(1, 1, 3),
        jitter_px=pick(0, 2, 8) * (activity != "steady"),
        sway_px=pick(0, 4, 12),
        noise=pick(1, 2, 4),
        specks=pick(0, 3, 12),
        graphics=pick(False, True, True),
        exposure_swing=pick(0, 0, 0.04),
    )


def plain_threshold(path: Path) -> np.ndarray:
    """The paper's method as one would first write it: the white pixels of each grey frame."""
    capture, areas_px = cv2.VideoCapture(str(path)), []
    while (frame := capture.read()[1]) is not None:
        grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
        areas_px.append(cv2.countNonZero(cv2.threshold(grey, 240, 255, cv2.THRESH_BINARY)[1]))
    capture.release()
    return np.array(areas_px)
