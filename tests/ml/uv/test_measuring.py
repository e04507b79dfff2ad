from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.uv_clips import ClipRecipe
from benchmarks.uv_sketches import Sketch
from ml.measurements.series import Quality
from ml.reading.options import Overlay, ReadingOptions, Region
from ml.uv.measuring import measure_video
from tests.ml.uv.filming import SIZE, WHITE, error, film, measure, with_spot

SMALL = ClipRecipe(1, size=SIZE, frames=24, typical_px=400)
SKETCH = Sketch(1, size=SIZE, frames=24)
BLACK = np.zeros((8, 8, 3), np.uint8)


@pytest.mark.parametrize(
    "changes",
    [
        {"style": "ellipses", "sway_px": 8, "graphics": True, "specks": 4},
        {"style": "photons", "blobs": 3, "typical_px": 1500, "exposure_swing": 0.05},
        {"series": "steady", "sway_px": 4},
        {"series": "constant"},
        {"series": "rare", "specks": 4, "sway_px": 4},
        {"series": "steady", "opacity": 0.6, "jitter_px": 2},
        {"style": "simulator", "series": "steady", "sway_px": 4, "graphics": True},
        {"series": "rare", "overlay": Overlay.RED, "opacity": 0.5, "sway_px": 4},
        {"series": "constant", "overlay": Overlay.MAGENTA},
        *({"overlay": overlay, "sway_px": 4, "frames": 12} for overlay in list(Overlay)[1:]),
    ],
    ids=str,
)
def test_discharge_is_counted_and_scenery_is_not(path, scenery, changes):
    trial = replace(SMALL, **changes)
    true_px = trial.write(path, scenery)
    measured = measure(path)
    assert measured.overlay == trial.overlay
    assert error(measured, true_px) < 0.06
    assert not measured.measurement.quality.any()


@pytest.mark.parametrize(
    "changes",
    [
        {"typical_px": 12, "series": "constant"},
        {"typical_px": 12, "jitter_px": 10, "graphics": True},
        {"typical_px": 40_000, "series": "constant"},
        {"series": "rare", "noise": 0},
        {"series": "steady", "style": "gaussians", "noise": 8, "frames": 36},
    ],
    ids=str,
)
def test_white_on_black_is_a_valid_picture_quiet_frames_and_all(path, changes):
    true_px = replace(SMALL, **changes).write(path, BLACK)
    measured = measure(path)
    assert error(measured, true_px) < 0.08
    assert not measured.measurement.quality.any()


@pytest.mark.parametrize(
    "trial",
    [
        replace(SMALL, style="gaussians", series="steady", sway_px=4, frames=36),
        replace(SMALL, series="rare", typical_px=30, specks=4),
        replace(SKETCH, blur_px=4, flicker=0),
        replace(SKETCH, seed=3, opacity=0.5, flicker=0.05, radius_px=10),
        replace(SKETCH, flicker=0.05, radius_px=16, nuisance="glints"),
        replace(SKETCH, colour="rainbow", radius_px=20),
    ],
    ids=["glow", "rare", "unchanging", "translucent", "among glints", "rainbow"],
)
def test_discharge_that_could_pass_for_scenery_or_noise_is_counted(path, scenery, trial):
    true_px = trial.write(path, scenery)
    measured = measure(path)
    assert error(measured, true_px) < 0.2
    assert not measured.measurement.quality.any()


def test_flicker_too_faint_to_count_is_obscured_and_never_clean(path):
    cloud = np.full((*SIZE[::-1], 3), 232, np.uint8)
    cloud[270:] = (60, 90, 70)
    cloud[:40] = (200, 150, 120)
    film(path, [with_spot(cloud, n % 2 * 20, colour=(240, 240, 240)) for n in range(30)], noise=1)
    measurement = measure(path).measurement
    assert not measurement.spot_area_px.any()
    assert (measurement.quality == Quality.OBSCURED).all()


def test_a_small_white_patch_does_not_obscure_a_quiet_clip(path, scenery):
    film(path, [cv2.rectangle(scenery.copy(), (90, 90), (130, 115), WHITE, -1)] * 20)
    measurement = measure(path).measurement
    assert not measurement.spot_area_px.any()
    assert not measurement.quality.any()


def test_a_clip_without_discharge_counts_next_to_nothing(path, scenery):
    replace(SMALL, series="none", sway_px=8, graphics=True, specks=6).write(path, scenery)
    measurement = measure(path).measurement
    assert measurement.spot_area_px.mean() < 2
    assert not measurement.quality.any()


