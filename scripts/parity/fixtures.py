"""Records PyTorch's results for the parity tests: python scripts/parity/fixtures.py [GROUP...]

A group is a file GROUP_cases.py beside this one. Its CASES maps names to functions that return a
case.Case. Each is run in float64, from a seed that depends only on its name, and the group is
written to internal/check/parity/testdata/GROUP.safetensors.
"""

import importlib
import sys
import zlib
from pathlib import Path

import torch
from safetensors.torch import save_file

HERE = Path(__file__).resolve().parent


def write(group):
    tensors = {}
    for name, build in importlib.import_module(f"{group}_cases").CASES.items():
        torch.manual_seed(zlib.crc32(name.encode()))
        try:
            tensors |= {f"{name}/{key}": t for key, t in build().record().items()}
        except Exception as error:
            error.add_note(f"in the case {name}")
            raise
    path = HERE.parents[1] / "internal" / "check" / "parity" / "testdata" / f"{group}.safetensors"
    save_file(tensors, path, metadata={"torch": torch.__version__})
    print(f"{path.name}: {path.stat().st_size} bytes")


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(1)
    for group in sys.argv[1:] or sorted(p.name.removesuffix("_cases.py") for p in HERE.glob("*_cases.py")):
        write(group)
