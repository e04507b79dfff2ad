"""Each frame's quality flag. Some depend on the whole clip, so they are set at its end."""

from array import array

import numpy as np
from numpy.typing import NDArray

from ml.measurements.series import Flags, Quality, Seconds
from ml.reading.options import Overlay
from ml.uv.counting import Counted
from ml.uv.picture import Image

_BURNT_OUT_SHARE = 0.9
_FLOODED_SHARE = 0.5
_HIDING_SHARE_SEEN = 0.12
_HIDING_SHARE_UNSEEN = 0.03
_FROZEN_AFTER_S = 2.0
_STILL_SHARE = 0.01
_LIVELY_SHARE = 0.3
_SAME_SHADE = 15
_BLACK_SHADE = 45
_COLUMNS = 9


class FrameLog:
    """A few numbers for each frame, from which the flags follow."""

    def __init__(self, region_share: float) -> None:
        self._region_share = region_share
        self._rows = array("f")
        self._last: Image | None = None

    def add(self, counted: Counted) -> None:
        if (picture := counted.frame.picture) is None:
            self._rows.extend([np.nan] + [0] * (_COLUMNS - 1))
            return
        height, width = picture.y.shape
        # Single pixels, since averaging would remove the noise that shows a feed to be live.
        pixels = picture.y[height // 8 : -height // 8 : height // 32, :: width // 32].copy()
        changed = 1.0 if self._last is None else np.mean(pixels != self._last)
        self._last = pixels
        cut_off = sum(spot.area_px for spot in counted.spots if spot.runs_into_white)
        self._rows.extend(
            (
                counted.area_px / picture.y.size,
                changed,
                counted.white_share,
                counted.hiding_share,
                cut_off > counted.area_px / 5,
                counted.flat,
                counted.dropout,
                counted.undercounted,
                np.partition(pixels, pixels.size // 2, axis=None)[pixels.size // 2],
            )
        )

    def flags(self, time_s: Seconds, overlay: Overlay) -> Flags:
        columns = np.frombuffer(self._rows, np.float32).reshape(-1, _COLUMNS).T
        lit, changed, white, hiding = columns[:4]
        cut_off, flat, dropout, undercounted = columns[4:8] > 0
        shade = columns[8]
        seen = lit > 0
        flags = np.full(time_s.size, Quality.OK, np.uint8)
        flags[undercounted] = Quality.OBSCURED
        if overlay in (Overlay.WHITE, Overlay.BLACK):
            limit = _HIDING_SHARE_SEEN if seen.mean() > 0.02 else _HIDING_SHARE_UNSEEN
            flags[cut_off | (hiding > limit)] = Quality.OBSCURED
        # Discharge on black shows that the camera works, so its quiet frames are true zeros.
        quiet = abs(shade - np.quantile(shade[seen], 0.1)) < _SAME_SHADE if seen.any() else seen
        blank = dropout | (flat & ~seen & ~quiet)
        black = seen.any() & (shade[seen].min(initial=255) < _BLACK_SHADE)
        flags[blank | (_frozen(time_s, changed, lit) & ~black)] = Quality.NO_SIGNAL
        flooded = lit > _FLOODED_SHARE * self._region_share
        burnt_out = (white > _BURNT_OUT_SHARE) & (flat | (overlay is Overlay.WHITE))
        flags[flooded | burnt_out] = Quality.SATURATED
        flags[np.isnan(lit)] = Quality.GAP
        return flags


def _frozen(time_s: Seconds, changed: Image, lit: Image) -> NDArray[np.bool_]:
    """Long runs of one repeated picture, unless a noiseless camera may just be seeing nothing."""
    same_area = np.abs(np.diff(lit, prepend=lit[0])) <= 0.003 * lit
    still = (changed < _STILL_SHARE) & same_area
    # A key frame draws even a frozen picture afresh, and the next few frames refine it.
    repeated = (np.convolve(still, np.ones(9))[4:-4] >= 5) & (same_area | (changed > _STILL_SHARE))
    moving = changed[~repeated]
    lively = moving.size > 10 and np.median(moving) > _LIVELY_SHARE
    frozen = np.zeros(time_s.size, bool)
    edges = np.flatnonzero(np.diff(repeated, prepend=False, append=False))
    for start, end in edges.reshape(-1, 2):
        whole_clip = (
            end - start > 0.9 * time_s.size and not (lit[:start] > 0).any() | (lit[end:] > 0).any()
        )
        long = time_s[end - 1] - time_s[start] >= _FROZEN_AFTER_S
        frozen[start:end] = long and (whole_clip or lively or lit[start:end].min() > 0)
    return frozen
