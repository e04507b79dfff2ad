"""How `0.1.0.tar.xz` was made. It runs on the released code, and on no later version:

    mkdir /tmp/released && git archive 3c4e03f | tar -x -C /tmp/released
    /tmp/released/run --help && /tmp/released/.venv/bin/pip install pytest
    PYTHONPATH=/tmp/released /tmp/released/.venv/bin/python tests/upgrade/make_0_1_0.py

The archive holds one simulated site three times: its data folder, its backup, and a dump of that
backup restored on PostgreSQL. `answers.json` is what the released API said about it.
"""

import hashlib
import io
import json
import subprocess
import tarfile
import tempfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import numpy as np
from PIL import Image

from app.core import clock
from app.core.jobs import Lane
from app.core.settings import Settings
from app.main import create_app
from app.operations import backups
from cli.wiring import connect, open_site
from ml.simulation.spot_areas import spot_areas_px
from ml.simulation.video import write_clip
from tests.support import files, flights, servers, work
from tests.support.calibrating import SOUND, Bench
from tests.support.integrations import Monitor, ago, listening, run_watched_jobs
from tests.support.sites import Utility, days_ago
from workers.child import Child

PASSWORD = "a long enough password"
REGISTER = (
    "line,tower,string,circuit,phase,zone,latitude,longitude,voltage_kv,creepage_mm,material,"
    "site_class,last_washed,wash_interval_days\n"
) + "".join(
    f"Coast,T{n},{name},{circuit},{name},Côte,27.{n:03},85.2,132,3625,{material},d,"
    f"{work.day(-400)},365\n"
    for n in range(1, 13)
    for name, circuit, material in (("A", 1, "glass"), ("B", 2, "porcelain"))
)
SETTINGS = {
    "PATCH /settings/site": {"utility_name": "Simulated Grid ☂", "time_zone": "Asia/Kathmandu"},
    "PATCH /settings/alarms": {"limit_ma": 120, "calm_minutes": 600, "silent_minutes": 45},
    "PATCH /settings/live": {"window_hours": 4, "keep_daily_days": 21},
    "PATCH /settings/webhooks": {"allowed_hosts": ["127.0.0.1"]},
    "PATCH /settings/mail": {
        "host": "mail.invalid",
        "sender": "creepage@example.org",
        "username": "creepage",
        "password": "the mail password",
    },
    "PATCH /settings/weather": {
        "feed_url": "https://weather.invalid/v1/forecast",
        "feed_key": "the feed key",
        "flying_wind_m_s": 7,
    },
    "PATCH /settings/retention": {"keep_originals_days": 3650},
    "PATCH /washing-rules": {"limit_mg_cm2": 0.12, "wash_cost": 40, "currency": "NPR"},
    "PUT /plan-rules": {"minutes_per_tower": 25, "bundle_days": 10},
    "PUT /work-rules": {"live_limit_mg_cm2": 0.3, "max_wind_m_s": 9, "checklist": ["Earthed"]},
    "PUT /exports/maintenance-layout": {
        "row_per": "tower",
        "columns": [{"heading": "REF", "value": "{number}", "max_length": 20}],
    },
}
LISTS = """strings/24 calibrations/1 calendars weather/stations/1/links weather/stations/1/hours
    washes washes?voided=true swabs swabs?voided=true towers setups crews outages alarms
    users tokens receivers deliveries jobs audit plan-adjustments me"""
PARTS = {
    "lines": "circuits",
    "strings": "history",
    "recordings": "assessments original trend",
    "flights": "clips telemetry",
    "calibrations": "",
    "sensors": "recordings summaries",
    "plans": "routes strings surveys",
    "work-orders": "entries",
    "weather/stations": "",
}


def call(site, request, **options):
    answer = site.api.request(*request.split(), **options)
    assert answer.is_success, answer.text
    return answer


def on(site, tower, string="A"):
    found = site.get("/strings", line="Coast", tower=tower)["items"]
    return next(each["id"] for each in found if each["string"] == string)


