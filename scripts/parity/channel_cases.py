"""Instance normalisation, PReLU and the hard activations."""

from case import Case, data
from torch import nn


class Hardsigmoid(nn.ReLU6):
    """PyTorch's own has the slope 1/6 rounded to float32, even in float64."""

    def forward(self, x):
        return super().forward(x + 3) / 6


CASES = {
    "instance_norm": lambda: Case(nn.InstanceNorm1d(3), [data(2, 3, 5)]),
    "instance_norm_running": lambda: Case(nn.InstanceNorm2d(3, 0.1, 0.3, True, True), [data(2, 3, 2, 3)]),
    "prelu": lambda: Case(nn.PReLU(), [data(5)]),
    "prelu_channels": lambda: Case(nn.PReLU(3), [data(2, 3, 4)]),
    "hard": lambda: Case(nn.Sequential(nn.Linear(3, 4), nn.Hardswish(), nn.Linear(4, 2), Hardsigmoid()), [data(4, 3)]),
}
