import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.errors import InputError
from ml.grading.assessment import Capture
from ml.grading.grader import assess
from ml.measurements.series import MeasurementKind
from ml.models import store
from ml.models.training import train
from ml.simulation.campaign import Campaign

FILES = store.to_files(store.starter(MeasurementKind.WAVEFORM))


@pytest.mark.parametrize("kind", [MeasurementKind.WAVEFORM, MeasurementKind.RMS_LOG])
def test_a_saved_model_grades_exactly_as_it_did(tmp_path, kind):
    campaign = Campaign(kind, readings=60)
    model = train(campaign.examples(12))
    store.save(model, tmp_path / "new")
    loaded, recording = store.load(tmp_path / "new"), campaign.record(0.1, 85)
    assert loaded.card == model.card
    assert assess(recording, Capture(85), loaded) == assess(recording, Capture(85), model)


@pytest.mark.parametrize("kind", store.STARTER_KINDS)
def test_the_starters_are_small_uncalibrated_and_in_todays_format(kind):
    model = store.starter(kind)
    files = store.to_files(model)
    assert (model.card.starter, model.card.calibrated) == (True, False)
    assert sum(map(len, files.values())) < 500_000
    assert files[store.WEIGHTS] == (store.STARTERS / kind / store.WEIGHTS).read_bytes()


@given(st.sampled_from(store.FILE_NAMES), st.floats(0, 0.99), st.booleans())
def test_a_damaged_file_is_refused_by_name(name, share, cut):
    data, at = FILES[name], int(share * len(FILES[name]))
    damaged = data[:at] if cut else data[:at] + bytes([data[at] ^ 0x81]) + data[at + 1 :]
    with pytest.raises(InputError, match=f"{name} is damaged"):
        store.from_files(FILES | {name: damaged})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"calibrated": false', b'"calibrated": true', "was edited"),
        (b'"format_version": 1', b'"format_version": 2', "Upgrade"),
    ],
)
def test_an_edited_or_newer_model_is_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        store.from_files(FILES | {store.DESCRIPTION: FILES[store.DESCRIPTION].replace(old, new)})


def test_windows_line_endings_are_not_damage():
    text = FILES[store.DESCRIPTION].replace(b"\n", b"\r\n")
    assert store.from_files(FILES | {store.DESCRIPTION: text}).card.starter


def test_a_folder_with_no_model_says_what_is_missing(tmp_path):
    with pytest.raises(InputError, match=r"no model\.json"):
        store.load(tmp_path)
