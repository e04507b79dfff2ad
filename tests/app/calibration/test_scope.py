"""Which strings a calibration holds for, and which methods it can be trained by."""

from ml.measurements.series import MeasurementKind
from tests.support.calibrating import on_sqlite


def test_a_calibration_holds_only_for_the_kinds_of_string_that_it_learnt_from(bench):
    utility = bench.utility
    rows = "".join(f"Hill,H{tower},A,132\n" for tower in range(1, 21))
    utility.import_register(f"line,tower,string,voltage_kv\n{rows}")
    model = bench.calibrate()
    assert model["scope"] == [{"voltage_kv": 132, "material": "glass", "insulator_type": None}]
    assert "132 kV, glass." in utility.admin.words(f"/calibrations/{model['id']}")
    changes = ({"voltage_kv": 400}, {"material": "porcelain"}, {"insulator_type": "Fog"})
    for tower, change in enumerate(changes, 15):
        path = f"/strings/{bench.string(tower)['id']}"
        recording = bench.record(tower, 0.03)
        assert bench.string(tower)["condition"]["trusted"]
        assert not utility.api.patch(path, json=change).json()["condition"]["trusted"]
        utility.work()
        result = bench.recording(recording["id"])["assessment"]
        assert result["status"] == "provisional"
        assert "no string of this voltage, material and type" in result["message"]
        assert bench.explanation(recording)["distrust"] == ["out_of_scope"]
        utility.api.patch(path, json=model["scope"][0])
        utility.work()
        assert bench.string(tower)["condition"]["trusted"]


@on_sqlite
def test_a_site_can_train_the_papers_method_and_compare_it(bench):
    bench.kind, path = MeasurementKind.WAVEFORM, f"/setups/{bench.setup_id}/calibrations"
    bench.survey([0.03, 0.08, 0.15, 0.3])
    refused = bench.utility.api.post(path, json={"method": "sae-dbn"})
    assert "Use default or random-forest" in refused.json()["detail"]
    bench.utility.admin.submit(path, kind="waveform", method="random-forest")
    bench.train()
    blend, forest = bench.readiness()["methods"]
    assert (blend["method"], blend["same_samples"], forest["same_samples"]) == (
        "default",
        True,
        True,
    )
    report = bench.utility.get(f"/calibrations/{forest['calibration_id']}")
    assert (report["card"]["method"], report["new"]) == ("random-forest", forest["score"])
    assert "Random forest 4" in bench.utility.admin.words(f"/setups/{bench.setup_id}")
