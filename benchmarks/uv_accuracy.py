"""Spot-area error on simulated discharge over photographs, beside the paper's plain threshold.

python benchmarks/uv_accuracy.py PHOTO_FOLDER... [--clips N] [--seed N] [--tuning-scenes]
"""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from uv_clips import Trial, plain_threshold, random_trial

from ml.measurement import Quality
from ml.options import Overlay, ReadingOptions
from ml.uv.measuring import measure_video

TUNING_SCENES = {"0049", "0503", *(f"side_annotations_grid-{n}" for n in (0, 1, 2, 4))}


@dataclass(frozen=True)
class Result:
    trial: Trial
    scene: str
    true_px: np.ndarray
    counted_px: np.ndarray
    threshold_px: np.ndarray
    measured: np.ndarray

    def error_pct(self, areas_px):
        true_px = self.true_px[self.measured]
        return 100 * np.abs(areas_px[self.measured] - true_px).sum() / true_px.sum()


def scenes(folders):
    for path in sorted(path for folder in folders for path in folder.iterdir()):
        if path.suffix.lower() not in (".jpg", ".jpeg", ".png"):
            continue
        photo = cv2.imread(str(path))
        if path.stem != "side_annotations_grid":
            yield path.stem, photo
            continue
        for n in range(8):  # A montage: two rows of four photographs, each beside its labels.
            top, left = 12 + 354 * (n // 4), 12 + 699 * (n % 4)
            yield f"{path.stem}-{n}", photo[top : top + 340, left : left + 340]


def run(trial, scene, photo, path):
    true_px = trial.write(path, photo)
    measurement = measure_video(path, ReadingOptions()).measurement
    # Any other flag leaves the area standing, so that it cannot hide an error.
    measured = measurement.quality != Quality.OBSCURED
    return Result(trial, scene, true_px, measurement.spot_area_px, plain_threshold(path), measured)


def report(results):
    lit = [result for result in results if result.true_px[result.measured].any()]
    groups = {
        "all": lambda trial: True,
        "white, opaque": lambda trial: trial.overlay is Overlay.WHITE and trial.opacity == 1,
        "white, translucent": lambda trial: trial.overlay is Overlay.WHITE and trial.opacity < 1,
        "coloured": lambda trial: trial.overlay is not Overlay.WHITE,
        "hard-edged spots": lambda trial: trial.style != "gaussians",
        "Gaussian spots": lambda trial: trial.style == "gaussians",
    }
    print("| Clips | Count | Median | Worst | Over 15% | Threshold, median | Threshold, worst |")
    print("|---|---|---|---|---|---|---|")
    for name, belongs in groups.items():
        if group := [result for result in lit if belongs(result.trial)]:
            ours = np.array([result.error_pct(result.counted_px) for result in group])
            plain = np.array([result.error_pct(result.threshold_px) for result in group])
            print(
                f"| {name} | {len(group)} | {np.median(ours):.1f}% | {ours.max():.0f}% "
                f"| {(ours > 15).sum()} | {np.median(plain):.0f}% | {plain.max():.0f}% |"
            )
    if quiet := [result for result in results if not result.true_px.any()]:
        for name in ("counted_px", "threshold_px"):
            means = [getattr(result, name).mean() for result in quiet]
            print(
                f"No discharge, {len(quiet)} clips, mean {name} a frame: "
                f"median {np.median(means):.1f}, worst {max(means):.1f}"
            )
    for name, white in (("white", True), ("coloured", False)):
        group = [
            r for r in results if r.true_px.any() and (r.trial.overlay is Overlay.WHITE) == white
        ]
        if group:
            unmeasured = np.mean([~result.measured for result in group])
            print(f"Frames left unmeasured (obscured), {name} discharge: {unmeasured:.1%}")
    for result in lit:
        if (error_pct := result.error_pct(result.counted_px)) > 15:
            ratio = result.counted_px.sum() / result.true_px.sum()
            print(f"{error_pct:.0f}%, {ratio:.2f} of the truth: {result.scene}, {result.trial}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--clips", type=int, default=96)
    parser.add_argument("--seed", type=int, default=5000)
    parser.add_argument("--tuning-scenes", action="store_true", help="instead of the held-out ones")
    arguments = parser.parse_args()
    chosen = [
        s for s in scenes(arguments.folders) if (s[0] in TUNING_SCENES) == arguments.tuning_scenes
    ]
    if not chosen:
        parser.error("Those folders hold no photographs to use.")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "clip.mp4")
        trials = (random_trial(arguments.seed + n) for n in range(arguments.clips))
        report([run(trial, *chosen[n % len(chosen)], path) for n, trial in enumerate(trials)])


if __name__ == "__main__":
    main()
