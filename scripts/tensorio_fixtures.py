"""Writes tensor/tensorio/testdata with PyTorch, NumPy and safetensors.

expected.json gives, for each readable file, what Python holds: every tensor's dtype (as Adjoint
names it), shape and row-major values. The files under refused/ must not be readable.

Usage: python scripts/tensorio_fixtures.py
"""

import argparse
import collections
import dataclasses
import enum
import json
import pathlib
import types
import zipfile

import numpy as np
import safetensors.torch
import torch

OUT = pathlib.Path(__file__).resolve().parent.parent / "tensor/tensorio/testdata"
WIDENED = {"uint16": "int32", "uint32": "int64", "uint64": "int64"}
expected = {}


def expect(file, tensors):
    expected[file] = {}
    for name, t in tensors.items():
        dtype = t.dtype.name if isinstance(t, np.ndarray) else str(t.dtype).removeprefix("torch.")
        dtype = "bfloat16" if dtype.startswith("float8") else dtype
        values = [repr(v if isinstance(v, float) else int(v)) for v in t.reshape(-1).tolist()]
        expected[file][name] = {"dtype": WIDENED.get(dtype, dtype), "shape": list(t.shape), "values": values}


def every_dtype():
    tensors = {"bool": torch.tensor([[True, False, True], [False, False, True]])}
    for name in "uint8 uint16 uint32 uint64 int8 int16 int32 int64".split():
        info = torch.iinfo(getattr(torch, name))
        values = [[info.min, 1, 2], [3, 100, min(info.max, 2**63 - 1)]]
        tensors[name] = torch.tensor(values, dtype=getattr(torch, name))
    for name in "float16 bfloat16 float32 float64".split():
        info = torch.finfo(getattr(torch, name))
        values = [[0.1, -0.0, info.max], [info.tiny / 4, float("-inf"), float("nan")]]
        tensors[name] = torch.tensor(values, dtype=getattr(torch, name))
    tensors["scalar"] = torch.tensor(2.5)
    tensors["empty"] = torch.zeros(2, 0, 3)
    tensors["größe/β"] = torch.ones(1)
    return tensors


def write_numpy(tensors):
    arrays = {name: t.numpy() for name, t in tensors.items() if name != "bfloat16"}
    np.savez(OUT / "dtypes.npz", **arrays)
    expect("dtypes.npz", arrays)

    swapped = {name: a.astype(a.dtype.newbyteorder(">"), order="F") for name, a in arrays.items()}
    np.savez_compressed(OUT / "big_endian_fortran.npz", **swapped)
    expect("big_endian_fortran.npz", swapped)

    cube = np.asfortranarray(np.arange(24, dtype=">f4").reshape(2, 3, 4))
    for version in 1, 2, 3:
        with open(OUT / f"version{version}.npy", "wb") as f:
            np.lib.format.write_array(f, cube, version=(version, 0))
        expect(f"version{version}.npy", {"": cube})

    numbers = {"x": np.array([1, 2]), "y": np.array([3.0, 4.0])}
    words = np.array(["a", "b"])
    others = {"names": words, "codes": words.astype("S"), "labels": words.astype(object), "day": np.datetime64("2024-01-02")}
    np.savez(OUT / "mixed.npz", **numbers, **others)
    expect("mixed.npz", numbers)

    np.savez(OUT / "refused/strings.npz", names=words)
    np.save(OUT / "refused/objects.npy", np.array([{}], dtype=object))
    np.save(OUT / "refused/structured.npy", np.zeros(2, dtype=[("a", "f4"), ("b", "i2")]))
    np.save(OUT / "refused/huge_uint64.npy", np.array([2**63], dtype="u8"))
    np.savez(OUT / "refused/complex.npz", z=np.ones(2, dtype="c8"))


class Shell:
    def __reduce__(self):
        return exec, ("open('was-run', 'w')",)


class Tagged(torch.Tensor):
    pass


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.ones(1))


