import re

import pytest

from benchmarks import calls, large_sites
from tests.support.sites import days_ago


def query_counts(utility):
    reads, is_pdf = calls.reads(utility), re.compile(r"(pdf|report|labels?)$").search
    costs = {p: calls.cost(utility.site, reads[p]) for p in calls.paths() if not is_pdf(p)}
    return {path: cost.queries for path, cost in costs.items() if cost.status == 200}


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_no_page_or_call_needs_more_queries_on_a_site_ten_times_as_large(utility):
    utility.post("/setups", name="Camera", instrument="camera", standard_distance_m=8)
    utility.inspect(0.2, setup="Camera", distance_m=8)
    utility.post("/strings/1/swabs", taken_at=days_ago(0.5), esdd_mg_cm2=0.2)
    utility.post("/strings/2/washes", washed_at=days_ago(3))
    utility.post("/flights", line="Coast", flown_at=days_ago(1))
    utility.post("/work-orders", crew="North", planned_on=days_ago(0)[:10], string_ids=[3, 4])
    small = query_counts(utility)

    large_sites.multiply(utility.site, 10)

    assert len(utility.get("/strings")["items"]) == 60
    assert len(small) > 100
    assert query_counts(utility) == small


def test_long_lists_are_compressed_but_pages_are_not(utility):
    assert utility.api.get("/strings").headers["content-encoding"] == "gzip"
    assert "content-encoding" not in utility.admin.get("/strings").headers
