import re
from datetime import datetime, timedelta

import pytest
import time_machine

from app.core import clock
from app.operations import retention
from tests.support import files
from tests.support.calibrating import on_sqlite
from tests.support.flights import Flown, srt

DIRTY, CLEAN = files.uv_csv(0.6), files.uv_csv(0.05)
AT_T1, AT_T2, BETWEEN = (27.001, 85.2, 20), (27.002, 85.2, 20), (27.006, 85.2, 20)


def test_a_clip_is_graded_on_arrival_but_is_no_evidence_until_it_is_confirmed(utility):
    flight = Flown(utility)
    flight.upload("T1_A.mp4", CLEAN)
    (clip,) = flight.clips
    assert (clip["stage"], clip["result"]["grade"], flight.tags) == ("unconfirmed", "I", ["T1 A"])
    assert utility.string()["condition"]["grade"] is None
    assert utility.get("/recordings")["items"] == []
    assert "T1_A" not in utility.admin.words("/recordings")
    for part in ("", "/assessments", "/trend", "/original"):
        assert utility.api.get(f"/recordings/1{part}").status_code == 404
    assert "1 clip" in utility.admin.words("/")
    flight.confirm()
    recording = flight.recording()
    assert (recording["assessment"]["grade"], recording["flight_id"]) == ("I", flight.id)
    assert (recording["energised"], recording["created_by"]) == (True, "admin (token)")
    assert utility.string()["condition"]["grade"]


@on_sqlite
def test_a_clip_confirmed_before_it_arrives_is_recorded_with_no_more_attention(utility):
    flight = Flown(utility)
    flight.announce("T2/DJI_0001.MP4", size_bytes=len(DIRTY))
    flight.confirm()
    flight.upload("T2/DJI_0001.MP4", DIRTY)
    assert (flight.recording()["tower"], flight.recording()["assessment"]["grade"]) == ("T2", "IV")
    assert flight.announce("T2/DJI_0001.MP4", size_bytes=len(DIRTY))[0]["is_wanted"] is False


def test_a_hazard_that_nobody_confirms_is_on_record_for_the_proposed_string_until_it_is_settled(
    utility,
):
    def endangered():
        utility.work()
        alarms = utility.get("/alarms", active=True)["items"]
        marked = [each for each in utility.get("/strings")["items"] if each["condition"]["hazard"]]
        assert {each["string_id"] for each in alarms} == {each["id"] for each in marked}
        return [f"{each['tower']} {each['string']}" for each in marked]

    flight = Flown(utility)
    flight.upload("T2_B.mp4", DIRTY)
    path = f"/clips/{flight.clips[0]['id']}"
    assert endangered() == []
    with time_machine.travel(clock.now() + timedelta(minutes=61)):
        assert endangered() == ["T2 B"]
        assert "nobody has confirmed" in utility.get("/alarms")["items"][0]["message"]
        assert utility.string("T2", "B")["condition"]["grade"] is None
        utility.api.patch(path, json={"tower": "T10"})
        assert endangered() == ["T10 B"]
        utility.api.patch(path, json={"set_aside": True})
        assert endangered() == []
        utility.api.patch(path, json={"set_aside": False})
        assert endangered() == ["T10 B"]
        utility.api.put(f"{path}/parts", json={"parts": [{"start_s": 1}]})
        assert endangered() == ["T2 A"]
        flight.confirm(0, "T1", "A")
        assert endangered() == ["T1 A"]
        assert "confirmed" not in utility.get("/alarms", active=True)["items"][0]["message"]


def test_repeats_and_bad_files_are_named_and_cost_the_others_nothing(utility):
    earlier = utility.grade(files.uv_csv(0.1), tower="T10")
    flight = Flown(utility)
    flight.announce("T1/0.mp4", size_bytes=0)
    flight.upload("T1/1.mp4", CLEAN)
    flight.upload("T1/2 copy.mp4", CLEAN)
    flight.upload("T10/1.mp4", files.uv_csv(0.1))
    flight.upload("T2/1.mp4", b"\x00\x00\x00\x18ftypisom" + bytes(100))
    flight.upload("T2/2.mp4", b"%PDF-1.7")
    causes = ["empty", "", "same file as 1.mp4", "cut short", "PDF", f"recording {earlier['id']}"]
    for clip, cause in zip(flight.clips, causes, strict=True):
        assert cause in (clip["message"] or "")
    flight.confirm()
    assert flight.summary["stages"] == {"failed": 3, "done": 1, "repeat": 2}
    assert flight.summary["missed"] == [
        {"tower": "T1", "not_filmed": [], "no_grade": ["A"]},
        {"tower": "T2", "not_filmed": [], "no_grade": ["A", "B"]},
    ]


