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


def seconds():
    start = time.perf_counter()
    session.run(None, inputs)
    return time.perf_counter() - start


def wait_until_idle():
    """The session's threads spin for a while after a run, which must not fall into Adjoint's turn."""
    while True:
        used = time.process_time()
        time.sleep(0.01)
        if time.process_time() - used < 0.001:
            return


for line in sys.stdin:
    request = json.loads(line)
    if isinstance(request, int):
        median = statistics.median(seconds() for _ in range(request))
        wait_until_idle()
        print(median, flush=True)
        continue
    session = onnxruntime.InferenceSession(request["path"], options, providers=["CPUExecutionProvider"])
    inputs = {name: np.array(x["values"], x["dtype"]).reshape(x["shape"] or ()) for name, x in request["inputs"].items()}
    output = session.run(None, inputs)[0]
    wait_until_idle()
    print(json.dumps(output.ravel().tolist()), flush=True)
