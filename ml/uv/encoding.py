"""Writing pictures to a video file."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from pathlib import Path

import av
import cv2
from av.video.stream import VideoStream

from ml.uv.picture import Image

_H264_TICK_S = Fraction(1, 90_000)
_H264_OPTIONS = {"preset": "superfast", "crf": "21"}
_CODEC_OPTIONS = {
    "libx264": _H264_OPTIONS,
    "libx265": _H264_OPTIONS | {"x265-params": "log-level=none"},
}
_FIXED_QUANTISER = {"qmin": "2", "qmax": "3"}


def write_video(
    path: Path,
    pictures: Iterable[tuple[float, Image]],
    size: tuple[int, int],
    rate_hz: float,
    *,
    codec: str = "libx264",
    container: str | None = None,
    muxer_options: Mapping[str, str] | None = None,
) -> None:
    """Encode (time in seconds, BGR picture) pairs of an even (width, height) as 8-bit 4:2:0."""
    rate = Fraction(rate_hz).limit_denominator(1001)
    with av.open(
        f"file:{path}", "w", container, container_options=dict(muxer_options or {})
    ) as out:
        stream = out.add_stream(codec, rate, dict(_CODEC_OPTIONS.get(codec, _FIXED_QUANTISER)))
        assert isinstance(stream, VideoStream)
        stream.width, stream.height = size
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        # Only these can give each frame a time of its own.
        free_times = codec == "libx264" and out.format.name != "avi"
        stream.codec_context.time_base = tick_s = _H264_TICK_S if free_times else 1 / rate
        for time_s, bgr in pictures:
            planes = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420).astype("uint8", copy=False)
            frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
            frame.pts, frame.time_base = round(time_s / tick_s), tick_s
            out.mux(stream.encode(frame))
        out.mux(stream.encode(None))
