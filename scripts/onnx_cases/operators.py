"""Single operators with random attributes and shapes, which ONNX's node tests have too few of.

    operators.py FOLDER

ONNX_CASES sets how many there are of each.
"""

import os
import random
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from case import write_set, write_sets

rng = np.random.default_rng(0)
random.seed(0)
pick, between = random.choice, random.randint
makers = []


def maker(*names):
    """Registers a function from an operator's name to its inputs and attributes. "outputs" and "opset" are not attributes."""
    return lambda make: makers.extend((name, make) for name in names)


def floats(*shape):
    return rng.normal(size=shape).astype(np.float32)


def uniform(low, high, *shape):
    return np.asarray(rng.uniform(low, high, shape), np.float32)


def ints(low, high, *shape, dtype=np.int64):
    return np.asarray(rng.integers(low, high + 1, shape), dtype)


def some(count, low, high):
    return [between(low, high) for _ in range(count)]


def maybe(value):
    return pick([value, None])


def window(rank, dilations=True):
    kernel = some(rank, 1, 3)
    a = dict(kernel_shape=kernel, strides=some(rank, 1, 3))
    if between(0, 2) == 0:  # ONNX Runtime mishandles this with dilations, or with strides beyond the kernel
        return a | dict(auto_pad=pick(["SAME_UPPER", "SAME_LOWER", "VALID"]), strides=[between(1, k) for k in kernel])
    return a | dict(pads=[between(0, k - 1) for k in kernel * 2], dilations=some(rank, 1, 2) if dilations else None)


@maker("Conv", "ConvTranspose")
def conv(name):
    rank, groups = between(1, 3), between(1, 2)
    a, channels = window(rank) | dict(group=groups), 2 * groups
    if name == "ConvTranspose":
        a["output_padding"] = maybe([between(0, s - 1) for s in a["strides"]])
    return [floats(2, channels, *some(rank, 5, 8)), floats(channels, 2, *a["kernel_shape"]), maybe(floats(channels))], a


@maker("MaxPool", "AveragePool", "LpPool")
def pool(name):
    rank = between(1, 3)
    a = window(rank)
    a["ceil_mode"] = 0 if "auto_pad" in a else between(0, 1)
    a |= {"MaxPool": dict(outputs=between(1, 2), storage_order=between(0, 1)), "AveragePool": dict(count_include_pad=between(0, 1)),
          "LpPool": dict(p=between(1, 3))}[name]
    return [floats(2, 3, *some(rank, 5, 8))], a


@maker("Resize", "Resize", "Resize")
def resize(_):
    x, mode = floats(1, 2, *some(2, 2, 9)), pick(["nearest", "linear", "cubic"])
    mapping = pick(["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize"])
    a = dict(mode=mode, coordinate_transformation_mode=mapping, nearest_mode=pick(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]))
    if mode == "cubic":
        a |= dict(cubic_coeff_a=pick([-0.5, -0.75]), exclude_outside=between(0, 1))
    roi = np.float32([0, 0, *uniform(-0.2, 0.4, 2), 1, 1, *uniform(0.6, 1.2, 2)]) if mapping == "tf_crop_and_resize" else None
    if between(0, 1) or roi is not None:
        return [x, roi, None, np.int64([1, 2, *(size + pick([-1, 1, 3, 7]) for size in x.shape[2:])])], a
    return [x, roi, np.float32([1, 1, pick([0.5, 1.5, 2, 3]), pick([0.7, 1.3, 2])])], a


@maker("Resize", "Upsample")
def old_resize(name):
    scales = np.float32([1, 1, pick([1, 1.5, 2]), pick([1.3, 3] + [0.6] * (name == "Resize"))])
    return [floats(1, 2, 4, 7), scales], dict(mode=pick(["nearest", "linear"]), opset=10 if name == "Resize" else 9)


