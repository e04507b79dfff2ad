"""Bright, rounded bumps in a picture, and how each fades: where steady corona may be."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ml.uv.picture import Image
from ml.uv.shapes import Box, opened, square

RADII = np.linspace(0, 2.6, 27, dtype=np.float32)
"""In units of a bump's radius at half its peak."""
OUTER = RADII > 1.95
"""Where even a Gaussian has all but faded. Farther out is other scenery."""
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_RAYS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_GRID = (_RAYS[:, None] * RADII[:, None]).astype(np.float32)
_SIDES = cv2.circle(np.zeros((7, 7), np.uint8), (3, 3), 3, 1)
_PEAKS_PER_SIZE = 16
_MIN_LIFT = 0.3
_FITTING_ROUNDS = 5


@dataclass(frozen=True, eq=False)
class Ellipse:
    centre: Image
    axes: Image
    """The map from the unit circle to its outline."""

    @property
    def radius_px(self) -> float:
        (a, b), (c, d) = self.axes.tolist()
        return float(abs(a * d - b * c) ** 0.5)

    def rays(self, image: Image) -> Image:
        """The image's scores by angle and radius."""
        points = cv2.transform(_GRID, np.column_stack([self.axes, self.centre]))
        rays = cv2.remap(image, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(rays, np.float32)

    def profile(self, image: Image) -> Image:
        """The image's usual score at each of the radii."""
        return _middle(self.rays(image))

    def outline(self, radii: float) -> Image:
        points: Image = np.rint(radii * _RAYS @ self.axes.T + self.centre).astype(np.int32)
        return points

    def radii_within(self, reach: float, image: Image) -> tuple[Box, Image]:
        """The box that holds so many radii, and how many radii out each of its pixels is."""
        x, y = np.clip(self.centre, 0, np.subtract(image.shape[::-1], 1)).astype(int).tolist()
        box = Box(x, y, 1, 1).padded(int(reach * np.hypot(*self.axes.T).max()) + 2, image)
        left, top = (box[:2] - self.centre).tolist()
        across = np.arange(box.width, dtype=np.float32) + left
        down = np.arange(box.height, dtype=np.float32)[:, None] + top
        (a, b), (c, d) = np.linalg.inv(self.axes).tolist()
        return box, cv2.magnitude(a * across + b * down, c * across + d * down)


@dataclass(frozen=True, eq=False)
class Bump:
    ellipse: Ellipse
    """Where it is half faded."""
    cover: Image
    """At each of the radii, how much of the way from `behind` to the pure score it has risen."""
    behind: float
    rise: float
    unevenness: float
    """How far its outline strays from the ellipse, as a share of the radius."""

    @property
    def softness(self) -> float:
        """The radii over which it fades from three quarters to one quarter: 0.77 for a Gaussian."""
        inner, outer = np.interp((-0.75, -0.25), -self.cover / self.cover[0], RADII)
        return float(outer - inner)


def guesses(scores: Image, flicker_rate: Image, pure: int) -> Iterator[Iterator[Ellipse]]:
    """Circles around bumps, in rankings: the liveliest, the boldest, the boldest dots."""
    lively: list[tuple[float, int, int, int]] = []
    bold, dots = lively.copy(), lively.copy()  # Apart, or glints would use up every try.
    scores, step_px = cv2.pyrDown(opened(scores, square(2))), 2  # Thin lines are no bumps.
    rate = cv2.resize(flicker_rate, scores.shape[::-1])
    while min(scores.shape) > 8:
        around = cv2.blur(scores, (7, 7))
        room = cv2.subtract(np.full_like(around, pure), around).astype(np.float32) + 20
        lift = cv2.subtract(scores, around) / room
        raised = np.zeros(lift.shape, bool)
        raised[2:-2, 2:-2] = lift[2:-2, 2:-2] > 0.1
        # A round bump stands above every side, where a ridge or an edge does not.
        sides = cv2.dilate(scores, _SIDES)
        proud = cv2.subtract(scores, sides) / (sides - cv2.erode(scores, _SIDES) + 0.4 * room)
        stirring = lift * (cv2.blur(rate, (5, 5)) - 0.07)
        for ranking, merit in ((lively, stirring), (bold if step_px > 2 else dots, proud)):
            peaks = np.flatnonzero((merit >= cv2.dilate(merit, square(5))) & (merit > 0) & raised)
            for peak in peaks[np.argsort(-merit.flat[peaks])[:_PEAKS_PER_SIZE]].tolist():
                y, x = divmod(peak, scores.shape[1])
                if not Box(x, y, 1, 3).may_be_text(scores.shape):
                    ranking.append((float(merit[y, x]) * step_px**0.35, x, y, step_px))
        scores, rate, step_px = cv2.pyrDown(scores), cv2.pyrDown(rate), 2 * step_px
    for ranking in (lively, bold, dots):
        yield (
            Ellipse(np.array([x, y], float) * step, np.eye(2) * 1.7 * step)
            for _, x, y, step in sorted(ranking, reverse=True)
        )


def fitted(scores: Image, ellipse: Ellipse, pure: int) -> Bump | None:
    """The bump that a guess leads to; None if it is too faint or too long."""
    for _ in range(_FITTING_ROUNDS):
        if (reach := _half_way(ellipse.rays(scores), pure)) is None:
            return None
        usual = float(_middle(reach))
        strays = reach / usual - 1
        held = strays.clip(-0.3, 0.3)  # A ray along bright scenery runs on and on.
        shift = 2 * held @ _RAYS / len(_RAYS)
        stretch = np.eye(2) + 3 * (_RAYS.T * (held - held.mean())) @ _RAYS / len(_RAYS)
        ellipse = Ellipse(
            ellipse.centre + ellipse.axes @ shift * usual, ellipse.axes @ stretch * usual
        )
        turn, (wide, narrow), _ = np.linalg.svd(ellipse.axes)
        if wide > 2.4 * narrow or narrow < 1.5 or wide > max(scores.shape) / 2:
            return None
        if abs(usual - 1) < 0.02 and np.abs(strays).max() < 0.05:
            break
    if abs(usual - 1) > 0.2:
        return None
    unevenness = float(np.sort(np.abs(strays))[len(strays) * 3 // 4 - 1])
    if unevenness > 0.12:  # Then much of its stretch is the scenery's.
        ellipse = Ellipse(
            ellipse.centre, turn * np.sqrt(np.array([wide, narrow]) * ellipse.radius_px)
        )
    profile = ellipse.profile(scores)
    behind = float(profile[OUTER].mean())
    cover = ((profile - behind) / max(pure - behind, 1)).clip(0, 1) * ~OUTER
    cover = np.minimum.accumulate(np.maximum(cover, cover[3] * (RADII < 0.3)))
    if cover[0] < _MIN_LIFT:
        return None
    return Bump(ellipse, cover, behind, float(cover[0]) * (pure - behind), unevenness)


def _half_way(rays: Image, pure: int) -> Image | None:
    """The radius at which each ray has half faded; None if there is little to fade."""
    outside = _middle(rays[:, OUTER].T)
    behind, top = float(_middle(outside)), float(_middle(rays[:, :3].ravel()))
    if top - behind < max(_MIN_LIFT * (pure - behind), 10):
        return None
    # Each ray fades towards its own scenery, unless that is as bright as the bump.
    half = (top + (np.minimum(outside, top)[:, None] + behind) / 2) / 2
    lit = ((rays - half) / (0.2 * (top - half)) + 0.5).clip(0, 1)
    lit[:, :8] = np.maximum(lit[:, :8], lit[:, 1:9])  # A wire may show through its middle.
    reach: Image = np.maximum(np.minimum.accumulate(lit, axis=1).sum(axis=1) - 0.5, 1) * RADII[1]
    return reach


def _middle(values: Image) -> Image:
    """The mean of the middle half along the first axis, which is steadier than a median."""
    quarter = len(values) // 4
    middle: Image = np.sort(values, axis=0)[quarter:-quarter].sum(axis=0)
    return middle / (len(values) - 2 * quarter)
