"""Linear layers, activations and containers."""

from case import Case, data
from torch import nn

ACTIVATIONS = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "softplus": nn.Softplus,
    "mish": nn.Mish,
    "flatten": nn.Flatten,
}

CASES = {name: lambda make=make: Case(make(), [data(2, 3, 2)]) for name, make in ACTIVATIONS.items()} | {
    "linear": lambda: Case(nn.Linear(3, 4), [data(2, 2, 3)]),
    "linear_no_bias": lambda: Case(nn.Linear(3, 2, bias=False), [data(3)]),
    "mlp": lambda: Case(nn.Sequential(nn.Linear(3, 5), nn.ReLU(), nn.Linear(5, 4), nn.Tanh(), nn.Linear(4, 2)), [data(4, 3)]),
}
