"""Training the UV paper's network: sparse autoencoders, then RBMs, then supervised fine-tuning."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ml.grades import GRADES
from ml.measurement import Floats
from ml.uv.sae_dbn import DBN_WIDTHS, SAE_WIDTHS, Network, SaeDbn, scaled

# The paper's settings.
HUMIDITIES_PCT = (80.0, 85.0, 90.0)
SPARSITY = 0.05
SPARSITY_WEIGHT = 0.02
WEIGHT_PENALTY = 0.001
RBM_RATE = 0.1
WEIGHT_DECAY = 0.0001

# Ours: the paper gives no optimiser, batch size or training length.
BATCH = 64
ADAM_RATE = 0.01
AUTOENCODER_STEPS = 200
RBM_STEPS = 100
FINE_TUNING_STEPS = 600
MIN_RECORDINGS = 6


def train_sae_dbn(
    samples_px: Sequence[Floats],
    ranks: NDArray[np.intp],
    humidities_pct: NDArray[np.float64],
    *,
    sparse: bool,
    seed: int,
) -> SaeDbn:
    """From each recording's samples, grade and humidity. Without `sparse` it is AE-DBN."""
    levels = _humidity_levels(ranks, humidities_pct)
    nearest = _nearest(levels, humidities_pct)
    networks = []
    for level in range(len(levels)):
        members = np.flatnonzero(nearest == level).tolist()
        inputs_px = np.concatenate([samples_px[at] for at in members])
        labels = np.repeat(ranks[members], [len(samples_px[at]) for at in members])
        networks.append(export(*train_network(inputs_px, labels, sparse=sparse, seed=seed)))
    return SaeDbn(tuple(levels), tuple(networks))


def _nearest(levels_pct: Sequence[float], humidities_pct: NDArray[np.float64]) -> NDArray[np.intp]:
    nearest: NDArray[np.intp] = np.abs(humidities_pct[:, None] - np.array(levels_pct)).argmin(1)
    return nearest


def _humidity_levels(ranks: NDArray[np.intp], humidities_pct: NDArray[np.float64]) -> list[float]:
    """The paper's humidities, less any with too few recordings or grades for a network."""
    levels = list(HUMIDITIES_PCT)
    grades_needed = min(3, len(set(ranks)))
    while len(levels) > 1:
        nearest = _nearest(levels, humidities_pct)
        groups = [ranks[nearest == level] for level in range(len(levels))]
        thin = [
            (len(group), level)
            for level, group in enumerate(groups)
            if len(group) < MIN_RECORDINGS or len(set(group)) < grades_needed
        ]
        if not thin:
            break
        del levels[min(thin)[1]]
    return levels


def train_network(
    samples_px: Floats, ranks: NDArray[np.intp], *, sparse: bool, seed: int
) -> tuple[nn.Sequential, Floats]:
    """The whole network, and the range that scales its input."""
    range_px = np.array([samples_px.min(), samples_px.max()], np.float32)
    inputs = torch.from_numpy(scaled(samples_px, range_px))
    with _repeatable(seed):
        autoencoder = train_autoencoder(inputs, SPARSITY_WEIGHT if sparse else 0.0)
        features = autoencoder(inputs).detach()
        belief = nn.Sequential()
        for width in DBN_WIDTHS[1:]:
            belief.extend([train_rbm(belief(features).detach(), width)[0], nn.Sigmoid()])
        belief.append(nn.Linear(DBN_WIDTHS[-1], len(GRADES)))
        _fine_tune(belief, features, torch.from_numpy(ranks).long())
    return autoencoder + belief, range_px


def export(network: nn.Sequential, range_px: Floats) -> Network:
    layers = [layer for layer in network if isinstance(layer, nn.Linear)]
    return Network(
        range_px,
        tuple(layer.weight.detach().numpy().copy() for layer in layers),
        tuple(layer.bias.detach().numpy().copy() for layer in layers),
    )


def train_autoencoder(inputs: Tensor, sparsity_weight: float) -> nn.Sequential:
    """Each hidden layer learns to reconstruct the one below; the output layer, the input."""
    stack = nn.Sequential()
    for below, width in pairwise(SAE_WIDTHS[:-1]):
        encoder = nn.Linear(below, width)
        _reconstruct(encoder, stack(inputs).detach(), sparsity_weight)
        stack.extend([encoder, nn.Sigmoid()])
    codes = stack(inputs).detach()
    output = _decoder(SAE_WIDTHS[-2], inputs)

    def loss(rows: Tensor) -> Tensor:
        return _squared_error(output(codes[rows]).sigmoid(), inputs[rows])

    _minimise(loss, [output], len(inputs), AUTOENCODER_STEPS, 2 * WEIGHT_PENALTY)
    return stack.extend([output, nn.Sigmoid()])


