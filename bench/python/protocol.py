"""A Python peer's end of the conversation that internal/protocol describes."""

import json
import sys
import time
import traceback


def serve(version, prepare, save):
    """Answers requests until the input ends.

    prepare(job, path of the inputs, rate) returns the function to time, which returns a tensor or a tuple
    of them. save(tensors by name, path) writes a safetensors file.
    """
    reply(version=version)
    run = None
    for line in sys.stdin:
        request = json.loads(line)
        try:
            if request["job"] is None:
                reply(nanoseconds=measure(run, request["warmup"], request["calls"]))
                continue
            run = prepare(request["job"], request["inputs"], request["rate"])
            save(first_results(run, request["calls"]), request["results"])
            reply()
        except Exception:
            reply(error=traceback.format_exc())


def first_results(run, calls):
    named = {}
    for call in range(calls):
        results = run()
        for index, result in enumerate(results if isinstance(results, tuple) else (results,)):
            named[f"{call}.{index}"] = result
    return named


def measure(run, warmup, calls):
    for _ in range(warmup):
        run()
    start = time.perf_counter_ns()
    for _ in range(calls):
        run()
    return time.perf_counter_ns() - start


def reply(**fields):
    print(json.dumps(fields), flush=True)
