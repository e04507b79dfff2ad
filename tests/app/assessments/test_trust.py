import pytest

from app.assessments.models import Review
from app.assessments.trust import Circumstances, Facts
from app.assets.models import Material
from app.recordings.models import HumiditySource
from ml.grading.assessment import Status
from ml.grading.grades import Grade
from ml.measurements.series import MeasurementKind

FILMED = Circumstances(MeasurementKind.UV, True, HumiditySource.TOWER, None, 8.0, True)
SOUND = Facts(Status.GRADED, Grade.I, False, None, True, True, Material.GLASS, FILMED)


@pytest.mark.parametrize(
    ("change", "distrust"),
    [
        ({}, []),
        ({"review": Review.CONFIRMED}, []),
        ({"upper_bound_only": True}, []),
        ({"material": Material.COMPOSITE, "grade": Grade.III}, []),
        ({"status": Status.PROVISIONAL, "review": Review.CONFIRMED}, ["not_graded"]),
        ({"calibrated_now": False}, ["calibration_withdrawn"]),
        ({"review": Review.OVERRIDDEN}, ["overridden"]),
        ({"material": Material.COMPOSITE}, ["quiet_water_repellent"]),
        (
            {"material": Material.COATED, "grade": Grade.II, "upper_bound_only": True},
            ["quiet_water_repellent"],
        ),
    ],
)
def test_trust_depends_on_the_result(change, distrust):
    assert SOUND._replace(**change).distrust() == distrust


@pytest.mark.parametrize(
    ("change", "distrust"),
    [
        ({"energised": None}, ["not_known_energised"]),
        ({"humidity_source": HumiditySource.STATION}, ["humidity_not_at_tower"]),
        ({"humidity_source": None}, ["humidity_not_at_tower"]),
        ({"several_strings": True}, ["several_strings"]),
        ({"distance_m": None}, ["distance_unknown"]),
        ({"undersides_seen": None}, ["undersides_not_seen"]),
        ({"kind": MeasurementKind.WAVEFORM, "distance_m": None, "undersides_seen": None}, []),
    ],
)
def test_trust_depends_on_how_it_was_recorded(change, distrust):
    assert SOUND._replace(circumstances=FILMED._replace(**change)).distrust() == distrust
