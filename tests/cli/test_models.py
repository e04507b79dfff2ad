import json
import sys

import cv2
import numpy as np
import pytest

from cli.main import main
from cli.manifest import read_manifest
from ml.errors import InputError
from ml.grading.grades import Grade
from ml.measurements.csv_form import write_csv
from ml.measurements.series import MeasurementKind
from ml.simulation.campaign import Campaign


@pytest.fixture
def creepage(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        monkeypatch.setattr(sys, "argv", ["creepage", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        assert stopped.value.code == code, err
        return err if code else json.loads(out) if "--json" in line else out

    return run


def write_manifest(folder, kind, strings, seed):
    folder.mkdir()
    lines = ["file,string,humidity_pct,esdd_mg_cm2"]
    for at, example in enumerate(
        Campaign(kind, scatter=0.03, readings=100).examples(strings, seed)
    ):
        with (folder / f"{at}.csv").open("wb") as file:
            write_csv(example.measurement, file)
        lines.append(
            f"{at}.csv,{example.string},{example.capture.humidity_pct},{example.esdd_mg_cm2}"
        )
    (folder / "list.csv").write_text("\n".join(lines))


@pytest.mark.parametrize("file", ["a.csv", "a.tdms", "a.mp4"])
def test_a_simulated_file_at_half_a_milligram_is_provisionally_grade_four(creepage, file):
    creepage(f"simulate {file} --esdd 0.5 --humidity 85 --duration {4 if 'mp4' in file else 12}")
    [result] = creepage(f"grade {file} --humidity 85 --json")
    assert (result["file"], result["status"], result["grade"]) == (file, "provisional", "IV")
    assert result["esdd_low"] < 0.5 < result["esdd_high"]
    assert result["explanation"]["paper_votes"]["IV"] > 0.3


def test_files_are_answered_in_order_and_no_humidity_is_inconclusive(creepage):
    for name, esdd in (("b", 0.3), ("a", 0.04)):
        creepage(f"simulate {name}.tdms --esdd {esdd} --humidity 85 --duration 12")
    assert [r["grade"] for r in creepage("grade b.tdms a.tdms --humidity 85% --json")] == [
        "IV",
        "I",
    ]
    assert "a.tdms: inconclusive (humidity_missing)" in creepage("grade a.tdms")


@pytest.mark.parametrize("kind", [MeasurementKind.UV, MeasurementKind.WAVEFORM])
def test_a_dozen_swabs_calibrate_a_model_that_grades_new_strings(creepage, tmp_path, kind):
    write_manifest(tmp_path / "swabbed", kind, 12, seed=1)
    write_manifest(tmp_path / "new", kind, 20, seed=2)
    assert ": calibrated" in creepage("train swabbed/list.csv --out model")
    scores = creepage("evaluate new/list.csv --model model --json")
    assert scores["accuracy"] >= 0.8
    assert "of 20 right" in creepage("evaluate new/list.csv --model model")
    results = creepage("grade --manifest new/list.csv --model model --json")
    assert sum(result["status"] == "graded" for result in results) == scores["graded"] > 12


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("grade", "either the files"),
        ("grade lost.csv --humidity 85", "lost.csv: "),
        ("grade a.csv --humidity 0.85", "--humidity: 0.85 looks like a fraction"),
        ("grade a.csv --humidity 85 --model here", "here: The model has no model.json"),
        ("evaluate a.csv --model here --rate fast", "--rate: “fast” is not a number"),
        ("train a.csv --out model", "a.csv: No column is headed"),
        ("simulate a.csv --esdd 0.1 --humidity 85", "a.csv: This file exists"),
        ("simulate b.wav --esdd 0.1 --humidity 85", "must end in .mp4"),
        ("simulate b.mp4 --esdd 0.1 --humidity 85 --photo lost.jpg", "lost.jpg"),
    ],
)
def test_bad_input_exits_2_with_the_cause(creepage, tmp_path, line, message):
    (tmp_path / "a.csv").write_text("kept\n")
    assert message in creepage(line, code=2)
    assert (tmp_path / "a.csv").read_text() == "kept\n"


def test_a_manifest_is_read_as_a_spreadsheet_saves_it(tmp_path):
    (tmp_path / "day").mkdir()
    (tmp_path / "day" / "a.csv").touch()
    manifest = tmp_path / "list.csv"
    manifest.write_text(
        "Swabs, March\n\nFile;String;Humidity %;ESDD (mg/cm²);Grade;Rate Hz;Energised\n"
        "day\\a.csv;T1;85,5;0,125;;5000;Yes\n;;;;;;\nday/a.csv;T2;90%;;iii;;no\n",
        "utf-16",
    )
    first, second = read_manifest(manifest, labelled=True)
    assert (first.capture.humidity_pct, first.esdd_mg_cm2) == (85.5, 0.125)
    assert (first.options.rate_hz, first.path) == (5000, second.path)
    assert (second.grade, second.capture.energised) == (Grade.III, False)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("lost.csv,T1,85,0.1,", "file: There is no file"),
        ("list.csv,,85,0.1,", "string: This is blank"),
        ("list.csv,T1,185,0.1,", "humidity_pct: 185 is not between"),
        ("list.csv,T1,85,,", "esdd_mg_cm2: Give the swab"),
        ("list.csv,T1,85,0.1,furlong", "unit: “furlong”"),
    ],
)
def test_a_faulty_manifest_row_is_named(tmp_path, row, message):
    (tmp_path / "list.csv").write_text(f"file,string,humidity_pct,esdd_mg_cm2,unit\n{row}\n")
    with pytest.raises(InputError, match=f"list.csv: Row 2, {message}"):
        read_manifest(tmp_path / "list.csv", labelled=True)


@pytest.mark.parametrize(
    ("cells", "shunt_ohms"),
    [
        ("85,5;1.000", 1000),
        ("85,125;1,000", 1),
        ("85.5;1,000", 1000),
        ("85.000;1.000", 1),
        ("85,5;1.000,5", 1000.5),
        ("85;1.000", None),
        ("85;1,000", None),
    ],
)
def test_a_manifests_other_numbers_settle_its_thousands_separators(tmp_path, cells, shunt_ohms):
    manifest = tmp_path / "list.csv"
    manifest.write_text(f"file;humidity_pct;shunt_ohms\nlist.csv;{cells}\n")
    if shunt_ohms:
        assert read_manifest(manifest, labelled=False)[0].options.shunt_ohms == shunt_ohms
    else:
        with pytest.raises(InputError, match=r"Row 2, shunt_ohms: .* could mean 1000 or 1\."):
            read_manifest(manifest, labelled=False)


def test_the_site_network_is_rebuilt_from_a_folder_of_photographs(creepage, tmp_path):
    assert "holds no .jpg" in creepage("rebuild-sites . --out sites.onnx", code=2)
    cv2.imwrite("gravel.jpg", np.random.default_rng(0).integers(0, 255, (600, 800, 3), np.uint8))
    assert "1 photographs" in creepage("rebuild-sites . --out sites.onnx --clips 2 --steps 1")
    assert not cv2.dnn.readNetFromONNX("sites.onnx").empty()
