import json
import sys

import pytest

from cli.main import main
from tests.ml.leakage.recordings import arcing_ma, assert_same, measured, table_text, write_csv


@pytest.fixture
def creepage(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "t12.csv", arcing_ma(1))

    def run(command):
        monkeypatch.setattr(sys, "argv", ["creepage", *command.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_inspect_prints_the_documented_json(creepage):
    code, out, _ = creepage("inspect t12.csv --json")
    channel = {"name": "current_ma", "unit": "mA", "sample_rate_hz": 5000, "samples": 5000}
    extremes = {"min": pytest.approx(arcing_ma(1).min()), "max": pytest.approx(arcing_ma(1).max())}
    assert (code, json.loads(out)) == (0, {"format": "csv", "channels": [channel | extremes]})


def test_inspect_tells_a_person_each_channel(creepage):
    assert "1  current_ma: 5,000 samples, 5,000 a second" in creepage("inspect t12.csv")[1]


def test_measure_writes_a_file_that_reads_as_the_original(creepage, tmp_path):
    code, out, _ = creepage("measure t12.csv --out m.csv --json")
    assert (code, json.loads(out)["quality"], json.loads(out)["mains_hz"]) == (0, {"ok": 5}, 50)
    assert_same(
        measured(tmp_path / "m.csv").measurement, measured(tmp_path / "t12.csv").measurement
    )


def test_a_refusal_names_the_file_and_the_flags_and_writes_nothing(creepage, tmp_path):
    (tmp_path / "bare.txt").write_text(table_text(arcing_ma(1), heading="", row="{1}"))
    code, out, err = creepage("measure bare.txt --out m.csv")
    assert (code, out, (tmp_path / "m.csv").exists()) == (2, "", False)
    assert err.startswith("bare.txt: ")
    assert "--rate and --unit" in err
    assert (
        "Wrote 5 waveform rows" in creepage("measure bare.txt --out m.csv --rate 5000 --unit ma")[1]
    )


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("inspect absent.csv", "No such file"),
        ("measure t12.csv --out absent/m.csv", "absent"),
        ("measure t12.csv --out t12.csv", "overwrite"),
    ],
)
def test_a_bad_path_is_refused(creepage, command, cause):
    code, _, err = creepage(command)
    assert code == 2
    assert cause in err
