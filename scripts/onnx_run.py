"""Checks ONNX files and runs them in ONNX Runtime, for the tests of Export.

    python onnx_run.py FOLDER

FOLDER/inputs.npz holds arrays named CASE.TRIAL.INPUT for the models FOLDER/CASE/model.onnx. This
writes FOLDER/outputs.npz in the same way, and the reason for a failure to FOLDER/CASE/error.txt.
"""

import collections
import pathlib
import sys

import numpy as np
import onnx
import onnxruntime


def run(case, trials):
    path = str(case / "model.onnx")
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(path, options)
    names = [output.name for output in session.get_outputs()]
    for trial, inputs in trials.items():
        for name, output in zip(names, session.run(names, inputs)):
            yield f"{case.name}.{trial}.{name}", output


def main(folder):
    cases = collections.defaultdict(lambda: collections.defaultdict(dict))
    for key, array in np.load(folder / "inputs.npz").items():
        case, trial, name = key.split(".")
        cases[case][trial][name] = array
    outputs = {}
    for case, trials in cases.items():
        try:
            outputs.update(run(folder / case, trials))
        except Exception as error:
            (folder / case / "error.txt").write_text(str(error))
    np.savez(folder / "outputs.npz", **outputs)


main(pathlib.Path(sys.argv[1]))
