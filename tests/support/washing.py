"""Washes and swabs through the API. Days count back from now."""

from tests.support.sites import days_ago


def wash(utility, days, tower="T1", string="A"):
    path = f"/strings/{utility.string(tower, string)['id']}/washes"
    return utility.post(path, washed_at=days_ago(days))


def swab(utility, days, esdd_mg_cm2, tower="T1", string="A"):
    path = f"/strings/{utility.string(tower, string)['id']}/swabs"
    return utility.post(path, taken_at=days_ago(days), esdd_mg_cm2=esdd_mg_cm2)


def condition(utility, tower="T1", string="A"):
    return utility.string(tower, string)["condition"]


def cover_zone(utility):
    """Two towers of another line in the zone Shore are swabbed clean, so the next is its third."""
    more = "".join(f"Far,F{n},A,Shore,{days_ago(360)}\n" for n in (1, 2))
    assert utility.import_register(f"line,tower,string,zone,last_washed\n{more}").is_success
    for tower in ("F1", "F2"):
        swab(utility, 2, 0.015, tower)


def postponed(utility):
    """On the line Coast."""
    found = utility.get("/strings", postponed=True)["items"]
    return {s["tower"] + s["string"] for s in found if s["line"] == "Coast"}
