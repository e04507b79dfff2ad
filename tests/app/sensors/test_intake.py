from datetime import timedelta

import numpy as np
import pytest
import sqlalchemy as sa

from app.core.jobs import Job
from app.sensors.models import Fragment
from tests.support import files
from tests.support.integrations import Monitor, ago

VERDICT = ("status", "grade", "reason", "hazard", "esdd_mg_cm2", "esdd_low", "esdd_high")


def verdict(recording):
    found = recording["assessment"]
    return {name: found[name] for name in VERDICT} | found["activity"]


def test_blocks_that_come_late_twice_and_in_odd_lengths_grade_as_their_file_does(utility, tmp_path):
    monitor, start = Monitor(utility, "waveform"), ago(hours=1)
    samples = files.current_ma(0.15, 90, duration_s=40)
    rng = np.random.default_rng(1)
    cuts = sorted([300, 700, 2200, *rng.integers(3000, len(samples), 8).tolist()])
    blocks = list(zip([0, *cuts], np.split(samples, cuts), strict=True))
    order = [*rng.permutation(len(blocks)), 4, 1]
    receipts = [
        monitor.block(start + timedelta(seconds=blocks[n][0] / 5000), blocks[n][1], humidity_pct=90)
        for n in order
    ]
    assert [receipt["repeat"] for receipt in receipts[-3:]] == [False, True, True]
    with utility.site.read() as db:
        assert db.scalars(sa.select(Job.kind).where(Job.kind.contains("window"))).all() == []
        assert db.scalars(sa.select(Fragment)).all() == []
    (window,) = monitor.close()
    np.save(tmp_path / "same.npy", samples)
    same = {"rate_hz": 5000, "unit": "mA", "humidity_pct": 90, "humidity_source": "tower"}
    upload = utility.grade((tmp_path / "same.npy").read_bytes(), tower="T2", **same)
    assert window["assessment"]["grade"]
    for name, value in verdict(upload).items():
        expected = pytest.approx(value, rel=1e-5) if isinstance(value, float) else value
        assert verdict(window)[name] == expected, name
    assert (window["setup"], window["humidity_source"]) == ("Clamp", "tower")
    assert utility.string()["condition"]["grade"]
    original = utility.api.get(f"/recordings/{window['id']}/original").content
    again = utility.grade(original, tower="T10", humidity_pct=90, humidity_source="tower")
    assert verdict(again) == verdict(window)


def test_a_log_pushed_in_batches_is_measured_as_its_file_is(utility):
    monitor, start = Monitor(utility), ago(hours=2)
    peaks = np.random.default_rng(0).lognormal(1, 0.2, 400).round(3)
    for first in (200, 0, 150):
        part = peaks[first : first + 200]
        monitor.log(start + timedelta(seconds=10 * first), part, step_s=10, humidity_pct=90)
    (window,) = monitor.close()
    table = b"time_s,peak_ma\n" + files.bare_csv(np.arange(400) * 10, peaks)
    upload = utility.grade(table, tower="T2", humidity_pct=90)
    ours, theirs = (
        utility.api.get(f"/recordings/{r['id']}/measurement.csv") for r in (window, upload)
    )
    assert ours.text == theirs.text
    assert verdict(window) == verdict(upload)


def test_integer_samples_are_scaled_and_the_latest_peak_shows_at_once(utility):
    monitor = Monitor(utility, "waveform", sample_format="int16", ma_per_unit=0.001)
    sine = 12_000 * np.sin(np.arange(5000) * 2 * np.pi / 100.01)
    assert monitor.block(ago(seconds=5), sine.astype("<i2"))["rows"] == 5
    monitor.block(ago(minutes=5), (sine / 2).astype("<i2"))
    assert utility.get(f"/sensors/{monitor.id}")["latest_peak_ma"] == pytest.approx(12, rel=0.01)


def test_a_bad_push_is_refused_with_its_cause(utility):
    monitor, start = Monitor(utility, "waveform"), ago(minutes=1).isoformat()

    def refusal(path="LC-T1/waveform", start=start, content=b"\0" * 4000, **options):
        params = {"start": start}
        answer = monitor.client.post(
            f"/scada/sensors/{path}", params=params, content=content, **options
        )
        return f"{answer.status_code} {answer.json()['detail']}"

    assert refusal("LC-9/waveform").startswith("404 No sensor in service")
    assert "whole number of float32" in refusal(content=b"\0" * 4001)
    assert "in the future" in refusal(start=ago(hours=-3).isoformat())
    assert "timezone" in refusal(start="2026-01-01T00:00:00")
    assert refusal(headers={"content-type": "text/csv"}).startswith("415")
    readings = {"readings": [{"time": start, "current_ma": 1}]}
    assert monitor.client.post(f"{monitor.path}/readings", json=readings).status_code == 409
    assert (
        utility.token("viewer").post(f"{monitor.path}/readings", json=readings).status_code == 403
    )


def test_a_string_has_one_sensor_and_a_name_is_free_again_once_retired(utility):
    Monitor(utility)
    form = {"line": "Coast", "tower": "T1", "string": "B", "setup": "Clamp", "name": "LC-T1"}
    assert "has this name" in utility.admin.submit("/sensors", **form, kind="rms").text
    assert "needs this" in utility.admin.submit("/sensors", **form, kind="waveform").text
    taken = form | {"name": "Other", "string": "A", "kind": "rms"}
    assert "has the sensor LC-T1" in utility.api.post("/sensors", json=taken).text
    utility.admin.submit("/sensors/1/retire", why="Moved.")
    sampling = {"rate_hz": "5000", "mains_hz": "60", "sample_format": "int16", "ma_per_unit": "0,5"}
    page = utility.admin.submit("/sensors", **form, **sampling, kind="waveform")
    assert "Nothing has arrived yet" in page.text
    assert [s["mains_hz"] for s in utility.get("/sensors")["items"]] == [60]
