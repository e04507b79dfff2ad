"""Scraps of scenery, crowded with things that might be taken for discharge."""

from collections.abc import Sequence

import cv2
import numpy as np

from ml.simulation.location_examples.chance import Chance
from ml.uv.picture import Image

Colour = tuple[float, float, float]
_FINE = 2
"""Things are drawn this much larger, then reduced as a lens and a sensor would."""


def scenery(side: int, photos: Sequence[Image], chance: Chance) -> Image:
    """A square BGR picture."""
    if chance.of(0.08):  # As a diagram would have it: flat shades with sharp edges.
        picture: Image = np.full((side, side, 3), _muted(chance, chance.between(8, 200)), np.uint8)
        for _ in range(chance.whole(0, 3)):
            chance.pick(_string, _steelwork, _roof)(picture, chance, 1)
        return picture
    if chance.of(0.08):  # A laboratory, or night.
        light = chance.pick(0, chance.between(0, 0.2), chance.between(0, 0.2))
        return cv2.convertScaleAbs(_backdrop(side, photos, chance), alpha=light)
    picture = _backdrop(side * _FINE, photos, chance)
    for _ in range(chance.pick(0, 0, 1, 2, 3, 5)):
        thing = chance.pick(_string, _string, _steelwork, _stones, _roof, _ball, _fitting, _fitting)
        thing(picture, chance, _FINE)
    if chance.of(0.6):
        picture = cv2.GaussianBlur(picture, (0, 0), chance.size(0.6, 4))
    picture = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
    if chance.of(0.25):  # Cameras sharpen.
        picture = cv2.addWeighted(picture, 1.8, cv2.GaussianBlur(picture, (0, 0), 1.3), -0.8, 0)
    gain = chance.pick(1, 1, 1, chance.size(0.1, 1), chance.between(1, 1.7))
    return cv2.convertScaleAbs(picture, alpha=gain)


def add_panel(picture: Image, like: Image, chance: Chance) -> None:
    """A wall, roof or sign in nearly that colour, which only its straight edges give away."""
    side = chance.size(9, 110)
    box = (chance.point(len(picture)), (side, max(side * chance.size(0.3, 3), 9)))
    corners = cv2.boxPoints((*box, chance.pick(0, chance.between(0, 90))))
    corners += chance.rng.normal(0, chance.pick(0, 0, 0.06 * side), (4, 2)).astype(np.float32)
    colour = like + chance.pick(0, chance.between(0, 0.35)) * (chance.between(60, 255) - like)
    edge = chance.pick(cv2.LINE_8, cv2.LINE_AA)
    cv2.fillPoly(picture, [corners.astype(np.int32)], colour.tolist(), edge)


def _backdrop(side: int, photos: Sequence[Image], chance: Chance) -> Image:
    if chance.of(0.3):
        return _clouded(side, chance)
    photo = chance.pick(*photos)
    crop = round(chance.pick(chance.size, chance.between)(side / 4, min(photo.shape[:2])))
    top, left = (chance.whole(0, length - crop) for length in photo.shape[:2])
    picture = cv2.resize(photo[top : top + crop, left : left + crop], (side, side))
    colour = chance.pick(1, 1, chance.between(0.2, 1))
    mix = colour * np.eye(3)[chance.rng.permutation(3) if chance.of(0.3) else [0, 1, 2]]
    return cv2.transform(picture, (mix + (1 - colour) / 3) * chance.between(0.8, 1.6))


