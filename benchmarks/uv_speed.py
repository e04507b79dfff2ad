"""Measuring H.264 video, beside bare threaded decoding and the paper's plain threshold loop.

python benchmarks/uv_speed.py
"""

import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import av
import numpy as np
from uv_clips import RATE_HZ, plain_threshold

from ml.options import ReadingOptions
from ml.simulation.video import write_clip
from ml.uv.measuring import measure_video

CLIP_S = 10
REPEATS = 3
SIZES = {"SD": (720, 576), "1080p": (1920, 1080)}


def decode(path):
    with av.open(path) as container:
        container.streams.video[0].thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass


def measure(path):
    measure_video(path, ReadingOptions())


def seconds(work, path):
    start = time.perf_counter()
    work(path)
    return time.perf_counter() - start


def looped(path, times):
    longer = path.with_name(f"{times}-{path.name}")
    with av.open(longer, "w") as out:
        stream = None
        for turn in range(times):
            with av.open(path) as source:
                stream = stream or out.add_stream_from_template(source.streams.video[0])
                for packet in source.demux(video=0):
                    if packet.size:
                        offset = round(turn * CLIP_S / packet.time_base)
                        packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                        packet.stream = stream
                        out.mux(packet)
    return longer


def peak_memory_mb(path):
    measure(path)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    print("| 10 s clip | Mbit/s | Decoding | Threshold loop | Measuring | Ratio | MB at 20, 60 s |")
    print("|---|---|---|---|---|---|---|")
    # Started first, since a child's peak memory counts from its parent's.
    fresh = multiprocessing.get_context("forkserver").Pool(1, maxtasksperchild=1)
    with tempfile.TemporaryDirectory() as scratch, fresh:
        for name, size in SIZES.items():
            path = Path(scratch, f"{name}.mp4")
            shares = np.random.default_rng(0).lognormal(-7, 0.8, CLIP_S * RATE_HZ)
            write_clip(path, shares * size[0] * size[1], seed=1, size=size, noise=3)
            mbit_s = path.stat().st_size * 8e-6 / CLIP_S
            works = (decode, plain_threshold, measure)
            bare, plain, ours = np.min(
                [[seconds(w, path) for w in works] for _ in range(REPEATS)], axis=0
            )
            short, long = (fresh.apply(peak_memory_mb, [looped(path, times)]) for times in (2, 6))
            print(
                f"| {name} | {mbit_s:.1f} | {bare:.2f} s | {plain:.2f} s "
                f"| {ours:.2f} s | {ours / bare:.2f}× | {short:.0f}, {long:.0f} |"
            )


if __name__ == "__main__":
    main()