@pytest.mark.parametrize("nuisance", ["parallax", "glints"])
def test_scenery_that_stirs_by_itself_is_not_discharge(path, scenery, nuisance):
    replace(SKETCH, duty=0, sway_px=8, noise=2, nuisance=nuisance).write(path, scenery)
    measurement = measure(path).measurement
    assert measurement.spot_area_px.mean() < 10
    assert not measurement.quality.any()


@pytest.mark.parametrize("colour", ["white", "red"])
@pytest.mark.parametrize("radius_px", [40, 110])
def test_heavy_discharge_that_never_goes_out_is_counted(path, scenery, colour, radius_px):
    trial = replace(SKETCH, colour=colour, radius_px=radius_px, flicker=0.03, noise=2, sway_px=3)
    true_px = replace(trial, size=(640, 480), frames=16).write(path, scenery)
    assert error(measure(path), true_px) < 0.06


def test_steady_dots_along_a_string_are_not_taken_for_glints(path):
    picture = np.zeros((*SIZE[::-1], 3), np.uint8)
    for n in range(10):
        picture = with_spot(picture, 3, (70 + 28 * n, 60 + 22 * n))
    film(path, [picture] * 20)
    assert error(measure(path), np.full(20, np.count_nonzero(picture[..., 0]))) < 0.15


def test_clips_measured_side_by_side_do_not_disturb_each_other(tmp_path, scenery):
    paths = [tmp_path / f"{seed}.mp4" for seed in range(4)]
    for seed, path in enumerate(paths):
        replace(SMALL, seed=seed, series="steady", frames=12).write(path, scenery)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(measure, paths))
    for path, measured in zip(paths, together, strict=True):
        assert error(measured, measure(path).measurement.spot_area_px) == 0


def test_a_drone_that_pans_and_rolls_adds_no_discharge(path, scenery):
    radii = np.random.default_rng(0).integers(6, 16, 50)
    pictures = []
    for n, radius in enumerate(radii):
        pose = cv2.getRotationMatrix2D((200, 160), n / 15, 1)
        pose[0, 2] += 1.2 * n - 30
        picture = with_spot(scenery, radius)
        pictures.append(cv2.warpAffine(picture, pose, SIZE, borderMode=cv2.BORDER_REFLECT))
    film(path, pictures)
    assert error(measure(path), np.pi * radii**2) < 0.06


def test_a_jolt_and_a_step_in_exposure_add_no_discharge(path, scenery):
    radii = np.random.default_rng(0).integers(6, 16, 40)
    pictures = []
    for n, radius in enumerate(radii):
        pose = np.array([[1, 0, 25.0 * (n > 30)], [0, 1, 3 * np.sin(n / 3)]])
        picture = with_spot(cv2.convertScaleAbs(scenery, alpha=0.8 if n < 12 else 1.15), radius)
        pictures.append(cv2.warpAffine(picture, pose, SIZE, borderMode=cv2.BORDER_REFLECT))
    film(path, pictures)
    assert error(measure(path), np.pi * radii**2) < 0.06


def test_noise_as_coarse_as_the_dots_of_discharge_is_left_out(path, scenery):
    rng = np.random.default_rng(0)
    radii = rng.integers(10, 20, 40)
    pictures = [with_spot(scenery, radius) for radius in radii]
    for picture in pictures:
        for speck in rng.integers(0, SIZE, (8, 2)):
            cv2.circle(picture, speck.tolist(), 4, WHITE, -1)
    film(path, pictures)
    assert error(measure(path), np.pi * radii**2) < 0.1


def test_a_colour_that_first_shows_late_is_found(path, scenery):
    radii = np.random.default_rng(0).integers(6, 16, 40)
    film(path, [scenery] * 110 + [with_spot(scenery, r, colour=(0, 0, 255)) for r in radii])
    measured = measure(path)
    assert measured.overlay == Overlay.RED
    assert error(measured, np.append(np.zeros(110), np.pi * radii**2)) < 0.06


def test_a_steady_translucent_glow_is_found_on_sky_of_the_opposite_hue(path):
    sky = np.full((*SIZE[::-1], 3), (190, 110, 50), np.uint8)
    sky[270:] = (60, 90, 70)
    trial = replace(SMALL, style="gaussians", series="steady", typical_px=4000, opacity=0.6)
    true_px = replace(trial, overlay=Overlay.ORANGE).write(path, sky)
    measured = measure(path)
    assert measured.overlay == Overlay.ORANGE
    assert error(measured, true_px) < 0.4


