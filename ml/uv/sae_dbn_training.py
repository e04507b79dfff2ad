"""Training the UV paper's network: sparse autoencoders, then RBMs, then supervised fine-tuning."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ml.grading.grades import GRADES
from ml.measurements.series import Floats
from ml.uv.sae_dbn import DBN_WIDTHS, SAE_WIDTHS, DenseNetwork, SaeDbn, scaled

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
LEAST_SPREAD = 0.1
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


def export(network: nn.Sequential, range_px: Floats) -> DenseNetwork:
    layers = [layer for layer in network if isinstance(layer, nn.Linear)]
    return DenseNetwork(
        range_px,
        tuple(layer.weight.detach().numpy().copy() for layer in layers),
        tuple(layer.bias.detach().numpy().copy() for layer in layers),
    )


def train_autoencoder(inputs: Tensor, sparsity_weight: float) -> nn.Sequential:
    """Each hidden layer learns to reconstruct the one below; the output layer, the input."""
    stack = nn.Sequential()
    for width in SAE_WIDTHS[1:-1]:
        stack.extend([_encoder(stack(inputs).detach(), width, sparsity_weight), nn.Sigmoid()])
    output, error = _decoder(SAE_WIDTHS[-2], inputs), _reconstruction_error(inputs)
    with _magnified(output, stack(inputs).detach(), LEAST_SPREAD) as codes:

        def loss(rows: Tensor) -> Tensor:
            return error(output(codes[rows]).sigmoid(), inputs[rows])

        _minimise(loss, [output], len(inputs), AUTOENCODER_STEPS, 2 * WEIGHT_PENALTY)
    return stack.extend([output, nn.Sigmoid()])


def _encoder(inputs: Tensor, width: int, sparsity_weight: float) -> nn.Linear:
    """Trained by the paper's equation 4."""
    encoder, decoder = nn.Linear(inputs.shape[1], width), _decoder(width, inputs)
    error = _reconstruction_error(inputs)
    with _magnified(encoder, inputs, LEAST_SPREAD) as magnified:

        def loss(rows: Tensor) -> Tensor:
            hidden = encoder(magnified[rows]).sigmoid()
            active = hidden.mean(0).clamp(1e-6, 1 - 1e-6)
            # The Kullback-Leibler divergence, less its constant term.
            divergence = -(SPARSITY * active.log() + (1 - SPARSITY) * (1 - active).log()).sum()
            penalty: Tensor = sparsity_weight * divergence
            return error(decoder(hidden).sigmoid(), inputs[rows]) + penalty

        _minimise(loss, [encoder, decoder], len(inputs), AUTOENCODER_STEPS, 2 * WEIGHT_PENALTY)
    return encoder


def _decoder(width: int, targets: Tensor) -> nn.Linear:
    decoder = nn.Linear(width, targets.shape[1])
    decoder.bias.data = targets.mean(0).logit(1e-3)
    return decoder


def _reconstruction_error(targets: Tensor) -> Callable[[Tensor, Tensor], Tensor]:
    """Squared error, weighted as if the targets varied by at least `LEAST_SPREAD`.

    One burst sets the top of the min-max scale and squeezes all else towards zero. Unweighted, the
    paper's penalty would then outweigh the data and shrink the whole layer to nothing.
    """
    weight = _gain(targets, LEAST_SPREAD) ** 2 / BATCH
    return lambda made, wanted: weight * nn.functional.mse_loss(made, wanted, reduction="sum")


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
    """Back-propagation through the belief network, from where the RBMs left it."""
    layers = [layer for layer in belief if isinstance(layer, nn.Linear)]
    with _magnified(layers[0], features, 1.0) as magnified:

        def loss(rows: Tensor) -> Tensor:
            return nn.functional.cross_entropy(belief(magnified[rows]), ranks[rows])

        _minimise(loss, layers, len(features), FINE_TUNING_STEPS, WEIGHT_DECAY)


@contextmanager
def _magnified(layer: nn.Linear, inputs: Tensor, least_spread: float) -> Iterator[Tensor]:
    """Let a layer train on centred, magnified inputs. Entering and leaving keep its function.

    Scaled spot areas are small and nearly alike, which stalls gradient descent.
    """
    centre, gain = inputs.mean(0), _gain(inputs, least_spread)
    layer.bias.data += layer.weight.data @ centre
    layer.weight.data /= gain
    yield (inputs - centre) * gain
    layer.weight.data *= gain
    layer.bias.data -= layer.weight.data @ centre


def _gain(values: Tensor, least_spread: float) -> float:
    return max(1.0, least_spread / max(float(values.std(0, correction=0).mean()), 1e-4))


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