def set_up(site):
    for request, choices in SETTINGS.items():
        call(site, request, json=choices)
    tiles = {"tile_url": "https://tiles.invalid/{z}/{x}/{y}.png", "tile_credit": "Our own tiles"}
    assert site.admin.submit("/map/tiles", **tiles).is_success
    call(site, "POST /assets/import", content=REGISTER)
    calendar = {"criticality": "high", "calendar": "deadline", "deadline": "10-31"}
    call(site, "PATCH /lines/1/calendar", json=calendar)
    site.post(f"/strings/{on(site, 'T12', 'B')}/retire", why="Replaced")
    site.post("/weather/stations", name="Harbour", latitude=27, longitude=85.2)
    site.post("/weather/stations/1/links", line="Coast")
    hour = ago(days=2).replace(minute=0, second=0)
    hours = [
        {"at": (hour + timedelta(hours=n)).isoformat(), "humidity_pct": 70 + n, "rain_mm": n % 3}
        for n in range(12)
    ]
    site.post("/weather/stations/1/readings", items=hours)


def add_people(site):
    def invite(name, role):
        return site.post("/users", username=name, role=role)["link"]

    newcomer, link = site.stranger(), invite("planner", "planner")
    newcomer.get(link)
    assert newcomer.submit(link, password=PASSWORD).is_success
    lost = site.post("/tokens", name="Lost", role="viewer", days=900)
    site.post(f"/tokens/{lost['id']}/revoke")
    return {"password": PASSWORD, "invitation": invite("crew", "crew")}


def peak_log(peak_ma):
    peaks = peak_ma * np.random.default_rng(0).lognormal(0, 0.02, 360)
    return b"time_s,peak_ma\n" + files.bare_csv(np.arange(360) * 10, peaks)


def add_evidence(site, folder):
    for tower, days in (("T1", 60), ("T2", 50)):
        wash = site.post(f"/strings/{on(site, tower)}/washes", washed_at=days_ago(days), note="Jet")
    site.post(f"/washes/{wash['id']}/void", why="The wrong tower")
    for string in "AB":
        path = f"/strings/{on(site, 'T3', string)}/flashovers"
        report = site.post(path, occurred_at=days_ago(5), note="Tripped in fog")
    site.post(f"/flashovers/{report['id']}/void", why="The wrong circuit")
    lab = {"conductivity_us_cm": 90, "temperature_c": 22, "volume_ml": 500, "area_cm2": 1500}
    site.post(f"/strings/{on(site, 'T4')}/swabs", taken_at=days_ago(4), nsdd_mg_cm2=0.5, **lab)
    swab = site.post(f"/strings/{on(site, 'T1')}/swabs", taken_at=days_ago(4), esdd_mg_cm2=0.9)
    site.post(f"/swabs/{swab['id']}/void", why="A dirty beaker")

    site.post("/setups", name="Camera", instrument="camera", gain_pct=70, standard_distance_m=8)
    still = {"size": (240, 192), "noise": 0, "sway": 0, "specks_per_frame": 0}
    write_clip(folder / "clip.mp4", spot_areas_px(0.2, 85, 5) / 9, seed=1, **still)
    site.grade((folder / "clip.mp4").read_bytes(), filename="clip.mp4", setup="Camera", **SOUND)
    site.grade(peak_log(215), tower="T4", humidity_pct=90, filename="215 mA.csv")
    site.grade(files.flashover_log(), tower="T5", filename="flashover.csv")
    site.inspect(0.7, tower="T6", notes="Ünïcode ☂")
    site.inspect(0.8, tower="T6", string="B")
    site.inspect(0.1, tower="T7", humidity_pct=50)
    overridden = site.inspect(0.04, tower="T7", string="B")
    (verdict,) = site.get(f"/recordings/{overridden['id']}/assessments")["items"]
    site.post(f"/assessments/{verdict['id']}/override", grade="III", why="Salt is visible")
    moved = site.inspect(0.12, tower="T2")
    call(site, f"PATCH /recordings/{moved['id']}", json={"string": "B", "why": "Mistagged"})
    current = files.bare_csv(files.current_ma(0.16, duration_s=11).round(1))
    site.grade(current, tower="T8", rate_hz=5000, unit="mA", filename="waveform.csv")
    assert site.grade(current, tower="T8", string="B", end_s=10.5)["state"] == "needs_input"
    broken = b"\x00\x00\x00\x18ftypisom" + bytes(100)
    assert site.grade(broken, tower="T9", filename="broken.mp4")["state"] == "failed"

    bench = Bench(site)
    bench.calibrate()
    assert bench.record(13, 0.03)["assessment"]["status"] == "graded"
    return bench


