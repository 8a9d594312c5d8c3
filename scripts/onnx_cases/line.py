"""Writes nn/onnx/testdata/line.onnx, the model of the examples, to a path."""

import sys

import onnx.parser

onnx.save(onnx.parser.parse_model("""
    <ir_version: 10, opset_import: ["": 21]>
    line (float[batch, 2] x) => (float[batch, 1] y) <float[1, 2] "fc.weight" = {2, 3}, float[1] "fc.bias" = {0.5}> {
        y = Gemm<transB = 1>(x, "fc.weight", "fc.bias")
    }"""), sys.argv[1])