Stats = collections.namedtuple("Stats", "mean var")
Split = enum.Enum("Split", {"TRAIN": "train"})


@dataclasses.dataclass
class Record:
    weight: torch.Tensor
    note: str = ""


@dataclasses.dataclass(slots=True)
class Slotted:
    weight: torch.Tensor


def save(file, value, flat=None, **options):
    torch.save(value, OUT / file, **options)
    if not file.startswith("refused/"):
        expect(file, value if flat is None else flat)


def write_containers():
    flat = {}

    def named(name):
        flat[name] = torch.tensor([len(flat)])
        return flat[name]

    boxed = np.empty(2, dtype=object)
    boxed[1] = named("boxed.1")
    keys = [True, None, (1, "a"), (2,), -(2**70), np.int64(-3), np.uint8(200), np.float32(0.1), np.float16(0.5)]
    keys += [np.float64(2.5), np.bool_(False), np.str_("größe"), torch.float32]
    value = {
        "stats": Stats(named("stats.0"), {"of": named("stats.1.of")}),
        "top": torch.return_types.topk((named("top.0"), named("top.1"))),
        "recent": collections.deque([named("recent.0")], maxlen=3),
        "counts": collections.Counter(a=named("counts.a")),
        "set": {named("set.0")},
        "frozen": frozenset([named("frozen.0")]),
        "user": collections.UserDict(a=collections.UserList([named("user.a.0")])),
        "space": types.SimpleNamespace(a=named("space.a"), rate=0.1),
        "record": Record(named("record.weight")),
        "slotted": Slotted(named("slotted.weight")),
        "boxed": boxed,
        "keys": {key: named("keys." + str(key)) for key in keys},
        "more": {b"\xc3\xa4": named("more.ä"), Split.TRAIN: named("more.train")},
        "skipped": [1j, range(3), bytearray(b"a"), pathlib.PurePosixPath("a"), np.random.default_rng(0), torch.nn.ReLU],
    }
    again = [flat["boxed.1"]]
    value |= {"pointing": Record(again), "again": again}
    flat["again.0"] = again[0]
    save("containers.pt", value, flat)
    save("containers5.pt", value, flat, pickle_protocol=5)
    save("containers_legacy.pt", value, flat, _use_new_zipfile_serialization=False)


def write_float8():
    names = "float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu".split()
    every = {name: torch.arange(256, dtype=torch.uint8).view(getattr(torch, name)) for name in names}
    save("float8.pt", every)
    common = {name: every[name][[0x38, 0x3C, 0xC0, 0x7B, 0x7E, 0x01]] for name in names[:2]}
    safetensors.torch.save_file(common, OUT / "float8.safetensors")
    expect("float8.safetensors", common)


def write_shards():
    (OUT / "shards").mkdir(exist_ok=True)
    parts = [{"a": torch.tensor([1.0, 2.0]), "b": torch.tensor([3])}, {"c": torch.ones(2, 2)}]
    for stem, suffix, write in ("model", "safetensors", safetensors.torch.save_file), ("pytorch_model", "bin", torch.save):
        files = {}
        for i, part in enumerate(parts, 1):
            file = f"{stem}-{i:05}-of-{len(parts):05}.{suffix}"
            write(part, OUT / "shards" / file)
            files |= dict.fromkeys(part, file)
        index = f"shards/{stem}.{suffix}.index.json"
        (OUT / index).write_text(json.dumps({"metadata": {"total_size": 32}, "weight_map": files}, indent=2) + "\n")
        expect(index, parts[0] | parts[1])


