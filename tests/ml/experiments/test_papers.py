import numpy as np
import pytest

from cli.reports import print_forest, print_sae_dbn
from ml.experiments import forest, sae_dbn


def test_the_uv_experiment_scores_160_samples_for_each_method_and_humidity(capsys):
    experiment = sae_dbn.run(repeats=1)
    assert len(experiment.trials) == 6
    for trial in experiment.trials:
        assert np.sum(trial.same_strings.confusion, axis=1).tolist() == [0, 40, 40, 40, 40]
        assert min(trial.same_strings.accuracy, trial.new_strings.accuracy) > 0.6
    print_sae_dbn(experiment)
    assert "different data" in capsys.readouterr().out


def test_the_forest_experiment_reports_both_protocols(capsys):
    experiment = forest.run(set_s=8)
    paper, by_string = experiment.trials
    assert paper.accuracy["all"][500] > 0.7
    assert by_string.out_of_bag_error[500] < by_string.out_of_bag_error[10]
    assert sum(paper.mean_decrease_in_gini.values()) == pytest.approx(1)
    assert max(paper.mean_decrease_in_accuracy.values()) > 0.01
    print_forest(experiment)
    assert "Split by string" in capsys.readouterr().out
