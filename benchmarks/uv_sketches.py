"""Trial clips drawn the quick way, sharing no drawing or encoding code with the project."""

from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

COLOURS_BGR = {
    "white": (255, 255, 255),
    "red": (30, 30, 255),
    "blue": (255, 60, 20),
    "black": (0, 0, 0),
    "rainbow": None,
}
WHITE = COLOURS_BGR["white"]


@dataclass(frozen=True)
class Sketch:
    seed: int
    colour: str = "white"
    opacity: float = 1.0
    radius_px: float = 12
    flicker: float = 0.3
    """The spread of the radius, as a share of it."""
    duty: float = 1.0
    """The share of frames in which a site burns."""
    sites: int = 1
    spread: float = 0.17
    """How far from the middle a site may lie, as a share of the picture."""
    stretch: float = 1.0
    jitter_px: float = 0.0
    blur_px: float = 0.0
    sway_px: float = 0.0
    whole_pixels: bool = False
    noise: float = 0.0
    specks: int = 0
    graphics: bool = False
    nuisance: str = ""
    """One of "parallax", "glints" and "outside": flashes beyond the counting frame."""
    codec: str = "mp4v"
    frames: int = 75
    size: tuple[int, int] = (640, 480)

    @property
    def overlay(self) -> str:
        """As a setup would state it."""
        return "red" if self.colour == "rainbow" else self.colour

    @property
    def is_steady(self) -> bool:
        return self.duty == 1 and self.flicker <= 0.05 and not self.jitter_px

    @property
    def is_soft(self) -> bool:
        return self.blur_px > 0

    def write(self, path: Path, photo) -> np.ndarray:
        """Returns the true areas: the pixels more than half covered."""
        true_px = []
        pictures = self._pictures(cv2.resize(photo, self.size), true_px)
        if self.codec == "mp4v":
            writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 25, self.size)
            for picture in pictures:
                writer.write(picture)
            writer.release()
        else:
            with av.open(path, "w") as out:
                stream = out.add_stream("libx264", 25)
                stream.width, stream.height = self.size
                for picture in pictures:
                    out.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
                out.mux(stream.encode())
        return np.array(true_px, float)

    def _pictures(self, scene, true_px):
        rng, (width, height) = np.random.default_rng(self.seed), self.size
        sites = rng.uniform(0.5 - self.spread, 0.5 + self.spread, (self.sites, 2)) * self.size
        glints = rng.uniform(0.1, 0.9, (12, 2)) * self.size
        grain = rng.normal(0, self.noise, (height + 50, width, 3)).round().astype(np.int8)
        for index in range(self.frames):
            shift = self.sway_px * np.array([np.sin(index / 8), np.sin(index / 11 + 1)])
            shift = shift.round() if self.whole_pixels else shift
            picture = self._moved(scene, shift)
            if self.nuisance == "parallax":  # The top is far off, and moves the other way.
                picture[: height * 3 // 10] = self._moved(scene, -shift / 2)[: height * 3 // 10]
            for glint in glints + shift if self.nuisance == "glints" else ():
                shade = [int(rng.integers(170, 256))] * 3
                cv2.circle(picture, glint.astype(int), int(rng.integers(1, 3)), shade, -1)
            picture = cv2.add(picture, grain[rng.integers(50) :][:height], dtype=cv2.CV_8U)
            cover = self._cover(sites + shift, rng)
            true_px.append(np.count_nonzero(cover > 127))
            if self.nuisance == "outside":
                cv2.circle(cover, (width // 10, height // 2), int(rng.integers(4, 16)), 255, -1)
            for x, y in rng.integers(0, self.size, (self.specks, 2)):
                cover[y : y + 2, x : x + 2] = 255
            alpha = cover * np.float32(self.opacity / 255)
            picture = cv2.blendLinear(self._paint(cover), picture, alpha, 1 - alpha)
            if self.graphics:
                corner = (width * 4 // 5, height * 4 // 5)
                cv2.rectangle(picture, (width // 5, height // 5), corner, WHITE, 1 + self.seed % 2)
                cv2.putText(picture, f"UV GAIN 70  {index / 25:05.2f}", (10, 28), 0, 0.7, WHITE, 2)
                cv2.putText(picture, f"COUNT {true_px[-1]}", (10, height - 14), 0, 0.7, WHITE, 2)
            yield picture

    def _moved(self, scene, shift):
        pose = np.column_stack([np.eye(2), shift])
        return cv2.warpAffine(scene, pose, self.size, borderMode=cv2.BORDER_REFLECT)

    def _cover(self, sites, rng):
        cover = np.zeros(self.size[::-1], np.uint8)
        for site in sites[rng.random(len(sites)) < self.duty]:
            radius = self.radius_px * rng.lognormal(0, self.flicker)
            centre = np.rint(rng.normal(site, self.jitter_px)).astype(int)
            axes = (round(radius * self.stretch), round(radius))
            cv2.ellipse(cover, centre, axes, 30, 0, 360, 255, -1)
        return cv2.GaussianBlur(cover, (0, 0), self.blur_px) if self.blur_px else cover

    def _paint(self, cover):
        if colour := COLOURS_BGR[self.colour]:
            return cv2.merge([np.full_like(cover, level) for level in colour])
        depth = cv2.distanceTransform(np.uint8(cover > 127), cv2.DIST_L2, 3)
        heat = cv2.convertScaleAbs(depth, alpha=200 / max(depth.max(), 1), beta=30)
        return cv2.applyColorMap(heat, cv2.COLORMAP_JET)


def random_sketch(seed: int, activity: str) -> Sketch:
    """`activity` is "steady", "flickering" or "none"."""
    rng = np.random.default_rng([seed, 2])

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    radius_px = pick(3, 6, 10, 16, 28)
    nuisance = pick("", "", "", "", "", "parallax", "glints", "outside")
    steady = activity == "steady"
    sites = pick(1, 1, 2, 4, 10 if radius_px < 10 else 1)
    return Sketch(
        seed,
        colour=pick(*["white"] * 6, "red", "red", "blue", "black", "rainbow"),
        opacity=pick(1.0, 1.0, 1.0, 0.8, 0.5),
        radius_px=radius_px,
        flicker=pick(0, 0.05) if steady else pick(0.15, 0.35),
        duty={"steady": 1, "flickering": pick(1, 1, 1, 1, 0.7, 0.7, 0.1), "none": 0}[activity],
        sites=sites,
        spread=0.27 if sites == 10 else 0.17,
        stretch=pick(1, 1, 1.6),
        jitter_px=0 if steady else pick(0, 0, 1, 4),
        blur_px=pick(0, 0, min(radius_px / 4, 2), radius_px / 3),
        sway_px=pick(0, 3, 8) or 3 * (nuisance == "parallax"),
        whole_pixels=pick(False, True),
        noise=pick(0, 2, 4),
        specks=pick(0, 5, 20),
        graphics=pick(False, True, True) or nuisance == "outside",
        nuisance=nuisance,
        codec=pick("mp4v", "mp4v", "h264"),
        size=pick((640, 480), (720, 576)),
    )
