"""Evaluates rows of internal/check/conformance in PyTorch: JSON requests in, values and gradients out."""

import json
import sys

import torch
import torch.nn.functional as F


def decode(t):
    x = torch.tensor(t["values"], dtype=torch.float64).to(getattr(torch, t["dtype"])).reshape(t["shape"] or ())
    return x.requires_grad_(x.is_floating_point())


def encode(t):
    return {"dtype": str(t.dtype).removeprefix("torch."), "shape": list(t.shape), "values": t.double().flatten().tolist()}


def outcome(request):
    inputs = [decode(t) for t in request["inputs"]]
    y = eval(request["expression"], {"torch": torch, "F": F, "inputs": inputs, **dict(zip("xyz", inputs))})
    if not y.is_floating_point():
        return [y]
    weights = 1 + torch.arange(y.numel(), dtype=torch.float64).reshape(y.shape) / 4
    floats = [x for x in inputs if x.requires_grad]
    return [y, *torch.autograd.grad((y * weights).sum(), floats, allow_unused=True, materialize_grads=True)]


def answer(request):
    try:
        encoded = [encode(t) for t in outcome(request)]
        json.dumps(encoded, allow_nan=False)
        return encoded
    except Exception as error:
        sys.exit(f"{request['expression']}: {error}")


json.dump([answer(request) for request in json.load(sys.stdin)], sys.stdout)
