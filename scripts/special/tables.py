"""Writes tables of true values and derivatives, to the third, from mpmath.

    python scripts/special/tables.py                        # the fixture that the tests read
    python scripts/special/tables.py --out DIR --points 500 --seed 7 [NAME ...]

With ADJOINT_TABLES=DIR the tests read DIR in place of the fixture. Each *_functions.py beside this
file lists its functions in FUNCTIONS.
"""

import argparse
import importlib
import itertools
import pathlib
import random
import struct

from mpmath import mp, mpf

from spec import Draw, difference

HERE = pathlib.Path(__file__).resolve().parent


def all_functions():
    functions = {}
    for path in sorted(HERE.glob("*_functions.py")):
        functions |= importlib.import_module(path.stem).FUNCTIONS
    return functions


def to_single(x):
    return struct.unpack("f", struct.pack("f", x))[0]


def row(function, dtype, draw, columns):
    args = function.sample(draw)
    args = [to_single(a) if draw.single else float(a) for a in (args if isinstance(args, tuple) else [args])]
    cells = {"dtype": dtype} | dict(zip("xyz", map(repr, args)))
    for column in columns:
        order = tuple(column.count(letter) for letter in "xyz"[: function.variables])
        true = function.derivative(order, *map(mpf, args)) if any(order) else None
        if true is None:
            true = difference(function.value, order, args)
        cells[column] = repr(float(true))
    floors = function.floors(*map(mpf, args))
    return cells | {f"{kind}_floor": f"{float(f):.6g}" for kind, f in zip(("value", "grad", "higher"), floors)}


def table(name, function, points, seed, degree):
    letters = "xyz"[: function.variables]
    columns = ["value"] + [
        "d" + "".join(combination)
        for n in range(1, degree + 1)
        for combination in itertools.combinations_with_replacement(letters, n)
    ]
    rows = []
    for dtype in ("f32", "f64"):
        draw = Draw(random.Random(f"{name} {dtype} {seed}"), dtype == "f32")
        # Float32 rounds the float64 result, so fewer points tell as much.
        count = (points + 3) // 4 if draw.single else points
        rows += [row(function, dtype, draw, columns) for _ in range(count)]
    return "".join("\t".join(line) + "\n" for line in [rows[0].keys(), *(r.values() for r in rows)])


def main():
    functions = all_functions()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="functions to write (default: all)")
    parser.add_argument("--out", type=pathlib.Path, default=HERE.parents[1] / "internal/check/accuracy/testdata")
    parser.add_argument("--points", type=int, default=16, help="float64 rows in each table")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--degree", type=int, default=3, help="the highest derivative")
    options = parser.parse_args()
    if unknown := set(options.names) - set(functions):
        parser.error(f"no such function: {', '.join(sorted(unknown))}")
    mp.prec = 256
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.names or functions:
        text = table(name, functions[name], options.points, options.seed, options.degree)
        (options.out / f"{name}.tsv").write_text(text)


if __name__ == "__main__":
    main()
