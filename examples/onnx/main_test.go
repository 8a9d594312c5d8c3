package main

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

func TestDescribesRunsAndTimes(t *testing.T) {
	model := filepath.Join(testenv.Root(t), "nn", "onnx", "testdata", "line.onnx")
	inputs, outputs := filepath.Join(t.TempDir(), "x.npy"), filepath.Join(t.TempDir(), "y.npz")
	require.NoError(t, tensorio.Write(inputs, tensors{"": tensor.FromSlice([]float32{1, 2, 3, 4}, 2, 2)}))
	var out strings.Builder
	require.NoError(t, run(t.Context(), []string{"-save", outputs, "-profile", model, inputs}, &out, io.Discard))
	for _, want := range []string{"x float32 [batch, 2]", "y float32 [batch, 1]", "1 Gemm", "y float32 [2 1]: 8.5 18.5", "of 20 more, median"} {
		assert.Contains(t, out.String(), want)
	}
	saved, err := tensorio.Read(outputs)
	require.NoError(t, err)
	assert.Equal(t, []float32{8.5, 18.5}, tensor.Values[float32](saved["y"]))

	require.NoError(t, run(t.Context(), []string{model}, &out, io.Discard))
	assert.Contains(t, out.String(), "y float32 [1 1]: 0.5")

	require.NoError(t, tensorio.Write(inputs, tensors{"": tensor.Ones(3)}))
	assert.ErrorContains(t, run(t.Context(), []string{model, inputs}, &out, io.Discard), "must have the shape [batch, 2]")
	assert.ErrorContains(t, run(t.Context(), []string{inputs}, &out, io.Discard), "not an ONNX file")
}
