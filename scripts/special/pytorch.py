"""Copies a directory of tables, with PyTorch's values and gradients in place of the true ones.

    python scripts/special/pytorch.py TABLES OUT

A function that PyTorch lacks gets no table, and a gradient that it lacks gets "-". The script
prints PyTorch's version.
"""

import csv
import itertools
import pathlib
import sys

import torch
from torch.nn import functional

IRREGULAR = {
    "mod": torch.remainder,
    "log_add_exp": torch.logaddexp,
    "log_sigmoid": functional.logsigmoid,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
}
# The column y holds a constant of these.
WITH_CONSTANT = {
    "elu": functional.elu,
    "polygamma": lambda x, n: torch.special.polygamma(int(n), x),
    "mvlgamma": lambda x, p: torch.special.multigammaln(x, int(p)),
}


def find(name):
    known = (getattr(module, name, None) for module in (torch.special, functional, torch))
    return IRREGULAR.get(name) or WITH_CONSTANT.get(name) or next(filter(None, known), None)


def results(function, rows, letters, constants):
    dtype = {"f32": torch.float32, "f64": torch.float64}[rows[0]["dtype"]]
    args = [torch.tensor([float(row[letter]) for row in rows], dtype=dtype) for letter in letters]
    columns = {"value": function(*args, *constants).tolist()}
    for i, letter in enumerate(letters):
        watched = [arg.clone().requires_grad_(k == i) for k, arg in enumerate(args)]
        try:
            columns["d" + letter] = torch.autograd.grad(function(*watched, *constants).sum(), watched[i])[0].tolist()
        except NotImplementedError:
            columns["d" + letter] = ["-"] * len(rows)
    return columns


def convert(name, function, source, target):
    with source.open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    given = [letter for letter in "xyz" if rows[0].get(letter, "-") != "-"]
    letters = ["x"] if name in WITH_CONSTANT else given
    lines = [["dtype", *given, "value", *("d" + letter for letter in letters)]]
    for (_, *constants), batch in itertools.groupby(rows, lambda r: [r["dtype"], *(r[c] for c in given[len(letters):])]):
        batch = list(batch)
        columns = results(function, batch, letters, [float(c) for c in constants])
        lines += [[row["dtype"], *(row[c] for c in given), *cells] for row, *cells in zip(batch, *columns.values())]
    target.write_text("".join("\t".join(map(str, line)) + "\n" for line in lines))


def main():
    tables, out = map(pathlib.Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    for source in sorted(tables.glob("*.tsv")):
        if function := find(source.stem):
            convert(source.stem, function, source, out / source.name)
    print(torch.__version__)


if __name__ == "__main__":
    main()
