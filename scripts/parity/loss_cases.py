"""Losses. Weights come as inputs after the target."""

import torch
import torch.nn.functional as F
from case import Case, data, exact, fixed


def labels(*values):
    return torch.tensor(values)


def positive(*shape):
    return exact(torch.rand(shape) + 0.01).clamp(max=1)


def distributions(*shape):
    return exact(torch.randn(shape).softmax(1))


def pair():
    return [data(3, 2), data(3, 2)]


LOSSES = {
    "mse": (F.mse_loss, pair),
    "l1": (F.l1_loss, pair),
    "huber": (F.huber_loss, pair),
    "huber_delta": (lambda x, y, **k: F.huber_loss(x, y, delta=0.4, **k), pair),
    "bce": (F.binary_cross_entropy_with_logits, lambda: [data(2, 2), positive(2, 2).requires_grad_()]),
    "bce_weights": (
        lambda x, y, p, w, **k: F.binary_cross_entropy_with_logits(x, y, w, pos_weight=p, **k),
        lambda: [data(3, 2), positive(3, 2).round(), 4 * positive(2), positive(3, 1)],
    ),
    "kl": (F.kl_div, lambda: [data(2, 3), distributions(2, 3) * labels(1, 0, 1)]),
    "kl_log_target": (lambda x, y, **k: F.kl_div(x, y, log_target=True, **k), lambda: [data(2, 3), exact(fixed(2, 3).log_softmax(1))]),
    "nll": (lambda x, y, w, **k: F.nll_loss(x, y, w, **k), lambda: [data(3, 3), labels(2, -100, 0), positive(3)]),
    "cross_entropy": (F.cross_entropy, lambda: [data(3, 4), labels(3, 0, 3)]),
    "cross_entropy_lone": (F.cross_entropy, lambda: [data(3), torch.tensor(1)]),
    "cross_entropy_ignored": (lambda x, y, **k: F.cross_entropy(x, y, ignore_index=1, **k), lambda: [data(3, 3), labels(2, 1, 0)]),
    "cross_entropy_options": (
        lambda x, y, w, **k: F.cross_entropy(x, y, w, ignore_index=1, label_smoothing=0.2, **k),
        lambda: [data(2, 3, 2), labels([0, 1], [2, 2]), positive(3)],
    ),
    "cross_entropy_soft": (
        lambda x, y, w, **k: F.cross_entropy(x, y, w, label_smoothing=0.2, **k),
        lambda: [data(2, 3), distributions(2, 3), positive(3)],
    ),
}


def every_reduction(name, loss, inputs):
    """The outputs are the loss under each reduction. The sum is shrunk so that training stays calm."""
    reductions = ["mean", "none"] + ["batchmean"] * name.startswith("kl")
    return lambda: Case(lambda *x: [loss(*x, reduction="sum") / 8] + [loss(*x, reduction=r) for r in reductions], inputs())


CASES = {name: every_reduction(name, *parts) for name, parts in LOSSES.items()}