def test_something_coloured_that_moves_does_not_hide_the_overlays_colour(path, scenery):
    radii = np.random.default_rng(0).integers(5, 12, 40)
    pictures = [with_spot(scenery, radius, colour=(255, 0, 255)) for radius in radii]
    for n, picture in enumerate(pictures):
        cv2.rectangle(picture, (90 + n, 150), (110 + n, 200), (200, 90, 40), -1)
    film(path, pictures)
    measured = measure(path)
    assert measured.overlay == Overlay.MAGENTA
    assert error(measured, np.pi * radii**2) < 0.1


def test_a_named_colour_is_the_only_one_counted(path, scenery):
    replace(SMALL, overlay=Overlay.RED).write(path, scenery)
    measured = measure(path, overlay=Overlay.GREEN)
    assert measured.overlay == Overlay.GREEN
    assert not measured.measurement.spot_area_px.any()


@pytest.fixture(scope="module")
def white_sky():
    picture = np.full((*SIZE[::-1], 3), 255, np.uint8)
    picture[270:] = (60, 90, 70)
    for y in range(60, 220, 20):
        cv2.ellipse(picture, (200, y), (24, 6), 0, 0, 360, (50, 60, 90), -1)
    return picture


@pytest.mark.parametrize("centre", [(200, 160), (120, 100)], ids=["on the string", "unseen"])
def test_white_discharge_against_white_sky_is_obscured(path, white_sky, centre):
    film(path, [with_spot(white_sky, 8 + n % 20, centre) for n in range(40)])
    assert (measure(path).measurement.quality == Quality.OBSCURED).all()


def test_coloured_discharge_against_white_sky_is_measured(path, white_sky):
    true_px = replace(SMALL, overlay=Overlay.BLUE, sway_px=4).write(path, white_sky)
    measured = measure(path)
    assert error(measured, true_px) < 0.06
    assert not measured.measurement.quality.any()


def test_a_region_clear_of_the_white_sky_is_not_obscured(path, scenery):
    half_white = scenery.copy()
    half_white[:, 230:] = 255
    film(path, [with_spot(half_white, 8 + n % 9, (180, 160)) for n in range(30)])
    assert measure(path).measurement.quality.all()
    assert not measure(path, region=Region(0.1, 0.1, 0.55, 0.9)).measurement.quality.any()


def test_a_flood_of_discharge_is_saturated_and_keeps_its_area(path, scenery):
    film(path, [with_spot(scenery, 190 if n % 3 == 0 else 10) for n in range(30)])
    measurement = measure(path).measurement
    assert (measurement.quality[::3] == Quality.SATURATED).all()
    assert (measurement.spot_area_px[::3] > 90_000).all()
    assert not measurement.quality[1::3].any()


@pytest.mark.parametrize(
    ("shade", "quality"),
    [(255, Quality.SATURATED), (0, Quality.NO_SIGNAL), (120, Quality.NO_SIGNAL)],
)
def test_a_blank_clip_is_never_a_clean_one(path, shade, quality):
    film(path, [np.full((*SIZE[::-1], 3), shade, np.uint8)] * 20)
    assert (measure(path).measurement.quality == quality).all()


def test_black_frames_among_scenery_are_a_lost_signal(path, scenery):
    lit = [with_spot(scenery, 8 + n % 9) for n in range(20)]
    film(path, lit + [np.zeros_like(scenery)] * 10 + lit)
    measurement = measure(path).measurement
    assert measurement.quality.tolist() == [0] * 20 + [Quality.NO_SIGNAL] * 10 + [0] * 20
    assert measurement.spot_area_px.max() < 900


def test_a_feed_that_freezes_is_a_lost_signal(path, scenery):
    lit = [with_spot(scenery, 8 + n % 9) for n in range(30)]
    film(path, lit + lit[-1:] * 75, noise=0)
    quality = measure(path).measurement.quality
    assert not quality[:25].any()
    assert (quality[50:] == Quality.NO_SIGNAL).all()


def test_progress_rises_to_one(path):
    SMALL.write(path, BLACK)
    shares = []
    measure_video(path, ReadingOptions(), shares.append)
    assert shares == sorted(shares)
    assert shares[0] < 0.1 < shares[-2] < shares[-1] == 1
