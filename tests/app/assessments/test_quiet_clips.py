import numpy as np
import pytest

from ml.measurements.series import MeasurementKind, UvMeasurement
from tests.support import files
from tests.support.calibrating import Bench, on_sqlite, recording_csv
from tests.support.flights import Flown


def quiet_csv(frames):
    zeros = np.zeros(frames, np.float32)
    rows = UvMeasurement(np.arange(frames) / 25, zeros.astype(np.uint8), zeros, 720, 576)
    return files.measurement_csv(rows)


def test_a_flight_knows_whether_a_confirmed_clip_still_shows_discharge(utility):
    flight = Flown(utility)
    flight.upload("T1_A.mp4", quiet_csv(200))
    flight.confirm()
    flight.upload("T1_B.mp4", files.uv_csv(0.2))
    assert not utility.get(flight.path)["discharge_seen"]
    flight.confirm()
    assert utility.get(flight.path)["discharge_seen"]
    assert flight.recording(0)["assessment"]["reason"] == "no_signal"  # Nothing is calibrated.
    withdrawn = {"start_s": 99, "why": "Beyond its end, so that it fails"}
    utility.api.patch(f"/recordings/{flight.recording(1)['id']}", json=withdrawn)
    utility.work()
    assert not utility.get(flight.path)["discharge_seen"]


@on_sqlite
def test_a_quiet_clips_bound_does_not_depend_on_upload_order_and_lapses_with_its_witness(empty):
    pytest.importorskip("torch")
    bench = Bench(empty, MeasurementKind.UV)
    bench.calibrate()
    flight = Flown(empty, line="Hill", setup="Bench")
    contents = quiet_csv(200), recording_csv(bench.kind, 0.15, 85, 99), quiet_csv(201)
    for tower, content in enumerate(contents, 15):
        flight.upload(f"H{tower}_A.mp4", content)
        flight.confirm()
    before, after = (flight.recording(at)["assessment"] for at in (0, 2))
    assert before["upper_bound_only"]
    assert before["esdd_high"] == pytest.approx(after["esdd_high"], rel=0.01)
    empty.api.patch(
        f"/recordings/{flight.recording(1)['id']}", json={"setup": None, "why": "Borrowed"}
    )
    empty.work()
    assert [flight.recording(at)["assessment"]["reason"] for at in (0, 2)] == ["no_signal"] * 2
