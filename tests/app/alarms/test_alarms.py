from app.alarms import service
from app.alarms.models import AlarmKind
from tests.support.integrations import Monitor, ago, run_watched_jobs
from tests.support.sites import days_ago


def tell(utility, action, kind, *message):
    with utility.site.write() as db:
        action(db, 1, AlarmKind(kind), *message)


def states(utility):
    return [(a["kind"], a["state"]) for a in utility.get("/alarms")["items"][::-1]]


def test_a_cause_seen_often_is_one_alarm_which_clears_and_may_come_again(utility):
    for _ in range(3):
        tell(utility, service.advise, "wet_weather", "Fog is coming.")
    tell(utility, service.end_advisory, "wet_weather")
    tell(utility, service.advise, "wet_weather", "More fog.")
    assert states(utility) == [("wet_weather", "closed"), ("wet_weather", "open")]


def test_the_gravest_kinds_lead_the_page_however_many_others_are_newer(utility):
    for kind in ("pulses", "flashover", "wet_weather"):
        tell(utility, service.open_alarm, kind, "Look.")
    first = utility.get("/alarms", order="gravest", limit=1)
    rest = utility.get("/alarms", order="gravest", cursor=first["next"])
    assert [alarm["id"] for alarm in first["items"] + rest["items"]] == [2, 1, 3]
    page = utility.admin.words("/alarms")
    assert page.index("Flashover on") < page.index("Wet weather on")


def test_a_flashover_never_clears_and_a_second_one_asks_to_be_seen_again(utility):
    monitor = Monitor(utility)
    monitor.log(ago(hours=9), [*range(3, 63), *[0] * 10])
    utility.post("/alarms/1/acknowledge")
    monitor.log(ago(hours=8), [3] * 300, step_s=60)
    assert states(utility) == [("flashover", "acknowledged")]
    monitor.log(ago(hours=3), [*range(3, 63), *[0] * 10])
    assert states(utility) == [("flashover", "open")]


def test_a_nights_alarm_waits_for_the_morning_shift(utility):
    monitor = Monitor(utility, limit_ma=40)
    monitor.log(ago(hours=9), [50, 30] * 60 + [28 - n / 10 for n in range(250)], step_s=60)
    (alarm,) = utility.get("/alarms", kind="high_current")["items"]
    assert alarm["state"] == "open"
    assert alarm["cleared_at"]
    assert "50 mA peak; the limit is 40" in alarm["message"]
    assert "Over" in utility.admin.words("/alarms")
    utility.admin.submit("/alarms/acknowledgements", alarm_ids=[alarm["id"]])
    assert utility.get(f"/alarms/{alarm['id']}")["state"] == "closed"


def test_an_alarm_closed_while_its_cause_lasts_comes_back_after_half_a_day(utility, move_clock):
    monitor = Monitor(utility)
    monitor.log(ago(hours=2), [150] * 60, step_s=60)
    utility.post("/alarms/1/close", why="A crew is on its way.")
    monitor.log(ago(hours=1), [150] * 60, step_s=60)
    assert states(utility) == [("high_current", "closed")]
    move_clock(hours=13)
    monitor.log(ago(hours=1), [150] * 60, step_s=60)
    assert states(utility) == [("high_current", "closed"), ("high_current", "open")]


def test_a_sensor_that_sends_nothing_or_only_zeros_is_silent_until_current_returns(
    utility, move_clock
):
    monitor = Monitor(utility)
    monitor.log(ago(minutes=1), [2])
    run_watched_jobs(utility)
    assert states(utility) == []
    move_clock(minutes=31)
    monitor.log(ago(minutes=1), [0])
    run_watched_jobs(utility)
    run_watched_jobs(utility)
    assert states(utility) == [("silent_sensor", "open")]
    assert utility.get(f"/sensors/{monitor.id}")["silent"]
    monitor.log(ago(seconds=5), [2])
    assert states(utility) == [("silent_sensor", "closed")]


def test_thresholds_are_settings_and_rms_counts_as_the_peak_of_a_sine(utility):
    assert utility.api.patch("/settings/alarms", json={"limit_ma": 14}).is_success
    Monitor(utility, "rms").log(ago(minutes=1), [10])
    assert states(utility) == [("high_current", "open")]


def test_a_recent_flashover_that_someone_reports_raises_one_alarm(utility):
    utility.post("/strings/1/flashovers", occurred_at=days_ago(90))
    assert states(utility) == []
    utility.admin.submit("/strings/1/flashovers", occurred_at=days_ago(2))
    utility.post("/strings/1/washes", washed_at=days_ago(1))
    assert states(utility) == [("flashover", "open")]
    utility.post("/alarms/1/close", why="Inspected")
    table = f"line,tower,string,date\nCoast,T1,all,{days_ago(2)}"
    assert utility.api.post("/past/flashovers/import", content=table).json()["added"] == 1
    utility.post("/strings/1/flashovers", occurred_at=days_ago(2))
    assert states(utility) == [("flashover", "closed"), ("flashover", "open")]


def test_a_second_person_closing_an_alarm_is_told_so_and_their_note_is_kept(utility):
    utility.post("/strings/1/flashovers", occurred_at=days_ago(2))
    for _ in range(2):
        utility.post("/alarms/1/close", why="Inspected")
    page = utility.person("planner").submit("/alarms/1/close", why="A disc is cracked")
    assert "had already closed this alarm" in page.text
    assert (
        utility.get("/alarms/1")["closing_note"] == "Inspected\nAdded by planner: A disc is cracked"
    )