@on_sqlite
def test_two_different_files_of_one_name_and_size_are_both_kept(utility):
    flight = Flown(utility)
    flight.upload("T1_A.mp4", CLEAN)
    flight.upload("T1_A.mp4", CLEAN.replace(b"720", b"768"))
    assert flight.summary["stages"] == {"unconfirmed": 2}


@on_sqlite
def test_towers_that_the_flight_passed_over_are_missed(utility):
    flight = Flown(utility)
    flight.announce("T1_A.mp4", "T10_A.mp4", "T10_B.mp4")
    missed = {each["tower"]: each["not_filmed"] for each in flight.summary["missed"]}
    assert missed == {"T1": ["B"], "T2": ["A", "B"]}


def test_retagging_a_recorded_clip_moves_its_evidence(utility):
    flight = Flown(utility)
    flight.upload("T1_A.mp4", CLEAN)
    flight.confirm()
    flight.confirm(0, "T2", "B")
    assert (flight.tags, utility.string()["condition"]["grade"]) == (["T2 B"], None)
    assert utility.string("T2", "B")["condition"]["grade"]


def test_recordings_follow_a_corrected_flight_unless_corrected_on_their_own(utility):
    flight = Flown(utility)
    flight.upload("T1_A.mp4", CLEAN)
    flight.upload("T1_B.mp4", DIRTY)
    flight.confirm()
    own = {"humidity_pct": 88, "several_strings": True}
    assert utility.api.patch(f"/clips/{flight.clips[1]['id']}", json=own).status_code == 204
    assert utility.api.patch(flight.path, json={"humidity_pct": 60}).status_code == 422
    utility.api.patch(flight.path, json={"humidity_pct": 60, "why": "A typing slip"})
    utility.work()
    assert flight.recording(0)["assessment"]["reason"] == "too_dry"
    assert own.items() <= flight.recording(1).items()


@on_sqlite
def test_a_manifest_and_telemetry_that_come_last_still_count(utility):
    flight = Flown(utility)
    flight.upload("card/T1_A.mp4", CLEAN)
    flight.confirm()
    listed = flight.manifest("File;Humidity (%)\nt1_a.MP4;81,5 %\nlost.mp4;80\n")
    assert listed.json()["unmatched"] == ["lost.mp4"]
    filmed_at = flight.flown_at + timedelta(minutes=20)
    flight.telemetry("card/T1_A.SRT", srt(AT_T1, started_at=filmed_at))
    recording = flight.recording()
    assert datetime.fromisoformat(recording["captured_at"]) == filmed_at
    assert recording["humidity_pct"] == 81.5


@on_sqlite
def test_a_drone_clock_is_read_in_the_sites_zone_and_ignored_if_it_misses_the_flight(utility):
    utility.admin.submit("/admin/settings", time_zone="Asia/Kathmandu")
    flight = Flown(utility)
    flight.announce("1.mp4", "2.mp4")
    flight.telemetry("1.srt", srt(AT_T1, started_at=flight.flown_at + timedelta(hours=6)))
    flight.telemetry("2.srt", srt(AT_T1, started_at=flight.flown_at + timedelta(days=400)))
    times = [datetime.fromisoformat(row["captured_at"]) - flight.flown_at for row in flight.clips]
    assert times == [timedelta(minutes=15), timedelta(0)]
    assert [bool(row["ignored_clock"]) for row in flight.clips] == [False, True]


@on_sqlite
def test_a_manifests_faults_are_listed_by_row_and_field(utility):
    rows = "a.mp4,T9,A,85,\nb.mp4,T1,C,85,\nc.mp4,T1,A,wet,\nd.mp4,T1,A,85,kg\ne,T1,A,,\ne,T1,B,,\n"
    refused = Flown(utility).manifest(f"file,tower,string,humidity_pct,unit\n{rows}").json()
    faults = [(2, "tower"), (3, "string"), (4, "humidity_pct"), (5, "unit"), (7, "file")]
    assert [(each["row"], each["field"]) for each in refused["errors"]] == faults


