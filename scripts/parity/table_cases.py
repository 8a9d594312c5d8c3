"""Bags of embeddings, and optimizers on tables of which a batch uses few rows."""

import torch
from case import Case, data
from torch import nn

BAGS = torch.tensor([[1, 4, 1], [0, 4, 2], [4, 4, 4]])
RAGGED, OFFSETS = torch.tensor([3, 1, 1, 4, 0, 2, 4]), torch.tensor([0, 0, 3, 4, 7])
FEW = torch.tensor([[17, 4, 17], [0, 29, 4]])


def bag(mode, **options):
    return nn.EmbeddingBag(5, 3, mode=mode, **options)


def table(optimizer, **options):
    return Case(nn.Embedding(30, 3, **options), [FEW], optimizer=optimizer)


CASES = {
    "bag_mean": lambda: Case(bag("mean"), [BAGS]),
    "bag_mean_padding": lambda: Case(bag("mean", padding_idx=4), [BAGS]),
    "bag_max_padding": lambda: Case(bag("max", padding_idx=4), [BAGS]),
    "ragged_mean": lambda: Case(bag("mean"), [RAGGED, OFFSETS]),
    "ragged_max": lambda: Case(bag("max"), [RAGGED, OFFSETS]),
    "ragged_weighted": lambda: Case(bag("sum", padding_idx=0), [RAGGED, OFFSETS, data(7)]),
    "table_sgd": lambda: table(lambda p: torch.optim.SGD(p, lr=0.5)),
    "table_adagrad": lambda: table(lambda p: torch.optim.Adagrad(p, lr=0.1, lr_decay=0.1), padding_idx=0),
    "table_adamw": lambda: table(lambda p: torch.optim.AdamW(p, lr=0.1, weight_decay=0.1)),
}