def _reconstruct(encoder: nn.Linear, inputs: Tensor, sparsity_weight: float) -> None:
    """The paper's equation 4."""
    decoder = _decoder(encoder.out_features, inputs)

    def loss(rows: Tensor) -> Tensor:
        batch = inputs[rows]
        hidden = encoder(batch).sigmoid()
        active = hidden.mean(0).clamp(1e-6, 1 - 1e-6)
        # The Kullback-Leibler divergence, less its constant term.
        divergence = -(SPARSITY * active.log() + (1 - SPARSITY) * (1 - active).log()).sum()
        penalty: Tensor = sparsity_weight * divergence
        return _squared_error(decoder(hidden).sigmoid(), batch) + penalty

    _minimise(loss, [encoder, decoder], len(inputs), AUTOENCODER_STEPS, 2 * WEIGHT_PENALTY)


def _decoder(width: int, targets: Tensor) -> nn.Linear:
    decoder = nn.Linear(width, targets.shape[1])
    decoder.bias.data = targets.mean(0).logit(1e-3)
    return decoder


def _squared_error(outputs: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.mse_loss(outputs, targets, reduction="sum") / len(targets)


@torch.no_grad()
def train_rbm(inputs: Tensor, width: int) -> tuple[nn.Linear, Tensor]:
    """One-step contrastive divergence, the paper's equation 17. Also gives the visible biases."""
    layer = nn.Linear(inputs.shape[1], width)
    visible_bias = inputs.mean(0).logit(1e-3)
    for rows in torch.randint(len(inputs), (RBM_STEPS, BATCH)):
        visible = inputs[rows]
        hidden = layer(visible).sigmoid()
        dreamt = (torch.bernoulli(hidden) @ layer.weight + visible_bias).sigmoid()
        dreamt_hidden = layer(dreamt).sigmoid()
        gradient = (hidden.T @ visible - dreamt_hidden.T @ dreamt) / BATCH
        layer.weight.add_(gradient - WEIGHT_DECAY * layer.weight, alpha=RBM_RATE)
        layer.bias.add_((hidden - dreamt_hidden).mean(0), alpha=RBM_RATE)
        visible_bias.add_((visible - dreamt).mean(0), alpha=RBM_RATE)
    return layer, visible_bias


def _fine_tune(belief: nn.Sequential, features: Tensor, ranks: Tensor) -> None:
    """Back-propagation through the belief network.

    The features are small and nearly alike, which stalls gradient descent. So the first layer is
    tuned in standardised coordinates and then turned back: the function it starts from is the same.
    """
    first = belief[0]
    assert isinstance(first, nn.Linear)
    centre, spread = features.mean(0), features.std(0, correction=0).mean().clamp(min=1e-4)
    standard = (features - centre) / spread
    first.bias.data += first.weight.data @ centre
    first.weight.data *= spread

    def loss(rows: Tensor) -> Tensor:
        return nn.functional.cross_entropy(belief(standard[rows]), ranks[rows])

    layers = [layer for layer in belief if isinstance(layer, nn.Linear)]
    _minimise(loss, layers, len(features), FINE_TUNING_STEPS, WEIGHT_DECAY)
    first.weight.data /= spread
    first.bias.data -= first.weight.data @ centre


def _minimise(
    loss: Callable[[Tensor], Tensor],
    layers: Iterable[nn.Linear],
    count: int,
    steps: int,
    weight_decay: float,
) -> None:
    weights, biases = zip(*((layer.weight, layer.bias) for layer in layers), strict=True)
    groups: list[dict[str, Any]] = [
        {"params": weights, "weight_decay": weight_decay},
        {"params": biases},
    ]
    optimiser = torch.optim.Adam(groups, ADAM_RATE, fused=True)
    for step, rows in enumerate(torch.randint(count, (steps, BATCH))):
        for group in optimiser.param_groups:
            group["lr"] = ADAM_RATE * min(1.0, 3 * (1 - step / steps))
        optimiser.zero_grad()
        torch.autograd.backward(loss(rows))
        optimiser.step()


@contextmanager
def _repeatable(seed: int) -> Iterator[None]:
    """One thread is both quicker on layers this small and the same from run to run."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