def add_flight(site):
    def clip_id(filename):
        return next(row["id"] for row in flight.clips if row["filename"] == filename)

    flight = flights.Flown(site, crew="Drone", setup="Camera")
    flight.upload("T10_A.mp4", files.uv_csv(0.08, seed=1))
    flight.upload("long.mp4", files.uv_csv(0.15, duration_s=20, seed=2))
    parts = [{"end_s": 9}, {"start_s": 11}]
    call(site, f"PUT /clips/{clip_id('long.mp4')}/parts", json={"parts": parts})
    site.work()
    flight.telemetry("T10_A.srt", flights.srt((27.01, 85.2, 20)))
    named = [row for row in flight.clips if row["counts"]]
    strings = on(site, "T10"), on(site, "T10", "B"), on(site, "T11")
    tags = [{"clip_id": row["id"], "string_id": n} for row, n in zip(named, strings, strict=True)]
    call(site, f"POST {flight.path}/confirmations", json={"clips": tags})
    flight.upload("T11_B.mp4", files.uv_csv(0.65, seed=3))
    flight.upload("T10_A copy.mp4", files.uv_csv(0.08, seed=1))
    flight.upload("ground.mp4", files.uv_csv(0.02, seed=4))
    flight.upload("T9_B.mp4", b"%PDF-1.7")
    call(site, f"PATCH /clips/{clip_id('ground.mp4')}", json={"set_aside": True})
    flight.manifest("file,humidity_pct\nT11_B.mp4,88\n")
    flight.announce("T12_A.mp4")
    return flight


def add_sensors(site):
    site.post("/setups", name="Clamp", instrument="current_sensor")
    logger = Monitor(site, tower="T2", limit_ma=110)
    logger.log(ago(hours=2), [3 + n % 4 for n in range(240)], step_s=15, humidity_pct=88)
    logger.close()
    logger.log(ago(minutes=5), [4, 40, 180, 190, 185], step_s=60, humidity_pct=92)
    streamer = Monitor(site, "waveform", tower="T9", sample_format="int16", ma_per_unit=0.2)
    samples = (files.current_ma(0.1, duration_s=12) * 5).astype("<i2")
    streamer.block(ago(minutes=3), samples[:-30], humidity_pct=85)
    alarms = [a for a in site.get("/alarms")["items"] if a["kind"] == "heavy_activity"]
    site.post(f"/alarms/{alarms[0]['id']}/acknowledge")
    site.post(f"/alarms/{alarms[1]['id']}/close", why="Seen to")
    return streamer


def add_work(site):
    work.add_crew(site, latitude=27, longitude=85.2, strings_per_day=4, days_off=[work.day(9)])
    work.add_crew(site, "South", "dead", strings_per_day=4)
    work.add_outage(site, 0, 3, "2")
    site.post(f"/outages/{work.add_outage(site, 20, 21)['id']}/cancel", why="Put off")
    site.post("/live-approvals", string_ids=[on(site, "T3")], engineer="Duty engineer", why="Whole")
    work.issue(site, on(site, "T3"), permit="P-1", external_ref="SAP-77")
    first, second = on(site, "T1", "B"), on(site, "T4", "B")
    order = f"/work-orders/{work.issue(site, first, second, crew='South')['id']}"
    site.post(f"{order}/entries", **work.entry("start", checked=["Earthed"], permit="P-2"))
    site.post(f"{order}/entries", **work.entry("washed", first))
    site.post(f"{order}/entries", **work.entry("skipped", second, text="Bull in the field"))
    Image.new("RGB", (64, 48), "teal").save(jpeg := io.BytesIO(), "JPEG")
    stamp = {"key": "photo-0001", "made_at": clock.now().isoformat(), "string_id": first}
    photo = call(site, f"POST {order}/photos", params=stamp, content=jpeg.getvalue()).json()
    site.post(f"{order}/entries", **work.entry("sign_off", signed_by="Shift lead"))
    cancelled = f"/work-orders/{work.issue(site, on(site, 'T5', 'B'), crew='South')['id']}"
    site.post(f"{cancelled}/cancel", why="Storm")
    site.post(f"{cancelled}/entries", **work.entry("washed", on(site, "T5", "B")))
    work.issue(site, on(site, "T12"), draft=True)
    left_out = {"kind": "exclude", "until": work.day(30), "why": "Nesting birds"}
    site.post("/plan-adjustments", string_ids=[on(site, "T9", "B")], **left_out)
    site.post("/plans", days=3)
    site.work()
    site.post("/plans/1/approve", through=work.day(1))
    return f"{order}/photos/{photo['id']}"


