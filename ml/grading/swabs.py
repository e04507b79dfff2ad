"""ESDD from the water that a disc was washed in, after IEC 60507."""

import numpy as np

from ml.errors import InputError

S_M_PER_US_CM = 1e-4
REFERENCE_C = 20.0
METER_REFERENCE_C = 25.0
"""Most meters show what the water would conduct at this temperature, whatever its own is."""
TEMPERATURES_C = (5.0, 10.0, 20.0, 30.0)
FACTORS_PER_C = (0.03156, 0.02817, 0.02277, 0.01905)
VALID_US_CM = (40.0, 4000.0)
SALINITY_SCALE = 5.7
SALINITY_EXPONENT = 1.03


def conductivity_at_20c(conductivity_us_cm: float, temperature_c: float) -> float:
    """σ20 = σ(1 − b(T − 20)), in µS/cm. The factor b is tabulated from 5 to 30 °C."""
    coldest, warmest = TEMPERATURES_C[0], TEMPERATURES_C[-1]
    if not coldest <= temperature_c <= warmest:
        raise InputError(
            f"The water was at {temperature_c:g} °C, and the formula holds from {coldest:g} to "
            f"{warmest:g} °C. Measure it again within that range."
        )
    factor = float(np.interp(temperature_c, TEMPERATURES_C, FACTORS_PER_C))
    return conductivity_us_cm * (1 - factor * (temperature_c - REFERENCE_C))


def esdd_mg_cm2(
    conductivity_us_cm: float,
    temperature_c: float,
    volume_ml: float,
    area_cm2: float,
    blank_us_cm: float = 0.0,
) -> float:
    """Salinity (5.7 σ20)^1.03 kg/m³, with σ20 in S/m, times volume over area.

    `blank_us_cm` is the clean water's conductivity at the same temperature, and is taken off first.
    Valid for σ20 from 40 to 4,000 µS/cm. A reading in mS/cm mistaken for µS/cm falls below that,
    and would make a dirty string look spotless, so it is refused.
    """
    if not (volume_ml > 0 and area_cm2 > 0):
        raise InputError("The volume of water and the area swabbed must both be above zero.")
    if not 0 <= blank_us_cm < conductivity_us_cm:
        raise InputError(
            "The water must conduct more after the swab than the blank did before it. Check that "
            "the two readings are not swapped, and that both are in µS/cm."
        )
    salt_us_cm = conductivity_at_20c(conductivity_us_cm - blank_us_cm, temperature_c)
    least, most = VALID_US_CM
    if not least <= salt_us_cm <= most:
        remedy = "enter the laboratory's ESDD" if salt_us_cm < least else "dilute the sample"
        raise InputError(
            f"The salt adds {salt_us_cm:.4g} µS/cm at 20 °C, and the formula holds from {least:g} "
            f"to {most:,g}. Check that the reading is in µS/cm, or {remedy}."
        )
    salinity_kg_m3: float = (SALINITY_SCALE * salt_us_cm * S_M_PER_US_CM) ** SALINITY_EXPONENT
    return salinity_kg_m3 * volume_ml / area_cm2
