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
