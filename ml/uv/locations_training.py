"""The location network, a small U-Net, and how it learns from simulated clips."""

import warnings
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ml.reading.contents import Progress, no_progress
from ml.uv.picture import Image
from ml.uv.summary import CHANNELS, LEVELS_PER_UNIT, network_input

_WIDTHS = (16, 32, 40, 56, 64)
"""At a half, a quarter, and so on down to a thirty-second of the picture's size."""
_BATCH, _CROP_PX = 12, 128


class _Layer(nn.Module):
    """A convolution whose weights are kept as a matrix, which is what Muon works on."""

    def __init__(self, inputs: int, outputs: int, side: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.shape, self.stride = (outputs, inputs, side, side), stride
        self.weight = nn.Parameter(torch.randn(outputs, inputs * side**2) / inputs**0.5 / side)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        padding = (self.shape[-1] - 1) // 2
        x = functional.conv2d(x, self.weight.view(self.shape), None, self.stride, padding)
        return functional.relu(self.norm(x), inplace=True)


class LocationNetwork(nn.Module):
    """From a summary, the log odds of discharge at each pixel, and the steady lift of its score."""

    def __init__(self) -> None:
        super().__init__()
        steps = list(pairwise(_WIDTHS))
        self.stem = _Layer(CHANNELS, _WIDTHS[0], 4, 2)
        self.downs = nn.ModuleList(
            nn.Sequential(_Layer(a, b, 3, 2), _Layer(b, b)) for a, b in steps
        )
        self.narrows = nn.ModuleList(_Layer(b, a, 1) for a, b in steps)
        self.merges = nn.ModuleList(_Layer(a, a, 3 if n else 1) for n, (a, _) in enumerate(steps))
        self.head = nn.Conv2d(_WIDTHS[0], 2 * 4, 1)
        assert self.head.bias is not None
        self.head.bias.data[:4] = -3  # Few pixels are locations.

    def forward(self, summary: Tensor) -> Tensor:
        levels = [self.stem(summary)]
        for down in self.downs:
            levels.append(down(levels[-1]))
        x = levels.pop()
        for narrow, merge in zip(self.narrows[::-1], self.merges[::-1], strict=True):
            x = merge(functional.interpolate(narrow(x), scale_factor=2.0) + levels.pop())
        return functional.pixel_shuffle(self.head(x), 2)


def train(
    examples: Image, steps: int, seed: int, progress: Progress = no_progress
) -> LocationNetwork:
    """`examples` are those of `ml.simulation.location_examples`, stacked."""
    torch.manual_seed(seed)
    rng, network = np.random.default_rng(seed), LocationNetwork()
    matrices = [weights for weights in network.parameters() if weights.ndim == 2]
    others = [weights for weights in network.parameters() if weights.ndim != 2]
    optimisers = (
        torch.optim.Muon(matrices, 0.004, 0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, 0.004, weight_decay=0),
    )
    warming = min(100, steps / 10)
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(o, lambda n: min((n + 1) / warming, 1 - n / steps))
        for o in optimisers
    ]
    for step in range(steps):
        batch = _batch(examples, rng)
        if step % 2:  # Else it would lean on the picture's edge, which a real frame has far off.
            batch = np.block([list(row) for row in np.split(batch, 3)])[None]
        summary = torch.from_numpy(network_input(batch[:, :CHANNELS]))
        output = network(summary.contiguous(memory_format=torch.channels_last))
        truth = torch.from_numpy(batch[:, CHANNELS - 1 :]).float()
        torch.autograd.backward(_loss(output.contiguous(), truth))
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        progress(step / steps)
    return network.eval()


def _batch(examples: Image, rng: np.random.Generator) -> Image:
    """Random crops, turned and mirrored."""
    crops = []
    for index in rng.integers(len(examples), size=_BATCH):
        top, left = rng.integers(examples.shape[-1] - _CROP_PX + 1, size=2)
        crop = examples[index, :, top : top + _CROP_PX, left : left + _CROP_PX]
        crops.append(np.rot90(crop[..., :: rng.choice((-1, 1))], int(rng.integers(4)), (1, 2)))
    return np.ascontiguousarray(np.stack(crops))


def _loss(output: Tensor, truth: Tensor) -> Tensor:
    odds, lift = output.chunk(2, dim=1)
    white, most, _, true_lift, full_lift = truth.chunk(5, dim=1)
    location = ((most - 96) / 64).clamp(0, 1)
    # A small location matters nearly as much as a large one, and so does a small false one.
    claimed = functional.avg_pool2d(torch.maximum(location, odds.detach().sigmoid()), 4)
    near = functional.max_pool2d(claimed, 3, 1, 1)
    crowding = functional.avg_pool2d(claimed, 9, 1, 4) + 0.02
    weight = 1 + near * ((0.5 / crowding).clamp(0.4, 8) - 1)
    weight = functional.interpolate(weight, scale_factor=4.0)
    weight = weight * (
        (white == 0) | (full_lift > 10) | (location == 0)
    )  # White on white is unseen.
    # The lift is read only at locations, so it is learnt as if there were one.
    glowing = functional.max_pool2d(functional.max_pool2d(most, 4), 3, 1, 1) > 6
    heed = functional.interpolate(0.05 + glowing.float(), scale_factor=4.0)
    error = (lift * LEVELS_PER_UNIT - true_lift).abs() / full_lift.clamp(min=40)
    wrong = functional.binary_cross_entropy_with_logits(odds, location, reduction="none")
    return torch.mean(weight * (wrong + 2 * heed * error))


def save(network: LocationNetwork, path: Path) -> None:
    """As ONNX, which OpenCV runs."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            network,
            (torch.zeros(1, CHANNELS, 64, 64),),
            path,
            input_names=["summary"],
            dynamic_axes={"summary": {2: "height", 3: "width"}},
            dynamo=False,
        )