def leave_unfinished(site, bench, flight, streamer):
    """What a site has in hand when it is stopped for an upgrade."""
    site.post("/plans/1/comparison", crew_id=1)
    site.post("/plans/1/approval-jobs", despite=site.get("/plans/1/changes")["token"])
    site.upload(files.uv_csv(0.5, seed=5), tower="T12", filename="queued.csv")
    bench.send(14, 0.03)
    content = files.uv_csv(0.09, seed=6)
    sent = flights.begin(site.api, len(content), flight_id=flight.id, filename="T1_B.mp4")
    flights.send(site.api, flights.path_of(sent), 0, content)
    begun = flights.begin(site.api, len(content), flight_id=flight.id, filename="T2_B.mp4")
    flights.send(site.api, flights.path_of(begun), 0, content[:1000])
    site.post(f"/sensors/{streamer.id}/close-window")
    site.post(f"/setups/{bench.setup_id}/calibrations", kind=bench.kind)
    site.post("/weather/stations/1/readings", items=[{"at": days_ago(0.5), "rain_mm": 12}])
    call(site, "POST /assets/import-jobs", content="line,tower,string\nSpur,S1,A\n")
    call(site, "POST /exports/washes.csv")
    call(site, "POST /reports/work-orders.pdf")
    site.post("/receivers/1/test")
    return {"upload": flights.path_of(begun), "rest_of_upload": content[1000:].decode()}


def answers(site, *paths):
    def ask(path):
        answer = call(site, f"GET {path}{'&' if '?' in path else '?'}limit=500")
        if answer.headers["content-type"] == "application/json":
            return answer.json()
        return hashlib.sha256(answer.content).hexdigest()

    paths = [*paths, *(request.split()[1] for request in SETTINGS)]
    paths += [f"/{name}" for name in [*LISTS.split(), *PARTS]]
    for name, parts in PARTS.items():
        for item in ask(f"/{name}")["items"]:
            each = (f"/{name}/{item['id']}/{part}" for part in parts.split())
            if item.get("line") != "Hill" or item["tower"] == "H13":
                paths += [path for path in each if site.api.get(path).is_success]
    return {path: ask(path) for path in paths}


def fill(site, folder):
    set_up(site)
    notes = add_people(site)
    with listening() as listener:
        hook = {"channel": "webhook", "address": listener.url}
        notes["receiver"] = site.post("/receivers", topics=["alarms", "orders", "grades"], **hook)
        bench = add_evidence(site, folder)
        run_watched_jobs(site, Lane.ALERT, Lane.HEAVY)
    site.post("/receivers", channel="email", address="control@example.org", topics=["alarms"])
    flight, streamer = add_flight(site), add_sensors(site)
    photo = add_work(site)
    site.work()
    notes["crew_feed"] = site.post("/crews/1/feed")["url"]
    notes |= leave_unfinished(site, bench, flight, streamer)
    notes["authorization"] = site.api.headers["authorization"]
    notes["session"] = site.admin.cookies["creepage_session"]
    return notes | {"answers": answers(site, photo), "made_at": clock.now().isoformat()}


def dump_from_postgres(backup, folder):
    with servers.postgres() as (_, server):
        url = f"{server}/postgres"
        with closing(connect(Settings(data_dir=folder, database_url=url))) as site:
            backups.restore(site, backup)
        options = ["--rows-per-insert=1000", "--no-owner", "--no-privileges"]
        dump = subprocess.check_output(["pg_dump", *options, url], text=True)
    return "".join(line for line in dump.splitlines(keepends=True) if not line.startswith("\\"))


def main(folder):
    settings = Settings(data_dir=folder / "data")
    with closing(open_site(settings)) as site, closing(Child(settings)) as child:
        notes = fill(Utility(site, create_app(site), child), folder)
        backups.back_up(site, folder / "backup.zip")
    (folder / "answers.json").write_text(json.dumps(notes, indent=1))
    (folder / "postgres.sql").write_text(dump_from_postgres(folder / "backup.zip", folder / "copy"))
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz"), "w:xz", preset=9) as archive:
        for name in ("data", "backup.zip", "postgres.sql", "answers.json"):
            archive.add(folder / name, name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
