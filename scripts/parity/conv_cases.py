"""Convolutions and pooling."""

from case import Case, data
from torch import nn


def on(shape, make):
    return lambda: Case(make(), [data(*shape)])


CASES = {
    "conv1d": on((2, 2, 5), lambda: nn.Conv1d(2, 3, 3)),
    "conv1d_options": on((2, 4, 7), lambda: nn.Conv1d(4, 2, 2, stride=2, padding=1, dilation=3, groups=2, bias=False)),
    "conv1d_same_circular": on((2, 5), lambda: nn.Conv1d(2, 2, 4, padding="same", padding_mode="circular")),
    "conv1d_relu": on((2, 1, 5), lambda: nn.Sequential(nn.Conv1d(1, 3, 2), nn.ReLU())),
    "conv2d": on((2, 2, 3, 4), lambda: nn.Conv2d(2, 3, 2)),
    "conv2d_options": on((1, 4, 3, 5), lambda: nn.Conv2d(4, 2, (3, 2), (2, 1), (1, 0), (1, 2), groups=2)),
    "conv2d_depthwise": on((2, 3, 3), lambda: nn.Conv2d(2, 2, 3, padding=1, groups=2, bias=False)),
    "conv2d_same": on((1, 1, 3, 4), lambda: nn.Conv2d(1, 2, (2, 4), padding="same", dilation=(3, 1))),
    "conv2d_same_reflect": on((1, 1, 3, 4), lambda: nn.Conv2d(1, 2, (2, 3), padding="same", padding_mode="reflect")),
    **{
        f"conv2d_{mode}": on((1, 2, 3, 3), lambda mode=mode: nn.Conv2d(2, 1, 3, (1, 2), (1, 2), padding_mode=mode))
        for mode in ("reflect", "replicate", "circular")
    },
    "transpose1d": on((2, 2, 3), lambda: nn.ConvTranspose1d(2, 1, 3, 2, 1, output_padding=1)),
    "transpose2d": on((2, 2, 2, 2), lambda: nn.ConvTranspose2d(2, 1, 2)),
    "transpose2d_options": on((4, 2, 2), lambda: nn.ConvTranspose2d(4, 2, (3, 2), (2, 1), (1, 0), (1, 1), 2, dilation=(1, 2))),
    "transpose2d_gaps": on((1, 1, 2, 2), lambda: nn.ConvTranspose2d(1, 2, 1, 3, bias=False)),
    "max1d": on((2, 1, 7), lambda: nn.MaxPool1d(2)),
    "max1d_options": on((2, 8), lambda: nn.MaxPool1d(3, 2, 1, 2, ceil_mode=True)),
    "max2d": on((1, 2, 4, 5), lambda: nn.MaxPool2d(2)),
    "max2d_options": on((1, 4, 6), lambda: nn.MaxPool2d((3, 2), (2, 3), (1, 1), (1, 2), ceil_mode=True)),
    "avg1d": on((2, 1, 7), lambda: nn.AvgPool1d(3)),
    "avg1d_options": on((2, 6), lambda: nn.AvgPool1d(3, 2, 1, ceil_mode=True, count_include_pad=False)),
    "avg2d": on((1, 2, 4, 5), lambda: nn.AvgPool2d((2, 3))),
    "avg2d_padded": on((1, 4, 5), lambda: nn.AvgPool2d(3, 2, 1, ceil_mode=True)),
    "avg2d_excluded": on((1, 4, 5), lambda: nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False)),
    "adaptive_avg1d": on((1, 2, 8), lambda: nn.AdaptiveAvgPool1d(3)),
    "adaptive_avg2d": on((1, 1, 5, 7), lambda: nn.AdaptiveAvgPool2d((3, 4))),
    "adaptive_avg2d_global": on((2, 2, 2, 3), lambda: nn.AdaptiveAvgPool2d(1)),
    "adaptive_avg2d_growing": on((1, 2, 4), lambda: nn.AdaptiveAvgPool2d((5, 2))),
    "adaptive_max1d": on((2, 8), lambda: nn.AdaptiveMaxPool1d(5)),
    "adaptive_max2d": on((1, 1, 5, 7), lambda: nn.AdaptiveMaxPool2d((3, 4))),
    "adaptive_max2d_global": on((2, 2, 2, 3), lambda: nn.AdaptiveMaxPool2d(1)),
    "cnn": on(
        (2, 1, 5, 5),
        lambda: nn.Sequential(
            nn.Conv2d(1, 3, 3, padding=1), nn.ReLU(), nn.MaxPool2d(3, 2, 1),
            nn.Conv2d(3, 3, 2), nn.ReLU(), nn.Flatten(), nn.Linear(12, 2),
        ),
    ),
}