def write_torch(tensors):
    save("dtypes.pt", tensors)
    save("bare.pt", tensors["float32"], {"": tensors["float32"]})

    base = torch.arange(48.0).reshape(2, 2, 3, 4)
    views = {
        "base": base,
        "tied": base,
        "transposed": base[1, 0].T,
        "stepped": base[:, 1, ::2, 1::2],
        "element": base[1, 1, 2, 3],
        "expanded": base[0, 1, :, 2:3].expand(2, 3, 2),
        "overlapping": base.flatten()[5:11].unfold(0, 3, 1),
        "empty_at_end": base.flatten()[48:],
        "channels_last": base.contiguous(memory_format=torch.channels_last),
    }
    save("views.pt", views)
    save("legacy.pt", tensors | views, _use_new_zipfile_serialization=False)

    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3))
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.randn(4, 2)).square().sum().backward()
    optimizer.step()
    one, two = torch.ones(1), torch.full((2,), 2)
    labelled = torch.nn.Parameter(torch.ones(2))
    labelled.note = "an attribute"
    cycle = {"t": one}
    cycle["again"] = cycle
    checkpoint = {
        "model": model.state_dict(),
        "optimizer": optimizer.state_dict(),
        "parameters": [model[0].weight, (None, labelled)],
        "grouped": collections.defaultdict(list, a=[two]),
        "subclass": one.as_subclass(Tagged),
        "cycle": cycle,
        "other": [3, -(2**40), 2**80, 0.5, "text", b"bytes", {1, 2}, frozenset([3]), torch.float32, torch.Size([2])],
        "objects": [argparse.Namespace(rate=0.1), np.float64(0.9), np.ones(2), Shell()],
    }
    flat = {"model." + name: t for name, t in model.state_dict().items()}
    for i, state in optimizer.state_dict()["state"].items():
        flat |= {f"optimizer.state.{i}.{name}": t for name, t in state.items()}
    flat |= {"parameters.0": model[0].weight, "parameters.1.1": labelled, "grouped.a.0": two, "subclass": one, "cycle.t": one}
    save("checkpoint.pt", checkpoint, flat)
    save("protocol1.pt", {"t": labelled, "big": 2**80}, {"t": labelled}, pickle_protocol=1)
    save("protocol5.pth", checkpoint, flat, pickle_protocol=5)

    torch.serialization.set_crc32_options(False)
    save("no_crc.pt", {"t": two})
    torch.serialization.set_crc32_options(True)

    # What a big-endian machine would write, compressed as by a zip tool.
    with zipfile.ZipFile(OUT / "views.pt") as source, zipfile.ZipFile(OUT / "big_endian.pt", "w") as target:
        for name in source.namelist():
            data = source.read(name)
            if name.endswith("/byteorder"):
                data = b"big"
            elif "/data/" in name:
                data = np.frombuffer(data, "<f4").astype(">f4").tobytes()
            target.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    expect("big_endian.pt", views)

    save("refused/legacy_module.pt", {"net": Net()}, _use_new_zipfile_serialization=False)
    save("refused/module.pt", {"net": torch.nn.Linear(1, 1), "t": one})
    save("refused/shell.pt", Shell())
    save("refused/sparse.pt", {"s": torch.eye(2).to_sparse()})
    save("refused/complex.pt", {"z": torch.ones(1, dtype=torch.complex64)})
    save("refused/negated.pt", {"n": torch._neg_view(one)})
    save("refused/collision.pt", {"a.b": one, "a": {"b": two}})
    save("refused/expanded.pt", {"e": one.expand(100_000, 100_000)})
    tree = [one]
    for _ in range(60):
        tree = [tree, tree]
    save("refused/tree.pt", tree)


def main():
    (OUT / "refused").mkdir(parents=True, exist_ok=True)
    tensors = every_dtype()
    safetensors.torch.save_file(tensors, OUT / "dtypes.safetensors", metadata={"format": "pt"})
    expect("dtypes.safetensors", tensors)
    write_numpy(tensors)
    write_torch(tensors)
    write_containers()
    write_float8()
    write_shards()
    lines = [f"{json.dumps(file)}: {json.dumps(content, separators=(',', ':'))}" for file, content in expected.items()]
    (OUT / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
