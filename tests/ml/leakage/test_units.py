import pytest

from ml.leakage.units import standard_unit, unit_in_name


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("I (mA)", "mA"),
        ("LEAKAGE [MA]", "mA"),
        ("current_ma", "mA"),
        ("current_a", "A"),
        ("I/A", "A"),
        ("Strom in µA", "uA"),
        ("LC (μA rms)", "uA"),
        ("Current (Amps)", "A"),
        ("shunt_v", "V"),
        ("Time (ms)", "ms"),
        ("RH (%)", "%"),
        ("HUMIDITY_PCT", "PCT"),
        ("Channel A", None),
        ("Current A", None),
        ("I_A", None),
        ("phase_a", None),
        ("Phase (A)", None),
        ("adc", None),
        ("Ua", None),
        ("Amp", None),
        ("lc1_ua", "uA"),
        ("T12-A", None),
        ("T12/A", None),
        ("current_min", None),
    ],
)
def test_a_name_gives_its_unit_but_a_phase_letter_does_not(name, unit):
    assert unit_in_name(name) == unit


@pytest.mark.parametrize(
    ("written", "unit"),
    [("Volt", "V"), ("milliamps", "mA"), ("(ms)", "ms"), (" A", "A"), ("none", None), ("g", "g")],
)
def test_units_are_spelled_one_way(written, unit):
    assert standard_unit(written) == unit
