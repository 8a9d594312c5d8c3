"""Counts ONNX's node tests that ONNX Runtime passes, among those that nn/onnx's TestNodeTests runs.

Usage: $ADJOINT_MODELS_PYTHON scripts/onnx_cases/node_tests.py
"""
import pathlib

import numpy as np
import onnx
import onnxruntime as ort
from onnx import numpy_helper

ADJOINT_DTYPES = {1, 2, 3, 5, 6, 7, 9, 10, 11, 16}


def read(folder, kind, count):
    return [numpy_helper.to_array(onnx.load_tensor(folder / f"test_data_set_0/{kind}_{i}.pb")) for i in range(count)]


def outcome(folder, graph):
    try:
        session = ort.InferenceSession(folder / "model.onnx", options)
        got = session.run(None, dict(zip([v.name for v in graph.input], read(folder, "input", len(graph.input)))))
    except Exception:
        return "refused"
    for g, w in zip(got, read(folder, "output", len(got))):
        if g.shape != w.shape or not np.allclose(g.astype(float), w.astype(float), rtol=1e-3, atol=1e-7, equal_nan=True):
            return "different"
    return "passed"


options = ort.SessionOptions()
options.intra_op_num_threads, options.log_severity_level = 1, 4
outcomes = {"passed": [], "different": [], "refused": []}
for folder in sorted((pathlib.Path(onnx.__file__).parent / "backend/test/data/node").iterdir()):
    graph = onnx.load(folder / "model.onnx").graph
    if all(v.type.tensor_type.elem_type in ADJOINT_DTYPES for v in [*graph.input, *graph.output]):
        outcomes[outcome(folder, graph)].append(folder.name)
print({kind: len(names) for kind, names in outcomes.items()})
print("different:", *outcomes["different"])
