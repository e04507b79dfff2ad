import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.errors import InputError
from ml.measurements.csv_form import write_csv
from ml.measurements.series import LogMeasurement, Quality, UvMeasurement, WaveformMeasurement
from ml.measurements.store import from_bytes, to_bytes
from tests.ml.leakage.recordings import assert_same, measured

TIME_S = 30 + np.arange(6) / 6
FLAGS = np.array(list(Quality), np.uint8)
VALUES = np.array([0.054, np.nan, 1234.5678, 0, 1e-7, 3], np.float32)
MEASUREMENTS = {
    "uv": UvMeasurement(TIME_S, FLAGS, VALUES, 720, 576),
    "uv with an upper count": UvMeasurement(TIME_S, FLAGS, VALUES, 720, 576, VALUES * 3),
    "waveform": WaveformMeasurement(TIME_S, FLAGS, *(VALUES * n for n in range(1, 6))),
    "peak log": LogMeasurement(TIME_S, FLAGS, VALUES, is_rms=False),
    "rms log": LogMeasurement(TIME_S, FLAGS, VALUES, is_rms=True),
    "no rows": WaveformMeasurement(TIME_S[:0], FLAGS[:0], *[VALUES[:0]] * 5),
}
RESAVED = {
    "as written": lambda text: text,
    "by a German spreadsheet": lambda text: text.replace(",", ";").replace(".", ","),
    "in capitals": lambda text: "\ufeff" + text.upper().replace("\n", "\r\n"),
    "under a title": lambda text: "Tower 12\n\n" + text.replace("\n", "\n,,\n"),
    "reordered": lambda text: "\n".join(",".join(row.split(",")[::-1]) for row in text.split()),
}


def text_of(measurement):
    file = io.BytesIO()
    write_csv(measurement, file)
    return file.getvalue().decode()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("measurements") / "original"

    def read(text, **options):
        path.write_bytes(text.encode())
        return measured(path, **options).measurement

    return read


@pytest.mark.parametrize("way", RESAVED)
@pytest.mark.parametrize("kind", MEASUREMENTS)
def test_a_measurement_reads_back_exactly(read, kind, way):
    assert_same(read(RESAVED[way](text_of(MEASUREMENTS[kind]))), MEASUREMENTS[kind])


@given(st.lists(st.floats(0, 2.0**100, width=32), min_size=1, max_size=20))
def test_any_value_reads_back_exactly(read, values):
    rows = len(values)
    log = LogMeasurement(np.arange(rows) / 7, np.zeros(rows, "u1"), np.array(values, "f4"), True)
    assert_same(read(text_of(log)), log)


def test_the_columns_are_the_documented_ones():
    assert text_of(MEASUREMENTS["uv"]).split()[:3] == [
        "time_s,spot_area_px,frame_width_px,frame_height_px,quality",
        "30.0,0.054,720,576,ok",
        "30.166666666666668,,720,576,gap",
    ]


def test_the_upper_count_comes_last_and_is_never_under_the_count(read):
    heading = "time_s,spot_area_px,frame_width_px,frame_height_px,quality,upper_spot_area_px"
    assert text_of(MEASUREMENTS["uv with an upper count"]).split()[0] == heading
    uv = read(f"{heading}\n0,5,720,576,ok,\n1,5,720,576,ok,2\n2,5,720,576,ok,9\n")
    assert (list(uv.upper_spot_area_px), list(uv.quality)) == ([5, 5, 9], [0, 0, 0])


@pytest.mark.parametrize("kind", MEASUREMENTS)
def test_a_stored_measurement_reads_back_exactly(kind):
    assert_same(from_bytes(to_bytes(MEASUREMENTS[kind])), MEASUREMENTS[kind])


def test_a_script_may_leave_out_the_quality(read):
    uv = read("time_s,spot_area_px,frame_width_px,frame_height_px\n0,5,720,576\n0.04,,720,576\n")
    assert (list(uv.quality), uv.frame_width_px, uv.frame_height_px) == ([0, Quality.GAP], 720, 576)


def test_a_span_keeps_its_rows_times(read):
    found = read(text_of(MEASUREMENTS["waveform"]), start_s=30.1, end_s=30.5)
    assert list(found.time_s) == list(TIME_S[1:3])


def test_a_measurement_cut_in_its_last_word_is_truncated(read):
    found = read("time_s,peak_ma,quality\n0,1,ok\n1,2,ok\n2,3,ok\n3,4,satu")
    assert list(found.quality) == [0, 0, Quality.TRUNCATED]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time_s,peak_ma,quality\n0,1,fine\n", "“fine” is not a quality"),
        ("time_s,peak_ma,quality\n0,-1,ok\n", "negative at 0 s"),
        ("time_s,peak_ma,d6_ma\n0,1,2\n", "not mean_ma"),
        ("time_s,spot_area_px,frame_width_px,frame_height_px\n0,1,0,0\n", "frame_width_px must"),
    ],
)
def test_a_faulty_measurement_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
