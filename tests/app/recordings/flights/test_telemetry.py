from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.recordings.flights.telemetry import read_track
from ml.errors import InputError
from tests.support.flights import srt


def subtitles(*entries):
    cues = (f"{n + 1}\n00:00:{n:02},000 --> 00:00:{n + 1:02},000\n" for n in range(len(entries)))
    return "".join(f"{cue}{entry}\n\n" for cue, entry in zip(cues, entries, strict=True)).encode()


@pytest.mark.parametrize(
    ("name", "started_at", "place"),
    [
        ("air2s.srt", "2022-08-07 13:40:40", (41.424724, 2.234156, 117)),
        ("matrice_300.srt", "2022-06-21 16:06:17", (36.6146, -6.112, 0.3)),
        ("mavic_air.SRT", "2018-02-19 08:04:51", None),
        ("mavic_air2.srt", "2022-05-01 15:01:58", (41.420684, 2.162162, 27.3)),
        ("mavic_mini.SRT", "None", (48.0771, -121.7458, 200.7)),
        ("mavic_pro.SRT", "2017-08-05 14:11:50", (-20.2533, 149.0251, 1.9)),
        ("p4p_sample.SRT", "None", (47.4692, 8.209, 45.6)),
    ],
)
def test_real_drones_telemetry_gives_their_time_and_place(samples, name, started_at, place):
    track = read_track((samples / "dji-srt" / name).read_bytes())
    assert (str(track.started_at), track.fixes[0][1:] if track.fixes else None) == (
        started_at,
        place,
    )


def test_a_misspelt_longitude_is_read_and_a_receiver_with_no_fix_is_not():
    data = srt((-1e-6, 0, 0), (27, 85, 0)).replace(b"longitude", b"longtitude ")
    assert [fix[:3] for fix in read_track(data).fixes] == [(1, 27.000001, 85)]


@given(st.integers(0, 400), st.binary(max_size=20))
def test_damaged_telemetry_is_read_as_far_as_it_goes_or_refused(at, noise):
    data = srt(*[(27, 85, 5)] * 4, started_at=datetime.now(UTC))
    try:
        fixes = read_track(data[:at] + noise).fixes
    except InputError:
        fixes = []
    assert len(fixes) <= 4
    assert all(abs(fix.latitude - 27) < 0.001 for fix in fixes)


@pytest.mark.parametrize(
    ("entry", "place"),
    [
        ("HOME(W: 6.3, N: 36.1)\nGPS(W: 6.11201, N: 36.61461, 96.40m)", (36.61461, -6.11201, 96.4)),
        ("GPS(S: 33.5, E: 18.25, 100ft)", (-33.5, 18.25, 30.48)),
        ("GPS(W: -70.5, S: -33.25, 5m)", (-33.25, -70.5, 5)),
        ("HOME(10.1,45.1)\nGPS(10.5,45.2,17) Hb:3.0 Hs:2.5", (45.2, 10.5, 3)),
        ("GPS(10.5,45.2,17) Hs:2.5", (45.2, 10.5, 2.5)),
        ("GPS(10.5,45.2,17)", (45.2, 10.5, 0)),
        ("RTK (10.5, 45.2, 15), HOME (10.1, 45.1, 57.9m), D 9.7m, H 85.8m", (45.2, 10.5, 85.8)),
        ("[Latitude: 45.2] [Longitude: 10.5] [abs_alt: 132.8 rel_alt: 1.3]", (45.2, 10.5, 1.3)),
    ],
)
def test_each_way_of_writing_a_place_is_read(entry, place):
    track = read_track(subtitles(entry))
    assert (track.fixes[0][1:], track.warning) == (pytest.approx(place), None)


@pytest.mark.parametrize("entry", ["GPS(10.5,45.2,17) Hb:{}", "GPS(E: 10.5, N: 45.2, {}m)"])
def test_a_climb_is_no_hover(entry):
    heights_m = [3, 6, 9, 12, 15, 18, 18, 18, 18, 18, 18]
    assert read_track(subtitles(*map(entry.format, heights_m))).hovers == [(5, 10)]


@pytest.mark.parametrize("entry", ["[iso : 100]", "GPS(E: 0.0, N: 0.0, 0m)", "GPS(E: 1, W: 2)"])
def test_a_file_with_no_position_says_so(entry):
    assert "No position was found" in read_track(subtitles(entry)).warning


@pytest.mark.parametrize(
    ("entry", "has_clock"),
    [
        ("2026-03-04 10:20:30,400,500\n[latitude: 45.2] [longitude: 10.5] [altitude: 9]", True),
        ("2026.03.04 10:20:30\nGPS(45.2,10.5,0.0M) BAROMETER:9M", True),
        ("HOME(10.1,45.1) 2026.03.04 10:20:30\nGPS(10.5,45.2,16) BAROMETER:9", True),
        ("F/2.8, ISO 100, GPS (10.5, 45.2, 17), D 20.5m, H 9.00m, H.S n/a", False),
    ],
)
def test_each_drones_clock_and_order_of_coordinates_is_read(entry, has_clock):
    track = read_track(subtitles(entry))
    assert str(track.started_at) == ("2026-03-04 10:20:30" if has_clock else "None")
    assert track.fixes[0][1:] == (45.2, 10.5, 9)