def test_a_long_video_is_cut_where_the_drone_hovered_at_a_tower(utility):
    flight = Flown(utility)
    flight.upload("long.mp4", files.uv_csv(0.2, duration_s=40))
    stays = [AT_T1, (27.001, 85.2, 26), BETWEEN, AT_T2, (27.002, 85.2, 26)]
    flight.telemetry("long.srt", srt(*(place for place in stays for _ in range(8))))
    (whole,) = flight.clips
    assert "hovered in 4 places" in whole["doubt"]
    cut = utility.api.put(f"/clips/{whole['id']}/parts", json={"parts": whole["proposed_parts"]})
    assert (cut.status_code, flight.tags) == (204, ["T1 A", "T1 B", "T2 A", "T2 B"])
    flight.confirm()
    last = flight.recording(3)
    assert (last["options"]["start_s"], round(last["duration_s"])) == ("32.0", 7)
    assert datetime.fromisoformat(last["captured_at"]) - flight.flown_at == timedelta(seconds=32)
    assert utility.api.put(f"/clips/{whole['id']}/parts", json={"parts": []}).status_code == 409


@on_sqlite
def test_a_video_can_be_cut_by_hand_before_it_arrives(utility):
    flight, content = Flown(utility), files.uv_csv(0.2, duration_s=20)
    path = f"/clips/{flight.announce('T1.mp4', size_bytes=len(content))[0]['clip_id']}/parts"
    overlapping = utility.api.put(path, json={"parts": [{"end_s": 9}, {"start_s": 8}]})
    assert "overlap at 8 s" in overlapping.text
    utility.api.put(path, json={"parts": [{"end_s": 9}, {"start_s": 11}]})
    flight.confirm()
    flight.upload("T1.mp4", content)
    assert flight.summary["stages"] == {"cut": 1, "done": 2}


@on_sqlite
def test_a_crew_keeps_its_shooting_order_from_one_flight_to_the_next(utility):
    Flown(utility, crew="North", shooting_order=["B", "A"])
    Flown(utility, crew="South")
    flight = Flown(utility, crew="North", shooting_order=None)
    flight.announce("T1/1.mp4", "T1/2.mp4")
    assert flight.tags == ["T1 B", "T1 A"]
    assert "no string “A B”" in utility.api.patch(flight.path, json={"shooting_order": "A B"}).text


def test_a_flight_begun_on_the_wrong_line_moves_with_its_files_and_without_its_tags(utility):
    utility.import_register("line,tower,string\nHill,T1,B\n")
    flight = Flown(utility)
    flight.announce("T1/1.mp4", size_bytes=len(CLEAN))
    flight.confirm()
    assert utility.admin.submit(flight.path, line="Hill").status_code == 200
    flight.upload("T1/1.mp4", CLEAN)
    assert (flight.tags, flight.summary["stages"]) == (["T1 B"], {"unconfirmed": 1})
    flight.confirm()
    assert "already has recordings" in utility.admin.submit(flight.path, line="Coast").text


@on_sqlite
def test_only_a_humidity_that_was_given_counts_as_measured_at_the_tower(utility):
    flight = Flown(utility, humidity_pct=None)
    flight.manifest("file,humidity\nT1_A.mp4,85\n")
    flight.upload("T1_A.mp4", CLEAN)
    flight.upload("T1_B.mp4", DIRTY)
    flight.confirm()
    assert [flight.recording(at)["humidity_source"] for at in (0, 1)] == ["tower", None]


@on_sqlite
def test_an_open_page_is_sent_its_table_only_when_that_changes_and_names_stay_text(utility):
    flight = Flown(utility)
    flight.announce("T1_A <b>.mp4", "T1_B.mp4")
    before = utility.admin.get(f"{flight.path}/progress").text
    assert "&lt;b&gt;" in before
    path = f"{flight.path}/progress?have={re.search('data-digest=.([0-9a-f]+)', before)[1]}"
    assert utility.admin.get(path).status_code == 204
    flight.confirm(1, "T1", "B")
    assert "Confirmed" in utility.admin.get(path).text


