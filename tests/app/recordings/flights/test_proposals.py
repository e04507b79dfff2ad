from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from app.recordings.flights.models import Clip
from app.recordings.flights.proposals import propose
from app.recordings.flights.route import Route, RouteTower, Target
from app.recordings.flights.sources import Sources
from app.recordings.flights.telemetry import read_track
from app.recordings.models import Flight
from tests.support.flights import srt

ORDER = ["1A", "1B", "2A"]


def route(names=("T001", "T002", "T003", "T012"), start=(27.0, 85.0)):
    stops = [
        RouteTower(
            at + 1, name, at, [Target(10 * at + n + 1, each) for n, each in enumerate(ORDER)]
        )
        for at, name in enumerate(names)
    ]
    return Route(stops, [(start[0] + 0.003 * at, start[1]) for at in range(len(names))])


def tags(names, confirmed=None, tracks=None, line=None):
    clips = [Clip(id=at, filename=name, part={}) for at, name in enumerate(names)]
    read = {stem: read_track(data) for stem, data in (tracks or {}).items()}
    sources = Sources(Flight(manifest={}, flown_at=datetime.now(UTC)), read, ZoneInfo("UTC"))
    return [
        " ".join(named.name for named in (each.tower, each.string) if named)
        + "?" * bool(each.doubt)
        for each in propose(clips, confirmed or {}, sources, line or route(), ORDER)
    ]


@pytest.mark.parametrize(
    ("name", "tag"),
    [
        ("T012_2A.mp4", "T012 2A"),
        ("t12-2a (1).MOV", "T012 2A"),
        ("Tower 12/2A.mts", "T012 2A"),
        ("2027-01-01_T002_1B_take2.mp4", "T002 1B"),
        ("T001 to T003/T002 1B.mp4", "T002 1B"),
        ("DJI_20270101063000_0002_T_T003-1B.MP4", "T003 1B"),
        ("DJI_0002.MP4", ""),
        ("DJI_0001_T.MP4", ""),
        ("00002.MTS", ""),
        ("T001-T002.mp4", ""),
        ("T120_1A.mp4", "?"),
    ],
)
def test_a_file_name_proposes_only_what_it_plainly_names(name, tag):
    assert tags([name]) == [tag]


def test_numbered_towers_are_not_confused_with_a_cameras_counter():
    line = route(["7", "007", "8"])
    names = ["007_1B.mp4", "7-2A.mp4", "DJI_0008.mp4", "8.mp4", "tower 8 1A.mp4"]
    assert [tags([name], line=line)[0] for name in names] == ["007 1B", "7 2A", "", "", "8 1A"]


def test_a_retake_puts_its_own_tower_in_doubt_and_no_other():
    names = [f"T{tower}/{n}.mp4" for tower, count in ((1, 3), (2, 4), (3, 3)) for n in range(count)]
    assert [tag.endswith("?") for tag in tags(names)] == [False] * 3 + [True] * 4 + [False] * 3
    assert tags(names, {5: 12})[3:7] == ["T002 1A?", "T002 1B?", "T002 1B", "T002 2A"]


def test_one_confirmed_clip_carries_the_order_along_the_line():
    names = [f"MVI_{n}.mp4" for n in range(8, 14)]
    assert tags(names) == [""] * 6
    assert tags(names, {0: 11})[2:] == ["T002 2A", "T003 1A", "T003 1B", "T003 2A"]
    assert all(tag.endswith("?") for tag in tags(names[:5], {0: 11})[1:])


def test_a_position_that_contradicts_the_name_or_fits_no_tower_is_doubted():
    tracks = {"t001_1a": srt((27.003, 85, 9)), "z": srt((27.5, 85, 9))}
    assert tags(["T001_1A.mp4", "z.mp4"], tracks=tracks) == ["T001 1A?", "?"]


@pytest.mark.parametrize(("hover_s", "tag"), [(6, "T001 1A"), (40, "T001 1A?")])
def test_drifting_at_one_tower_is_doubted_only_in_a_long_clip(hover_s, tag):
    track = srt(*[(27, 85, 9)] * hover_s, *[(27, 85, 12)] * hover_s)
    assert tags(["T001_1A.mp4"], tracks={"t001_1a": track}) == [tag]


@pytest.mark.parametrize("pair", ["85.0000,27.0030", "27.0030,85.0000"])
def test_an_unlabelled_position_finds_its_tower_in_either_order(pair):
    track = f"1\n00:00:00,000 --> 00:00:01,000\nGPS({pair},16)\n".encode()
    assert tags(["a.mp4"], tracks={"a": track})[0].startswith("T002")


@pytest.mark.parametrize(
    ("name", "tag"),
    [
        ("T0888_2A.mp4", "?"),
        ("Tower 888/DJI_0002.MP4", "?"),
        ("0888_2A.mp4", "?"),
        ("T001/T0888_2A.mp4", "T001 1B?"),
        ("T001_3C.mp4", "T001 1B?"),
    ],
)
def test_a_name_that_the_line_does_not_have_is_never_ready_on_another_string(name, tag):
    assert tag in tags(["0/T001_1A.mp4", name, "z/T001_2A.mp4"])
