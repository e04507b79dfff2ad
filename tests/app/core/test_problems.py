import tracemalloc

import pytest

from tests.support.integrations import Monitor


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_body_full_of_faults_gets_a_short_answer_and_takes_little_memory(utility):
    readings = f"{Monitor(utility).path}/readings"
    unknown = {f"field {number}": 0 for number in range(40_000)}
    for path, body, cause in (
        ("/tokens", unknown, "40,000 fields"),
        ("/tokens", {"x" * 1_000_000: 0}, "no such field"),
        (readings, {"readings": [dict.fromkeys("abcdefgh")] * 4000}, "values are wrong"),
        (readings, {"readings": [{"time": "noon"}] * 1000}, "readings.0.time"),
    ):
        tracemalloc.start()
        answer = utility.api.post(path, json=body)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert (answer.status_code, cause in answer.text) == (422, True)
        assert len(answer.content) < 30_000
        assert peak_bytes < 20_000_000