@maker("RNN", "GRU", "LSTM", "LSTM")
def recurrent(name):
    gates, usual = {"RNN": (1, 1), "GRU": (3, 2), "LSTM": (4, 3)}[name]
    direction = pick(["forward", "reverse", "bidirectional"])
    count, hidden = 1 + (direction == "bidirectional"), between(2, 5)
    a = dict(hidden_size=hidden, direction=direction, outputs=2 + (name == "LSTM"))
    inputs = [floats(5, 3, 4), floats(count, gates * hidden, 4) / 2, floats(count, gates * hidden, hidden) / 2, maybe(floats(count, 2 * gates * hidden)),
              maybe(ints(1, 5, 3, dtype=np.int32)), maybe(floats(count, 3, hidden))]
    if name == "GRU":
        a["linear_before_reset"] = between(0, 1)
    if name == "LSTM":
        inputs += [maybe(floats(count, 3, hidden)), maybe(maybe(floats(count, 3 * hidden)))]
        a["input_forget"] = pick([0, 0, 0, 1])
    if between(0, 2) == 0:
        a |= dict(clip=maybe(0.8), activations=[pick(["Relu", "Tanh", "Sigmoid", "Softsign"]) for _ in range(usual * count)])
    return inputs, a


@maker("Slice")
def sliced(_):
    bounds = lambda: np.int64([pick([between(-7, 7), between(-7, 7), -(2**63), 2**62]) for _ in range(2)])
    return [floats(4, 5, 6), bounds(), bounds(), np.int64(random.sample([0, -2, 2], 2)), np.int64([pick([-3, -1, 1, 2]) for _ in range(2)])], {}


@maker("Pad")
def pad(_):
    mode = pick(["constant", "reflect", "edge", "wrap"])
    return [floats(4, 5, 6), ints(-1 if mode != "wrap" else 0, 2, 6), maybe(uniform(1, 2))], dict(mode=mode)


@maker("ScatterElements", "ScatterND")
def scatter(name):
    a = dict(reduction=pick(["add", "mul", "max", "min"]))
    if name == "ScatterND":
        return [floats(3, 3, 2), ints(-3, 2, 4, 5, 2), floats(4, 5, 2)], a
    return [floats(4, 3), ints(-3, 2, 3, 11), floats(3, 11)], a | dict(axis=pick([1, -1]))


@maker("Gather", "GatherElements", "GatherND")
def gather(name):
    if name == "GatherND":
        return [floats(3, 4, 5, 3), ints(-3, 2, 3, 2, between(1, 2))], dict(batch_dims=between(0, 1))
    return [floats(3, 4, 5), ints(-3, 2, *some(3 if name == "GatherElements" else between(0, 2), 1, 3))], dict(axis=between(-3, 2))


@maker("Softmax", "LogSoftmax", "Hardmax")
def softmax(_):
    return [floats(2, 3, 4)], dict(axis=maybe(between(-3, 2)), opset=pick([11, 13]))


@maker("Div", "Mod", "Pow")
def on_integers(name):
    dtype = pick([np.int32, np.int64])
    second = ints(0, 3, 4, dtype=dtype) if name == "Pow" else np.array([-7, -2, 3, 5], dtype)
    return [ints(-50, 50, 3, 4, dtype=dtype), second], dict(fmod=between(0, 1)) if name == "Mod" else {}


@maker("Gemm")
def gemm(_):
    a = dict(transA=between(0, 1), transB=between(0, 1), alpha=pick([1.0, 1.0, 0.5]), beta=pick([1.0, 1.0, 2.0]))
    return [floats(*[3, 4][:: 1 - 2 * a["transA"]]), floats(*[4, 5][:: 1 - 2 * a["transB"]]), maybe(floats(*pick([[5], [1], [3, 1], [3, 5]])))], a


@maker("GridSample")
def grid_sample(_):
    rank = between(2, 3)
    a = dict(mode=pick(["linear", "nearest"] + ["cubic"] * (rank == 2)), align_corners=between(0, 1), opset=20)
    a["padding_mode"] = pick(["zeros", "reflection"] + ["border"] * (a["mode"] != "cubic"))  # there it differs from PyTorch
    return [floats(2, 2, *some(rank, 2, 5)), uniform(-1.7, 1.7, 2, *some(rank, 2, 4), rank)], a


@maker("RoiAlign", "MaxRoiPool")
def regions(name):
    corner = uniform(-3, 12, 4, 2)
    rois, images = np.hstack([corner, corner + uniform(0.2, 12, 4, 2)]), ints(0, 1, 4)
    if name == "MaxRoiPool":
        return [floats(2, 3, 9, 8), np.hstack([np.float32(images[:, None]), rois])], dict(pooled_shape=some(2, 1, 3), spatial_scale=0.5)
    return [floats(2, 3, 9, 8), rois, images], dict(
        mode=pick(["avg", "max"]), output_height=between(1, 3), output_width=2, sampling_ratio=between(0, 2), spatial_scale=0.5, opset=pick([10, 16]))


