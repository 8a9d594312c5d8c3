"""Interpolation by a factor, and at sizes where rounding decides which element is nearest."""

from case import Case, data
from torch import nn
from torch.nn import functional as F


def upsample(shape, factor, mode, **options):
    return lambda: Case(lambda x: F.interpolate(x, scale_factor=factor, mode=mode, **options), [data(*shape)])


CASES = {
    "nearest": lambda: Case(nn.Upsample(scale_factor=2), [data(1, 2, 2, 3)]),
    "nearest_fraction": upsample((1, 1, 11), 1.7, "nearest"),
    "nearest_exact": upsample((1, 1, 5, 7), 0.7, "nearest-exact"),
    "bilinear": upsample((1, 1, 3, 4), 1.6, "bilinear"),
    "trilinear_corners": upsample((1, 1, 2, 3, 2), 1.5, "trilinear", align_corners=True),
    "bicubic": upsample((1, 1, 3, 4), 1.3, "bicubic"),
    "bicubic_antialias": upsample((1, 1, 7, 11), 0.3, "bicubic", antialias=True),
    "area": upsample((1, 1, 5, 7), 0.6, "area"),
}
