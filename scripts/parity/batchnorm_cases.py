"""Normalisation over channels, and the residual blocks."""

from case import Case, data
from conv_cases import on
from resnet import basic_block, bottleneck
from torch import nn


def frozen_statistics():
    model = nn.Sequential(nn.BatchNorm1d(3), nn.ReLU())
    return Case(model.eval(), [data(2, 3, 2)])


def frozen_layer():
    model = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Linear(3, 1))
    model[:2].requires_grad_(False)
    return Case(model, [data(4, 2)])


def residual(shortcut):
    model = nn.ModuleDict({"body": nn.Linear(2, 3 if shortcut else 2), "shortcut": nn.Linear(2, 3) if shortcut else nn.Identity()})
    return Case(model, [data(3, 2)], forward=lambda m, x: m.body(x) + m.shortcut(x))


CASES = {
    "features": on((4, 3), lambda: nn.BatchNorm1d(3)),
    "sequences": on((2, 2, 3), lambda: nn.BatchNorm1d(2, eps=0.1, momentum=0.3)),
    "images": on((2, 2, 2, 3), lambda: nn.BatchNorm2d(2, affine=False)),
    "volumes": on((1, 2, 2, 2, 2), lambda: nn.BatchNorm3d(2, track_running_stats=False)),
    "after_conv": on((2, 1, 3, 3), lambda: nn.Sequential(nn.Conv2d(1, 2, 2), nn.BatchNorm2d(2), nn.ReLU())),
    "frozen_statistics": frozen_statistics,
    "frozen_layer": frozen_layer,
    "groups": on((2, 4, 3), lambda: nn.GroupNorm(2, 4)),
    "groups_plain": on((1, 2, 2, 3), lambda: nn.GroupNorm(2, 2, eps=0.1, affine=False)),
    "groups_features": on((2, 3), lambda: nn.GroupNorm(1, 3)),
    "residual": lambda: residual(False),
    "residual_shortcut": lambda: residual(True),
    "basic_block": on((2, 2, 3, 2), lambda: basic_block(2, 2)),
    "basic_block_strided": on((2, 2, 3, 4), lambda: basic_block(2, 3, 2)),
    "bottleneck": on((2, 2, 3, 4), lambda: bottleneck(2, 8, 2)),
}
