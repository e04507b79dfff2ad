"""Backgrounds for simulated discharge: a drawn insulator string, or a photograph."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ml.errors import InputError
from ml.uv.picture import Image, resized

Point = tuple[float, float]
_DRAWN_SIZE = (1440, 1152)
_DISCS = 9
_GLAZES_BGR = ((52, 66, 112), (128, 146, 104), (150, 150, 146))  # Brown, glass and grey.


@dataclass(frozen=True, eq=False)
class Scene:
    """A BGR picture, and the ends of the string in it as shares of its width and height."""

    picture: Image
    live_end: Point
    earthed_end: Point


def photographed_scene(
    photo: Path | Image, size: tuple[int, int], rng: np.random.Generator
) -> Scene:
    """Discharge falls along a random line through the middle, whatever the photograph shows."""
    picture = cv2.imread(str(photo)) if isinstance(photo, Path) else photo
    if picture is None:
        raise InputError("The background cannot be read as a picture. Choose a JPEG or PNG file.")
    left, right = rng.uniform(0.35, 0.65, 2)
    return Scene(resized(picture, size), (0.68, right), (0.32, left))


def drawn_scene(size: tuple[int, int], rng: np.random.Generator) -> Scene:
    """A suspension string under its cross-arm, before hills on an overcast morning."""
    width, height = _DRAWN_SIZE
    picture = _landscape(rng)
    x = round(width * rng.uniform(0.46, 0.58))
    top, bottom = round(height * 0.27), round(height * 0.7)
    _draw_steelwork(picture, x, top, bottom)
    glaze = np.array(_GLAZES_BGR[rng.integers(len(_GLAZES_BGR))], float)
    for y in np.linspace(bottom, top, _DISCS):
        _draw_disc(picture, x, round(y), glaze)
    return Scene(resized(picture, size), (x / width, bottom / height), (x / width, top / height))


def _billows(rng: np.random.Generator, size: tuple[int, int], cells: int) -> Image:
    """Noise of about unit spread, with detail at several scales."""
    layers = (rng.standard_normal((cells << n, cells << n), np.float32) / 2**n for n in range(5))
    total: Image = np.sum([cv2.resize(a, size, interpolation=cv2.INTER_CUBIC) for a in layers], 0)
    return total


def _landscape(rng: np.random.Generator) -> Image:
    width, height = size = (_DRAWN_SIZE[0] // 4, _DRAWN_SIZE[1] // 4)
    depth = np.linspace(0, 1, height)[:, None, None]
    picture: Image = (1 - depth) * (168, 142, 118) + depth * (196, 188, 178)
    picture = picture + 9 * _billows(rng, size, 4)[..., None]
    for level, colour in ((0.7, (150, 140, 122)), (0.79, (104, 116, 94)), (0.89, (62, 92, 70))):
        ridge = level + 0.022 * _billows(rng, (width, 1), 3)[..., None]
        ground = np.add(colour, 5 * _billows(rng, size, 14)[..., None])
        picture += np.clip((depth - ridge) * height, 0, 1) * (ground - picture)
    return resized(picture.clip(0, 255).astype(np.uint8), _DRAWN_SIZE)


def _draw_steelwork(picture: Image, x: int, top: int, bottom: int) -> None:
    def bar(start: tuple[int, int], end: tuple[int, int], thickness: int) -> None:
        cv2.line(picture, start, end, (70, 68, 66), thickness, cv2.LINE_AA)
        cv2.line(picture, start, end, (116, 114, 110), thickness // 3, cv2.LINE_AA)

    width, height = _DRAWN_SIZE
    arm, leg = top - 100, 230
    for y in range(-70, height, 240):
        bar((0, y), (leg - 20, y + 240), 9)
        bar((0, y + 240), (leg - 20, y), 9)
    bar((leg - 20, 0), (leg - 20, height), 22)
    posts = np.linspace(leg - 20, x + 40, 6).astype(int)
    rafters = np.linspace(10, arm - 10, 6).astype(int)
    for n in range(5):
        bar((posts[n], arm), (posts[n + 1], rafters[n + 1]), 8)
        bar((posts[n], arm), (posts[n], rafters[n]), 8)
    bar((posts[0], rafters[0]), (posts[-1], rafters[-1]), 15)
    bar((posts[0], arm), (posts[-1], arm), 18)
    bar((x, arm), (x, bottom + 80), 13)
    bar((0, bottom + 190), (x, bottom + 85), 12)
    bar((x, bottom + 85), (width, bottom + 130), 12)
    bar((x - 45, bottom + 90), (x + 45, bottom + 88), 26)


def _draw_disc(picture: Image, x: int, y: int, glaze: Image) -> None:
    def shape(dx: int, dy: int, axes: tuple[int, int], colour: Image, start: int = 0) -> None:
        cv2.ellipse(
            picture, (x + dx, y + dy), axes, 0, start, 360, colour.tolist(), -1, cv2.LINE_AA
        )

    shape(0, -12, (25, 32), np.array((84, 82, 80)), 180)
    shape(0, 0, (98, 24), glaze, 180)
    shape(-30, -11, (36, 6), glaze * 0.6 + 85)
    for rib, radius in enumerate(range(98, 20, -13)):
        shape(0, 3, (radius, radius // 6), glaze * (0.8 if rib % 2 == 0 else 0.5))
