import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.errors import InputError
from ml.grading.swabs import conductivity_at_20c, esdd_mg_cm2

conductivities = st.floats(60, 1300)
temperatures = st.floats(5, 30)


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        # b = 0.02091; σ20 = 0.017909 S/m; Sa = 0.102081^1.03 = 0.09533 kg/m³.
        ((200, 25, 1000, 1591), 0.05992),
        # σ20 = 0.1 S/m; Sa = 0.57^1.03 = 0.56047.
        ((1000, 20, 500, 1000), 0.28023),
        # 300 − 10 = 290; × 1.2817 = 0.037169 S/m; Sa = 0.211865^1.03 = 0.20223.
        ((300, 10, 300, 600, 10), 0.10111),
    ],
)
def test_hand_calculated_swabs(readings, expected):
    assert esdd_mg_cm2(*readings) == pytest.approx(expected, rel=2e-4)


@given(conductivities, temperatures, st.floats(1.01, 2))
def test_more_salt_or_water_or_less_area_gives_more_esdd(conductivity, temperature, factor):
    usual = esdd_mg_cm2(conductivity, temperature, 500, 1000)
    assert esdd_mg_cm2(conductivity * factor, temperature, 500, 1000) > usual * factor
    assert esdd_mg_cm2(conductivity, temperature, 500 * factor, 1000) == pytest.approx(
        usual * factor
    )
    assert esdd_mg_cm2(conductivity, temperature, 500, 1000 * factor) == pytest.approx(
        usual / factor
    )


@given(conductivities, st.floats(5, 29))
def test_the_same_reading_in_warmer_water_means_less_salt(conductivity, temperature):
    warmer = conductivity_at_20c(conductivity, temperature + 1)
    assert warmer < conductivity_at_20c(conductivity, temperature)


@given(conductivities, temperatures, st.floats(0, 500))
def test_the_blank_is_taken_off_first(conductivity, temperature, blank):
    with_blank = esdd_mg_cm2(conductivity + blank, temperature, 500, 1000, blank)
    assert with_blank == pytest.approx(esdd_mg_cm2(conductivity, temperature, 500, 1000))


@pytest.mark.parametrize(
    ("readings", "cause"),
    [
        ((0.2, 25, 1000, 1591), "Check that the reading is in µS/cm"),
        ((5000, 20, 1000, 1591), "dilute"),
        ((200, 77, 1000, 1591), "from 5 to 30 °C"),
        ((200, float("nan"), 1000, 1591), "from 5 to 30 °C"),
        ((5, 25, 1000, 1591, 200), "not swapped"),
        ((200, 25, 1000, 0), "above zero"),
    ],
)
def test_readings_outside_the_formula_are_refused(readings, cause):
    with pytest.raises(InputError, match=cause):
        esdd_mg_cm2(*readings)