@maker("NonMaxSuppression")
def suppression(_):
    return [uniform(0, 1, 2, 30, 4), uniform(0, 1, 2, 3, 30), ints(0, 9, 1), uniform(0, 0.6, 1), maybe(uniform(0, 1, 1))], dict(center_point_box=between(0, 1))


@maker("DFT")
def dft(_):
    return [floats(2, pick([7, 67, 90, 256]), 3, between(1, 2)), maybe(ints(60, 140)), np.array(1)], dict(inverse=between(0, 1), opset=20)


@maker("ConvInteger", "QLinearConv")
def integer_conv(name):
    a = window(2)
    x, w = ints(0, 255, 1, pick([2, 80]), 6, 7, dtype=np.uint8), lambda x: ints(0, 255, 3, x.shape[1], *a["kernel_shape"], dtype=np.uint8)
    zero = lambda: ints(120, 135, dtype=np.uint8)
    if name == "ConvInteger":
        return [x, w(x), maybe(zero()), maybe(zero())], a
    return [x, uniform(0.01, 0.02), zero(), w(x), uniform(0.01, 0.02, 3), zero(), uniform(0.1, 0.2), zero(), maybe(ints(-999, 999, 3, dtype=np.int32))], a


def quantised(*shape):
    return [ints(0, 255, *shape, dtype=np.uint8), uniform(0.01, 0.03), ints(100, 150, dtype=np.uint8)]


@maker(*["com.microsoft.QLinear" + name for name in ["Concat", "Sigmoid", "LeakyRelu", "Softmax", "AveragePool"]])
def of_runtime(name):
    x, kind = quantised(2, 3, 4, 4), name.removeprefix("com.microsoft.QLinear")
    if kind == "Concat":
        return quantised()[1:] + x + quantised(2, 1, 4, 4), dict(axis=1)
    a = {"LeakyRelu": dict(alpha=0.3), "Softmax": dict(axis=1, inner_opset=pick([11, 13])), "AveragePool": dict(kernel_shape=[3, 3])}.get(kind, {})
    return x + ([np.array(1 / 256, np.float32), np.array(0, np.uint8)] if kind == "Softmax" else quantised()[1:]), a


@maker("LRN")
def lrn(_):
    return [floats(2, 6, 3, 2)], dict(size=pick([1, 3, 5]), alpha=0.3, beta=0.6, bias=1.5)


@maker("GlobalLpPool")
def global_pool(_):
    return [floats(2, 3, *some(2, 1, 4))], dict(p=between(1, 3))


def write(folder, name, inputs, a):
    """The first input is fed, and the others are either all fed or all stored."""
    opset, outputs = a.pop("opset", 19), [f"y{i}" for i in range(a.pop("outputs", 1))]
    domain, _, name = name.rpartition(".")
    a = {key.removeprefix("inner_"): value for key, value in a.items()}
    named = {f"x{i}": x for i, x in enumerate(inputs) if x is not None}
    fed = pick([named, {"x0": named["x0"]}])
    graph = helper.make_graph(
        [helper.make_node(name, [f"x{i}" * (x is not None) for i, x in enumerate(inputs)], outputs, domain=domain, **a)], name,
        [helper.make_tensor_value_info(k, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape) for k, x in fed.items()],
        [helper.make_empty_tensor_value_info(y) for y in outputs], [numpy_helper.from_array(x, k) for k, x in named.items() if k not in fed])
    folder.mkdir(parents=True)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10, producer_name="pytorch"), folder / "model.onnx")
    if name == "DFT":  # ONNX Runtime's has only four digits
        z = (np.fft.ifft if a["inverse"] else np.fft.fft)(inputs[0] @ np.array([1, 1j])[: inputs[0].shape[-1]], inputs[1], 1)
        write_set(folder / "test_data_set_0", input=fed.values(), output=[np.stack([z.real, z.imag], -1).astype(np.float32)])
    else:
        write_sets(folder, [list(fed.values())])


for number, (name, make) in enumerate(makers * int(os.environ.get("ONNX_CASES", 8))):
    write(Path(sys.argv[1]) / f"{name}_{number}", name, *make(name))
