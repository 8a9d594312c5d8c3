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
    "gelu_tanh": lambda: nn.GELU("tanh"),
    "leaky_relu": nn.LeakyReLU,
    "leaky_relu_slope": lambda: nn.LeakyReLU(0.2),
    "elu": nn.ELU,
    "elu_alpha": lambda: nn.ELU(0.5),
    "softmax": lambda: nn.Softmax(-1),
    "softmax_dim": lambda: nn.Softmax(1),
    "log_softmax": lambda: nn.LogSoftmax(-1),
    "log_softmax_dim": lambda: nn.LogSoftmax(1),
    "identity": nn.Identity,
    "dropout_none": lambda: nn.Dropout(0),
    "dropout_all": lambda: nn.Dropout(1),
    "flatten": nn.Flatten,
}

CASES = {name: lambda make=make: Case(make(), [data(1, 3, 2)]) for name, make in ACTIVATIONS.items()} | {
    "linear": lambda: Case(nn.Linear(3, 4), [data(2, 2, 3)]),
    "linear_no_bias": lambda: Case(nn.Linear(3, 2, bias=False), [data(3)]),
    "mlp": lambda: Case(nn.Sequential(nn.Linear(3, 5), nn.ReLU(), nn.Linear(5, 4), nn.Tanh(), nn.Linear(4, 2)), [data(4, 3)]),
}
