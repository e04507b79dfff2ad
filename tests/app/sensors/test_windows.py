from datetime import datetime, timedelta

import numpy as np
import sqlalchemy as sa

from app.core.jobs import Lane
from app.recordings.models import Recording
from app.sensors.models import Block
from app.sensors.retention import Kept, spare
from app.sensors.schemas import LiveSettings
from tests.support.integrations import Monitor, ago, run_watched_jobs


def minutes(monitor, hours_ago, count, level_ma=3.0, **shared):
    """A reading a minute."""
    peaks = level_ma * np.random.default_rng(count).lognormal(0, 0.1, count)
    monitor.log(ago(hours=hours_ago), peaks, step_s=60, **shared)


def test_a_window_closes_by_itself_and_holds_only_its_humid_stretches(utility, move_clock):
    monitor = Monitor(utility)
    minutes(monitor, 4, 60, humidity_pct=50, energised=True)
    minutes(monitor, 3, 90, humidity_pct=92, energised=True)
    minutes(monitor, 1, 30, humidity_pct=92, energised=False)
    run_watched_jobs(utility, Lane.QUICK, Lane.HEAVY, Lane.QUICK)
    assert monitor.windows() == []
    move_clock(minutes=61)
    run_watched_jobs(utility, Lane.QUICK, Lane.HEAVY, Lane.QUICK)
    (window,) = monitor.windows()
    assert (window["duration_s"], window["humidity_pct"], window["energised"]) == (5400, 92, True)
    summaries = utility.get(f"/sensors/{monitor.id}/summaries")["items"]
    assert sum(period["readings"] for period in summaries) == 180
    minutes(monitor, 0.5, 20, humidity_pct=40)
    assert len(monitor.close()) == 1


def test_a_window_rolls_and_a_backlog_is_covered_without_spanning_a_wash(utility):
    monitor, washed_at = Monitor(utility), ago(hours=4)
    utility.post("/strings/1/washes", washed_at=washed_at.isoformat())
    minutes(monitor, 12, 660, humidity_pct=90)
    spans = [
        (
            start := datetime.fromisoformat(w["captured_at"]),
            start + timedelta(seconds=w["duration_s"] - 60),
        )
        for w in monitor.close()
    ]
    assert len(spans) == 3
    assert all(end - start <= timedelta(hours=5) for start, end in spans)
    assert not any(start < washed_at <= end for start, end in spans)
    minutes(monitor, 1, 59, humidity_pct=90)
    assert monitor.close()[-1]["duration_s"] > 3.4 * 3600


def test_without_its_own_humidity_a_sensor_borrows_the_stations(utility):
    monitor = Monitor(utility)
    minutes(monitor, 30, 60)
    assert monitor.close()[-1]["assessment"]["reason"] == "humidity_missing"
    station = utility.post("/weather/stations", name="Port", latitude=27, longitude=85.2)
    hours = [{"at": ago(hours=hour).isoformat(), "humidity_pct": 88} for hour in range(5)]
    utility.post(f"/weather/stations/{station['id']}/readings", items=hours)
    minutes(monitor, 3, 60)
    window = monitor.close()[-1]
    assert (window["humidity_pct"], window["humidity_source"]) == (88, "station")
    assert window["energised"] is None


def test_windows_that_roll_over_a_closed_flashover_do_not_raise_it_again(utility):
    monitor = Monitor(utility)
    monitor.log(ago(hours=3), [*np.linspace(3, 60, 300), *[0] * 60], step_s=10, humidity_pct=95)
    assert monitor.close()[-1]["assessment"]["hazard"] == "flashover"
    (alarm,) = utility.get("/alarms", kind="flashover")["items"]
    utility.post(f"/alarms/{alarm['id']}/close", why="Replaced two discs.")
    minutes(monitor, 1, 30, humidity_pct=95)
    assert monitor.close()[-1]["assessment"]["hazard"] == "flashover"
    assert utility.get("/alarms", kind="flashover", active=True)["items"] == []


def test_retention_removes_blocks_and_spare_windows_with_their_files(utility, move_clock):
    monitor = Monitor(utility)
    start = ago(days=2).replace(hour=1)
    for hour in range(4):
        peaks = np.random.default_rng(hour).lognormal(1, 0.1, 30)
        monitor.log(start + timedelta(hours=hour), peaks, step_s=60, humidity_pct=90)
        first, *others = monitor.close()
    utility.api.patch(f"/recordings/{first['id']}", json={"notes": "Salt storm.", "why": "Seen."})
    with utility.site.read() as db:
        spare_one = db.get(Recording, others[0]["id"])
    paths = [
        utility.site.storage.root / each.storage_key
        for each in (spare_one.original, spare_one.measurement)
    ]
    run_watched_jobs(utility, Lane.QUICK)
    move_clock(hours=25)
    utility.work()
    assert [window["id"] for window in monitor.windows()] == [first["id"], others[-1]["id"]]
    with utility.site.read() as db:
        assert db.scalars(sa.select(Block.id)).all() == []
    assert all(path.exists() for path in paths)
    move_clock(hours=4)
    utility.work()
    assert not any(path.exists() for path in paths)
    assert utility.get("/jobs", state="failed")["items"] == []


def test_years_of_hourly_windows_thin_to_under_a_hundred_that_hold_each_months_worst():
    now, rng = ago(hours=0), np.random.default_rng(0)
    windows = [
        Kept(hour, now - timedelta(hours=hour), (False, False, rng.random()), rng.random())
        for hour in range(3 * 8760)
    ]
    gone = spare(windows, [], now, LiveSettings())
    assert len(windows) - len(gone) < 100
    assert 0 not in gone
    assert max(windows[:8760], key=lambda window: window.severity).recording_id not in gone
