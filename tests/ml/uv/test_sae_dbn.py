import numpy as np
import pytest
import torch

from ml.simulation.spot_areas import uv_measurement
from ml.simulation.surface import Instrument
from ml.uv.sae_dbn import SaeDbn, scaled
from ml.uv.sae_dbn_training import export, train_network, train_rbm, train_sae_dbn
from ml.uv.samples import samples_px

RANKS = np.repeat(np.arange(5), 20)


def discs(seed):
    bursty = Instrument(burstiness=2)
    clips = (
        uv_measurement(esdd, 85, 80, seed=seed + at, scatter=0, instrument=bursty)
        for at, esdd in enumerate((0.02, 0.043, 0.078, 0.16, 0.33))
    )
    return np.concatenate([samples_px(clip) for clip in clips])


@pytest.fixture(scope="module")
def trained():
    return {
        sparse: train_network(discs(0), RANKS, sparse=sparse, seed=0) for sparse in (True, False)
    }


def test_the_layers_are_the_papers_with_five_grades(trained):
    shapes = [weight.shape[::-1] for weight in export(*trained[True]).weights]
    assert shapes == [(100, 50), (50, 50), (50, 100), (100, 80), (80, 60), (60, 40), (40, 5)]


@pytest.mark.parametrize("sparse", [True, False])
def test_the_arrays_agree_with_torch_and_grade_fresh_bursty_samples(trained, sparse):
    network, range_px = trained[sparse]
    stored = SaeDbn.from_arrays(SaeDbn((85.0,), (export(network, range_px),)).arrays())
    fresh = discs(10)
    logits = stored.networks[0].logits(fresh)
    expected = network(torch.from_numpy(scaled(fresh, range_px))).detach().numpy()
    np.testing.assert_allclose(logits, expected, atol=0.05)
    assert np.mean(logits.argmax(axis=1) == RANKS) > 0.85


def test_the_sparsity_term_quietens_the_hidden_units(trained):
    inputs = torch.from_numpy(scaled(discs(0), trained[True][1]))
    sparse, plain = (trained[key][0][:4](inputs).mean().item() for key in (True, False))
    assert sparse < 0.7 * plain


def test_contrastive_divergence_learns_to_rebuild_its_patterns():
    torch.manual_seed(0)
    patterns = torch.eye(4).repeat_interleave(10, dim=1)
    layer, visible_bias = train_rbm(patterns, 30)
    rebuilt = (layer(patterns).sigmoid() @ layer.weight + visible_bias).sigmoid()
    assert torch.equal(rebuilt.round(), patterns)


def test_only_humidities_with_enough_recordings_get_a_network():
    humidities_pct = np.resize([80.0, 91.0, 79.0], 100)
    humidities_pct[0] = 85
    model = train_sae_dbn(list(discs(0)[:, None]), RANKS, humidities_pct, sparse=True, seed=0)
    assert model.humidities_pct == (80, 90)
    assert model.votes(discs(10)[RANKS == 4], 86).argmax() == 4
