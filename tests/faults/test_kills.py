import pytest

from tests.faults import harness


@pytest.mark.parametrize(("size", "kills", "victims"), [("celery", 6, 6), ("embedded", 2, 1)])
def test_every_acknowledged_upload_ends_with_one_assessment(size, kills, victims, tmp_path):
    outcome = harness.run(size, kills, uploads=15, seed=0, folder=tmp_path)
    assert (outcome.faults, outcome.acknowledged, len(outcome.kills)) == ([], 15, victims)
