"""Writes a model's inputs, and ONNX Runtime's outputs for them, in the form that ONNX's own tests have."""

import onnx
import onnxruntime as ort
from onnx import numpy_helper

ort.set_default_logger_severity(3)
options = ort.SessionOptions()
options.intra_op_num_threads, options.log_severity_level = 1, 4
# Its rewrites change what a quantised graph computes, and its 8-bit products saturate on some processors.
options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
options.add_session_config_entry("session.x64quantprecision", "1")


def write_sets(folder, feeds):
    """Each feed is a list of arrays, for the inputs of folder/model.onnx in order."""
    session = ort.InferenceSession(folder / "model.onnx", options)
    for number, feed in enumerate(feeds):
        outputs = session.run(None, dict(zip([v.name for v in session.get_inputs()], feed, strict=True)))
        write_set(folder / f"test_data_set_{number}", input=feed, output=outputs)


def write_set(folder, **kinds):
    folder.mkdir(parents=True, exist_ok=True)
    for kind, arrays in kinds.items():
        for i, array in enumerate(arrays):
            onnx.save_tensor(numpy_helper.from_array(array), folder / f"{kind}_{i}.pb")
