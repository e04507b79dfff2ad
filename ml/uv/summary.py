"""A window's frames, boiled down to the few pictures from which sites of discharge are told."""

from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

from ml.uv.ink import Ink
from ml.uv.motion import rescaled, to_reference
from ml.uv.picture import NEUTRAL, Image
from ml.uv.windows import Shot

CHANNELS = 6
LEVELS_PER_UNIT = 64
"""Of the network's input, and of the lift that it gives."""
_CHANGE_GAIN = 3


def summarise(
    ink: Ink,
    pure: int,
    samples: Sequence[Shot],
    scores: Sequence[Image],
    followers: Sequence[Shot | None],
) -> list[Image]:
    """Planes of the reference frame, in which the pure score is 235.

    They are the least, mean and most that each place scores; how it changes from a sample to the
    frame that follows; what the score leaves out (colour for white ink, else luma); and whether
    the ink is white. `scores` are the samples', each in its own frame.
    """
    poses = [shot.pose for shot in samples]
    floor = reduce(cv2.min, (to_reference(s, p, 255) for s, p in zip(scores, poses, strict=True)))
    views = [cv2.max(to_reference(s, p, 0), floor) for s, p in zip(scores, poses, strict=True)]
    changes = [
        to_reference(_change(score, shot, ink.score(follower.picture), follower), shot.pose, 0)
        for score, shot, follower in zip(scores, samples, followers, strict=True)
        if follower
    ]
    levels = floor, _mean(views), reduce(cv2.max, views)
    return [
        *(cv2.convertScaleAbs(level, alpha=235 / pure) for level in levels),
        _mean(changes, _CHANGE_GAIN) if changes else np.zeros_like(floor),
        _left_out(ink, samples),
        np.full_like(floor, 255 * ink.is_white),
    ]


def network_input(summaries: Image) -> Image:
    """From summaries by example, plane, row and column. The mean and most go in as rises."""
    planes = summaries * np.float32(1 / LEVELS_PER_UNIT)
    planes[:, 1:3] -= planes[:, :1]
    planes[:, 0] -= 235 / LEVELS_PER_UNIT
    planes[:, 1:3] *= 2
    planes[:, 4:] *= 0.3
    return planes


def _mean(images: Sequence[Image], gain: float = 1) -> Image:
    total = np.zeros(images[0].shape, np.uint16)
    for image in images:
        total += image
    return cv2.convertScaleAbs(total, alpha=gain / len(images))


def _change(score: Image, shot: Shot, next_score: Image, follower: Shot) -> Image:
    """The camera's own movement is taken out to a fraction of a pixel."""
    if not np.array_equal(shot.pose, follower.pose):
        step = follower.pose @ np.vstack([cv2.invertAffineTransform(shot.pose), (0, 0, 1)])
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, score.shape[::-1]
        next_score = cv2.warpAffine(
            next_score, step, size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
    return cv2.absdiff(score, next_score)


def _left_out(ink: Ink, samples: Sequence[Shot]) -> Image:
    """The brightest luma or the strongest colour, by which another ink's flashes are known."""
    if not ink.is_white:
        return reduce(cv2.max, (to_reference(shot.picture.y, shot.pose, 0) for shot in samples))
    like = samples[0].picture
    grey, strongest = np.full_like(like.u, NEUTRAL), np.zeros_like(like.u)
    for shot in samples:
        colour = cv2.add(cv2.absdiff(shot.picture.u, grey), cv2.absdiff(shot.picture.v, grey))
        pose = rescaled(shot.pose, like.y.shape, like.u.shape)
        cv2.max(strongest, to_reference(colour, pose, 0), strongest)
    return cv2.resize(cv2.add(strongest, strongest), like.y.shape[::-1])
