"""Times ONNX Runtime. A line of JSON opens a model; any other line asks for so many runs, and gets their median in seconds."""

import json
import statistics
import sys
import time

import numpy as np
import onnxruntime

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = int(sys.argv[1])
options.log_severity_level = 3
options.add_session_config_entry("session.force_spinning_stop", "1")  # or its threads would spin through Adjoint's turn


def seconds():
    start = time.perf_counter()
    session.run(None, inputs)
    return time.perf_counter() - start


for line in sys.stdin:
    request = json.loads(line)
    if isinstance(request, int):
        print(statistics.median(seconds() for _ in range(request)), flush=True)
        continue
    session = onnxruntime.InferenceSession(request["path"], options, providers=["CPUExecutionProvider"])
    inputs = {name: np.array(x["values"], x["dtype"]).reshape(x["shape"] or ()) for name, x in request["inputs"].items()}
    print(json.dumps(session.run(None, inputs)[0].ravel().tolist()), flush=True)
