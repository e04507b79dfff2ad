"""Remedies and creepage in words, for pages and the budget's PDF alike."""

from app.core import formats
from app.insulation.adequacy import StringInsulation
from app.insulation.comparison import RemedyOut
from ml.insulation.remedies import Remedy

LABELS = {
    Remedy.WASH: "Wash on",
    Remedy.COAT: "Coat",
    Remedy.ADD_UNITS: "Add units",
    Remedy.COMPOSITE: "Change to composite",
}
HEADINGS = ("Remedy", "Strings", "Outlay", "Yearly washes", "Present cost", "Payback", "Risk")


def cells(each: RemedyOut) -> list[str]:
    """Under `HEADINGS`."""
    payback = risk = formats.MISSING
    if each.payback_years is not None:
        payback = f"{each.payback_years:.1f} years"
    elif each.present_cost is not None and each.remedy is not Remedy.WASH:
        payback = "Never"
    if each.risk_share is not None:
        risk = "Under 1%" if each.risk_share < 0.01 else f"{each.risk_share:,.0%}"
    outlay, cost = (formats.number(e and round(e)) for e in (each.outlay, each.present_cost))
    washes = formats.number(round(each.washes_a_year, 1))
    return [LABELS[each.remedy], f"{each.strings:,}", outlay, washes, cost, payback, risk]


def verdict(found: StringInsulation) -> str:
    if found.uscd_mm_kv is None:
        return "Its creepage or its voltage is not in the register, so it cannot be judged."
    has = f"It has {found.uscd_mm_kv:.1f} mm/kV"
    if not (found.site_class and found.required_uscd_mm_kv):
        return f"{has}, but its site's class is not known."
    needs = f"its class {found.site_class} site needs {found.required_uscd_mm_kv:.1f}"
    if found.adequate:
        return f"{has}, and {needs}."
    short = f" It is {formats.count(found.units_short, 'unit')} short." if found.units_short else ""
    return f"Under-insulated. {has}, but {needs}.{short}"
