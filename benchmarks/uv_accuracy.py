"""Spot-area error on simulated discharge over photographs, beside the paper's plain threshold.

python benchmarks/uv_accuracy.py PHOTO_FOLDER... [--clips N] [--seed N] [--tuning-scenes]
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from uv_clips import Trial, plain_threshold, random_trial
from uv_sketches import Sketch, random_sketch

from ml.grading.screening import MAX_OBSCURED_SHARE
from ml.measurements.series import Quality
from ml.reading.options import ReadingOptions, Region
from ml.uv.measuring import measure_video

TUNING_SCENES = {"0049", "0503", *(f"side_annotations_grid-{n}" for n in (0, 1, 2, 4))}


@dataclass(frozen=True, eq=False)
class Result:
    trial: Trial | Sketch
    scene: str
    true_px: np.ndarray
    counted_px: np.ndarray
    threshold_px: np.ndarray
    measured: np.ndarray

    @property
    def refused(self):
        """Too much of it is flagged for it to be graded."""
        return 1 - self.measured.mean() > MAX_OBSCURED_SHARE

    @property
    def share_of_truth(self):
        return self.counted_px[self.measured].sum() / self.true_px[self.measured].sum()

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


def reframed(photo, seed):
    """Another view of the photograph: a random crop, so another scale, and perhaps mirrored."""
    rng, size = np.random.default_rng([seed, 3]), np.array(photo.shape[:2])
    height, width = kept = (size * rng.uniform(0.65, 0.95)).astype(int)
    top, left = rng.integers(size - kept)
    return photo[top : top + height, left : left + width][:, :: rng.choice((-1, 1))].copy()


def run(trial, scene, photo):
    # Flashes beyond the counting frame are left out as a user would, by drawing it as the region.
    region = Region(0.2, 0.2, 0.8, 0.8) if nuisance(trial) == "outside" else None
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "clip.mp4")
        true_px = trial.write(path, reframed(photo, trial.seed))
        measurement = measure_video(path, ReadingOptions(region=region)).measurement
        threshold_px = plain_threshold(path)
    # Any other flag leaves the area standing, so that it cannot hide an error.
    measured = measurement.quality != Quality.OBSCURED
    return Result(trial, scene, true_px, measurement.spot_area_px, threshold_px, measured)


def nuisance(trial):
    return trial.nuisance if isinstance(trial, Sketch) else ""


GROUPS = {
    "all": lambda trial: True,
    "white, opaque": lambda trial: trial.is_white and trial.opacity == 1,
    "white, translucent": lambda trial: trial.is_white and trial.opacity < 1,
    "coloured": lambda trial: not trial.is_white,
    "hard-edged": lambda trial: not trial.is_soft,
    "soft": lambda trial: trial.is_soft,
    "with parallax or glints": lambda trial: nuisance(trial) in ("parallax", "glints"),
}


def report(results):
    lit = [result for result in results if result.true_px.any()]
    graded = [r for r in lit if not r.refused and r.true_px[r.measured].any()]
    print("| Clips | Count | Refused | Median | Worst | Over 15% | Under 0.7 | Threshold, median |")
    print("|---|---|---|---|---|---|---|---|")
    for name, belongs in GROUPS.items():
        if group := [result for result in graded if belongs(result.trial)]:
            count = sum(belongs(result.trial) for result in lit)
            ours = np.array([result.error_pct(result.counted_px) for result in group])
            plain = np.median([result.error_pct(result.threshold_px) for result in group])
            print(
                f"| {name} | {count} | {count - len(group)} | {np.median(ours):.1f}% "
                f"| {ours.max():.0f}% | {(ours > 15).sum()} "
                f"| {sum(result.share_of_truth < 0.7 for result in group)} | {plain:.0f}% |"
            )
    if quiet := [result for result in results if not result.true_px.any()]:
        print(f"No discharge: {len(quiet)} clips, {sum(r.refused for r in quiet)} refused")
        for name in ("counted_px", "threshold_px"):
            means = [getattr(result, name).mean() for result in quiet]
            print(f"  mean {name} a frame: median {np.median(means):.1f}, worst {max(means):.1f}")
    for name, white in (("white", True), ("coloured", False)):
        if group := [result for result in lit if result.trial.is_white == white]:
            unmeasured = np.concatenate([~result.measured for result in group]).mean()
            print(f"Frames left unmeasured (obscured), {name} discharge: {unmeasured:.1%}")
    for result in results:
        if result.refused:
            print(f"Refused: {result.scene}, {result.trial}")
        elif not result.true_px.any() and (mean_px := result.counted_px.mean()) > 5:
            print(f"{mean_px:.0f} px of none: {result.scene}, {result.trial}")
    for result in graded:
        if (error_pct := result.error_pct(result.counted_px)) > 15:
            truth = f"{result.share_of_truth:.2f} of {result.true_px.mean():.0f} px"
            print(f"{error_pct:.0f}%, {truth}: {result.scene}, {result.trial}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--clips", type=int, default=60, help="from each of the two renderers")
    parser.add_argument("--seed", type=int, default=20000)
    parser.add_argument("--tuning-scenes", action="store_true", help="instead of the held-out ones")
    arguments = parser.parse_args()
    chosen = [
        s for s in scenes(arguments.folders) if (s[0] in TUNING_SCENES) == arguments.tuning_scenes
    ]
    if not chosen:
        parser.error("Those folders hold no photographs to use.")
    jobs = [
        (draw(arguments.seed + n), *chosen[n % len(chosen)])
        for n in range(arguments.clips)
        for draw in (random_trial, random_sketch)
    ]
    with ProcessPoolExecutor(initializer=cv2.setNumThreads, initargs=(1,)) as pool:
        report(list(pool.map(run, *zip(*jobs, strict=True))))


if __name__ == "__main__":
    main()