@on_sqlite
@pytest.mark.parametrize("copy", ["T1/1 copy.mp4", "T1/Copy of 1.mp4"])
def test_a_copy_that_its_fingerprint_gives_away_takes_no_place_in_the_order(utility, copy):
    flight = Flown(utility)
    sent = {copy: CLEAN, "T1/1.mp4": CLEAN, "T1/2.mp4": DIRTY}
    told = [
        {"filename": name, "size_bytes": len(data), "fingerprint": str(hash(data))}
        for name, data in sent.items()
    ]
    utility.post(f"{flight.path}/clips", files=told)
    assert sorted(flight.tags) == ["T1 A", "T1 B", "T1 None?"]
    for name, data in sent.items():
        flight.upload(name, data, fingerprint=hash(data))
    assert flight.tags == ["T1 A", "T1 B"]
    assert [row["filename"] for row in flight.clips if not row["counts"]] == [copy]


@on_sqlite
def test_a_copy_found_after_confirming_takes_back_every_string_that_it_shifted(utility):
    flight, third = Flown(utility), files.uv_csv(0.1)
    sent = {"1.mp4": CLEAN, "2.mp4": CLEAN, "3.mp4": DIRTY, "4.mp4": third}
    for name, data in sent.items():
        flight.announce(name, size_bytes=len(data))
    utility.api.patch(f"/clips/{flight.clips[0]['id']}", json={"tower": "T1"})
    flight.confirm()
    for name in ("4.mp4", "1.mp4", "3.mp4"):
        flight.upload(name, sent[name])
    assert utility.string("T2", "B")["condition"]["grade"]
    own = {"humidity_pct": 80, "why": "Read again"}
    utility.api.patch(f"/recordings/{flight.recording(3)['id']}", json=own)
    flight.upload("2.mp4", CLEAN)
    assert flight.tags == ["T1 A", "T1 B?", "T2 A?"]
    assert [each["filename"] for each in utility.get("/recordings")["items"]] == ["1.mp4"]
    assert utility.string("T2", "B")["condition"]["grade"] is None
    (alarm,) = utility.get("/alarms", active=True)["items"]
    assert (alarm["tower"], alarm["string"]) == ("T1", "B")
    flight.confirm()
    assert (flight.tags, flight.recording(2)["humidity_pct"]) == (["T1 A", "T1 B", "T2 A"], 80)


@on_sqlite
def test_telemetry_added_without_its_folder_is_used_unless_it_fits_two_videos(utility):
    flight = Flown(utility)
    flight.announce("card/DJI_0001.MP4", "card/DJI_0002.MP4", "spare/DJI_0002.MP4")
    assert flight.telemetry("DJI_0001.SRT", srt(AT_T2))["warning"] is None
    assert "Several files" in flight.telemetry("DJI_0002.SRT", srt(AT_T1))["warning"]
    flight.telemetry("copy/spare/DJI_0002.SRT", srt(AT_T1))
    found = [row["tower"] for row in flight.clips if row["tower_from"] == "position"]
    assert found == ["T2", "T1"]


@on_sqlite
def test_the_list_of_flights_says_that_a_clip_has_failed_until_it_is_set_aside(utility):
    flight = Flown(utility)
    flight.upload("T1_A.mp4", CLEAN)
    flight.upload("T1_B.mp4", b"%PDF-1.7")
    flight.confirm()
    assert "1 failed" in utility.admin.words("/flights")
    utility.api.patch(f"/clips/{flight.clips[1]['id']}", json={"set_aside": True})
    assert "Nothing" in utility.admin.words("/flights")
    assert len(utility.get("/recordings")["items"]) == 1


@on_sqlite
def test_retention_keeps_a_file_while_any_part_of_it_is_unconfirmed(utility, move_clock):
    def dropped():
        move_clock(days=40)
        with utility.site.write() as db:
            return len(retention.drop_old_originals(db))

    assert utility.api.patch("/settings/retention", json={"keep_originals_days": 30}).is_success
    flight = Flown(utility)
    flight.upload("T1.mp4", files.uv_csv(0.1, duration_s=20))
    parts = [{"end_s": 9}, {"start_s": 11}]
    utility.api.put(f"/clips/{flight.clips[0]['id']}/parts", json={"parts": parts})
    flight.confirm(0, "T1", "A")
    assert dropped() == 0
    flight.confirm(1, "T1", "B")
    assert dropped() == 1
