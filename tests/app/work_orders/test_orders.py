import subprocess

from tests.support.servers import program
from tests.support.sites import days_ago


def due(utility):
    return {each["id"] for each in utility.get("/schedule")["items"]}


def issue(utility, *string_ids, crew="North"):
    return utility.post("/work-orders", crew=crew, planned_on="2027-01-04", string_ids=string_ids)


def test_only_washed_strings_count_as_washed_and_skipped_ones_are_due_again(utility):
    path = f"/work-orders/{issue(utility, 1, 2)['id']}/complete"
    assert not due(utility) & {1, 2}
    signed = {"washed_at": days_ago(0), "washed_string_ids": [1]}
    assert utility.api.post(path, json=signed).status_code == 422
    utility.post(path, **signed, skip_reason="Wind")
    assert due(utility) & {1, 2} == {2}
    assert utility.get("/strings/2")["condition"]["last_washed_at"] is None
    assert utility.api.post(path, json=signed).status_code == 409


def test_a_string_is_on_one_open_order_at_a_time(utility):
    order = issue(utility, 1)
    again = {"crew": "South", "planned_on": "2027-01-05", "string_ids": [1, 2]}
    assert utility.api.post("/work-orders", json=again).status_code == 409
    utility.post(f"/work-orders/{order['id']}/cancel", why="Truck broke down")
    assert utility.api.post("/work-orders", json=again).status_code == 201


def test_names_stay_text_in_the_pdf(utility):
    crew = "Équipe #panic() *1*"
    pdf = utility.api.get(f"/work-orders/{issue(utility, 1, crew=crew)['id']}/pdf").content
    text = subprocess.check_output([program("pdftotext"), "-", "-"], input=pdf).decode()
    assert crew in " ".join(text.split())
