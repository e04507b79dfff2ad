"""The upper count, and what is done when the overlay's colour is not the expected one."""

import cv2
import numpy as np
import pytest

from ml.kinds import RULES
from ml.measurements.csv_form import write_csv
from ml.reading import files
from ml.reading.options import Overlay, ReadingOptions, Region
from ml.uv.preview import render_preview
from tests.ml.uv.filming import SIZE, WHITE, error, film, measure, with_spot

STREWN = [
    (90, 70),
    (310, 80),
    (120, 130),
    (290, 150),
    (80, 200),
    (320, 210),
    (140, 240),
    (260, 95),
    (150, 75),
    (270, 235),
]
RADII = np.random.default_rng(0).integers(6, 16, 12)


def dotted(picture, radius, colour):
    """The picture, and the area of its dots."""
    mask = np.zeros(picture.shape[:2], np.uint8)
    for centre in STREWN:
        picture, mask = with_spot(picture, radius, centre, colour), with_spot(mask, radius, centre)
    return picture, np.count_nonzero(mask)


def is_doubted(measured):
    return RULES["uv"].doubt(measured.measurement) is not None


def test_steady_blue_dots_strewn_over_the_picture_are_counted(path, plain_scenery):
    picture, true_px = dotted(plain_scenery, 4, (255, 0, 0))
    film(path, [picture] * 14)
    measured = measure(path)
    assert measured.overlay == Overlay.BLUE
    assert error(measured, np.full(14, true_px)) < 0.1
    assert not is_doubted(measured)
    assert not measured.overlay_seen


def test_white_dots_that_may_be_glints_make_the_upper_count_and_are_boxed(path, plain_scenery):
    picture, true_px = dotted(plain_scenery, 3, WHITE)
    film(path, [picture] * 8)
    measured = measure(path, overlay=Overlay.WHITE)
    assert measured.measurement.upper_spot_area_px.min() > 0.9 * true_px
    assert is_doubted(measured)

    with path.with_suffix(".csv").open("wb") as file:
        write_csv(measured.measurement, file)
    again = files.measure(path.with_suffix(".csv"), ReadingOptions()).measurement
    assert np.array_equal(again.upper_spot_area_px, measured.measurement.upper_spot_area_px)

    render_preview(path, ReadingOptions(overlay=Overlay.WHITE), path.parent)
    shown = cv2.VideoCapture(str(path.with_name("preview.mp4"))).read()[1]
    for marked in (shown, cv2.imread(str(path.with_name("heatmap.jpg")))):
        orange = cv2.inRange(marked, (0, 100, 170), (90, 190, 255))
        assert all(orange[y - 14 : y + 14, x - 14 : x + 14].any() for x, y in STREWN)
        assert not orange[270:].any()

    assert not is_doubted(measure(path, overlay=Overlay.WHITE, region=Region(0.42, 0.1, 0.6, 0.9)))


def test_a_steady_patch_of_the_overlays_colour_is_doubted_whatever_its_shape(path, plain_scenery):
    film(path, [cv2.rectangle(plain_scenery.copy(), (100, 120), (129, 144), (0, 0, 255), -1)] * 8)
    assert measure(path).measurement.upper_spot_area_px.min() > 0.9 * 30 * 25


@pytest.fixture(scope="module")
def black_clip(tmp_path_factory, plain_scenery):
    path = tmp_path_factory.mktemp("black") / "clip.mp4"
    film(path, [with_spot(plain_scenery, r, (120, 140), (0, 0, 0)) for r in RADII])
    return path


@pytest.mark.parametrize("options", [{}, {"usual_overlay": Overlay.RED}], ids=str)
def test_a_black_overlay_is_found_whatever_the_camera_usually_draws(black_clip, options):
    measured = measure(black_clip, **options)
    assert (measured.overlay, measured.overlay_seen) == (Overlay.BLACK, True)
    assert error(measured, np.pi * RADII**2) < 0.06
    assert not is_doubted(measured)


def test_discharge_in_another_colour_than_the_stated_one_is_never_a_clean_clip(black_clip):
    measured = measure(black_clip, overlay=Overlay.RED)
    assert (measured.overlay, measured.overlay_seen) == (Overlay.RED, False)
    assert measured.measurement.upper_spot_area_px == pytest.approx(np.pi * RADII**2, rel=0.1)
    assert is_doubted(measured)


def test_black_on_blue_sky_is_not_taken_for_the_faint_yellow_that_it_seems_to_add(path):
    sky = np.full((*SIZE[::-1], 3), (200, 150, 100), np.uint8)
    sky[270:] = (60, 90, 70)
    film(path, [with_spot(sky, 3 * r, colour=(20, 30, 30)) for r in RADII])
    measured = measure(path)
    assert measured.overlay == Overlay.BLACK
    assert error(measured, np.pi * (3 * RADII) ** 2) < 0.06
