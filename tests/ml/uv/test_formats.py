import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.uv.formats import is_video


@given(st.text(st.characters(min_codepoint=9, max_codepoint=255), max_size=400))
def test_a_table_is_never_a_video(heading):
    assert not is_video(f"time{heading}".encode() + b"\n0.1,2.5" * 500)


@pytest.mark.parametrize("head", [b"", b"G" * 4096, b"timefree,mA\n1,2\n", b"RIFF\0\0\0\0WAVEfmt "])
def test_lookalikes_are_not_videos(head):
    assert not is_video(head)


def test_no_public_sample_file_is_taken_for_a_video(samples):
    others = [path for path in samples.glob("*/*") if path.is_file() and path.suffix != ".mp4"]
    heads = [path.read_bytes()[:4096] for path in others]
    assert heads
    assert not any(map(is_video, heads))