def _clouded(side: int, chance: Chance) -> Image:
    """Sky or ground: one shade, with billows of several sizes."""
    shade, depth, roughness = chance.size(30, 250), chance.size(2, 45), chance.between(0.4, 1)
    shade = chance.pick(shade, chance.between(170, 250))
    billows: Image = np.zeros((2, 2), np.float32)
    for octave in range(chance.whole(3, 7)):
        cells = 3 << octave
        billows = cv2.resize(billows, (cells, cells), interpolation=cv2.INTER_CUBIC)
        finer = chance.rng.standard_normal((cells, cells), np.float32)
        billows = billows + finer * roughness**octave
    small = (billows[..., None] * depth + _muted(chance, shade)).clip(0, 255).astype(np.uint8)
    streaked = small[:, : max(len(small) // chance.pick(1, 1, 2, 5), 3)]
    return cv2.resize(streaked, (side, side), interpolation=cv2.INTER_CUBIC)


def _muted(chance: Chance, shade: float) -> Colour:
    tint = chance.pick(0.02, 0.08, 0.2)
    blue, green, red = (shade * chance.rng.normal(1, tint, 3)).clip(0, 255).tolist()
    return blue, green, red


def _vivid(chance: Chance) -> Colour:
    hsv = np.array([[[chance.whole(0, 179), chance.whole(110, 240), chance.whole(120, 250)]]])
    blue, green, red = cv2.cvtColor(hsv.astype(np.uint8), cv2.COLOR_HSV2BGR)[0, 0].tolist()
    return blue, green, red


def _oval(picture: Image, centre: Image, size: Image, angle_deg: float, colour: Image) -> None:
    box = (tuple(centre.tolist()), tuple(size.tolist()), angle_deg)
    cv2.ellipse(picture, box, colour.tolist(), -1, cv2.LINE_AA)


def _string(picture: Image, chance: Chance, scale: int) -> None:
    """A row of discs, each with ribs and perhaps a highlight."""
    width = chance.size(10, 130) * scale
    size = np.array([width * chance.between(0.12, 0.8), width])
    angle = chance.pick(0, np.pi / 2, chance.between(0, 2 * np.pi))
    along, across = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    shade = chance.between(50, 255 if scale > 1 else 190)
    glaze = np.array(_vivid(chance) if chance.of(0.2) else _muted(chance, shade))
    pitch, middle = size[0] * chance.between(0.6, 1.7), np.array(chance.point(len(picture)))
    ribs, shine = chance.pick(0, 1, 3) if scale > 1 else 0, chance.pick(0, chance.between(0.3, 1))
    gleam = size * (chance.between(0.15, 0.5), chance.between(0.05, 0.4))
    offset = across * width * chance.between(-0.3, 0.3)
    ends = (np.rint(middle + along * pitch * n).astype(int).tolist() for n in (-9, 9))
    cv2.line(picture, next(ends), next(ends), _muted(chance, 70), int(width / 8) + 1, cv2.LINE_AA)
    for n in range(-8, 9):
        centre = middle + along * pitch * n
        for rib in range(ribs + 1):
            colour = glaze * (chance.between(0.55, 0.9) if rib % 2 else 1)
            place = centre + along * size[0] * 0.06 * rib
            _oval(picture, place, size * (1 - 0.2 * rib), np.degrees(angle), colour)
        if shine and chance.of(0.8):
            light = glaze + shine * (255 - glaze)
            spread = gleam * chance.rng.uniform(0.6, 1.3, 2)
            _oval(picture, centre + offset, spread, np.degrees(angle), light)


def _steelwork(picture: Image, chance: Chance, scale: int) -> None:
    side, shade, thickness = len(picture), chance.between(30, 270), chance.size(1, 14) * scale
    for _ in range(chance.whole(1, 9)):
        start, end = (np.array(chance.point(2 * side)) - side // 2 for _ in range(2))
        colour, width = _muted(chance, shade), int(thickness * chance.between(0.4, 1)) + 1
        cv2.line(picture, start.tolist(), end.tolist(), colour, width, cv2.LINE_AA)


def _stones(picture: Image, chance: Chance, scale: int) -> None:
    """Pale lumps, or gaps in leaves that show the sky."""
    largest, shade = chance.size(2, 25) * scale, chance.between(150, 280)
    for _ in range(int(chance.size(1, 900 * scale / largest))):
        corners = chance.rng.normal(0, largest * chance.between(0.2, 0.7), (6, 2))
        corners = (corners + chance.point(len(picture))).astype(np.int32)
        outline = cv2.convexHull(corners) if chance.of(0.6) else corners
        cv2.fillPoly(picture, [outline], _muted(chance, shade), cv2.LINE_AA)


def _fitting(picture: Image, chance: Chance, scale: int) -> None:
    """Galvanised caps and clamps, or sunlit glass: pale and rounded, but shaded and mottled."""
    side, size = len(picture), chance.size(5, 45) * scale
    shape, centre = np.zeros((side, side), np.uint8), np.array(chance.point(side))
    for _ in range(chance.whole(2, 6)):
        place, axes = chance.rng.normal(centre, size / 3), chance.rng.uniform(0.5, 2, 2) * size
        _oval(shape, place, axes, chance.between(0, 180), np.array([255]))
    mottles = (
        cv2.resize(chance.rng.standard_normal((cells, cells), np.float32), (side, side)) * depth
        for cells, depth in (
            (int(side / size) + 2, chance.between(8, 30)),
            (int(4 * side / size), chance.between(1, 12)),
        )
    )
    shades = sum(mottles, np.zeros_like(shape, np.float32))[..., None]
    metal = (shades + _muted(chance, chance.between(140, 240))).clip(0, 255).astype(np.uint8)
    cover = shape * np.float32(1 / 255)
    picture[:] = cv2.blendLinear(metal, picture, cover, 1 - cover)


def _roof(picture: Image, chance: Chance, scale: int) -> None:
    size = (chance.size(8, 120) * scale, chance.size(8, 120) * scale)
    corners = cv2.boxPoints((chance.point(len(picture)), size, chance.between(0, 90)))
    colour = _vivid(chance) if chance.of(0.5) else _muted(chance, chance.between(120, 280))
    cv2.fillPoly(picture, [corners.astype(np.int32)], colour, cv2.LINE_AA)


def _ball(picture: Image, chance: Chance, scale: int) -> None:
    """A marker ball, lit from one side."""
    size = np.full(2, chance.size(8, 60) * scale)
    centre, colour = np.array(chance.point(len(picture))), np.array(_vivid(chance))
    light = chance.rng.normal(0, 0.2, 2) * size
    for part in np.linspace(0, 0.8, 6):
        _oval(picture, centre + light * part, size * (1 - part), 0, colour * (0.55 + 0.6 * part))
