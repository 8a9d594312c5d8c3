"""Three-dimensional convolution and pooling."""

from case import Case, data
from torch import nn

CASES = {
    "conv3d": lambda: Case(nn.Conv3d(2, 3, 2), [data(2, 2, 3, 3, 4)]),
    "conv3d_oblong": lambda: Case(nn.Conv3d(4, 2, (3, 2, 1), (2, 1, 2), (2, 0, 1), (1, 2, 1), 2, False), [data(4, 4, 3, 3)]),
    "conv3d_same": lambda: Case(nn.Conv3d(1, 2, 2, padding="same"), [data(1, 1, 3, 2, 3)]),
    "conv3d_reflect": lambda: Case(nn.Conv3d(1, 1, 3, padding=1, padding_mode="reflect"), [data(1, 1, 3, 2, 3)]),
    "conv_transpose3d": lambda: Case(nn.ConvTranspose3d(2, 2, 2, 2), [data(2, 2, 2, 1, 2)]),
    "conv_transpose3d_oblong": lambda: Case(nn.ConvTranspose3d(2, 4, (3, 1, 2), 1, (1, 0, 0), (2, 0, 0), 2, True, (3, 1, 1)), [data(2, 2, 2, 1)]),
    "max_pool3d": lambda: Case(nn.MaxPool3d(2), [data(2, 2, 4, 3, 4)]),
    "max_pool3d_oblong": lambda: Case(nn.MaxPool3d((3, 2, 1), (2, 1, 2), (1, 1, 0), (2, 1, 1), ceil_mode=True), [data(2, 6, 2, 3)]),
    "avg_pool3d": lambda: Case(nn.AvgPool3d(3, 2, 1, ceil_mode=True), [data(2, 1, 4, 3, 4)]),
    "avg_pool3d_real": lambda: Case(nn.AvgPool3d(3, 2, 1, ceil_mode=True, count_include_pad=False), [data(1, 4, 3, 4)]),
    "adaptive_avg_pool3d": lambda: Case(nn.AdaptiveAvgPool3d((3, 1, 2)), [data(2, 2, 5, 2, 3)]),
    "adaptive_max_pool3d": lambda: Case(nn.AdaptiveMaxPool3d((3, 1, 2)), [data(2, 2, 5, 2, 3)]),
}
