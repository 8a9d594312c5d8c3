package tensorio_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

func TestMappedTensorsSurviveTheReplacementOfTheirFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "weights.safetensors")
	var written, mapped [2]map[string]*tensor.Tensor
	for i := range written {
		x := tensor.Randn(3, 5)
		written[i] = map[string]*tensor.Tensor{"x": x, "half": x.Cast(tensor.BFloat16), "flags": x.GtScalar(0), "empty": tensor.Zeros(0)}
		require.NoError(t, tensorio.Write(path, written[i]))
		var err error
		mapped[i], err = tensorio.Map(path)
		require.NoError(t, err)
	}
	for i := range written {
		require.Len(t, mapped[i], len(written[i]))
		for name, want := range written[i] {
			assert.True(t, want.Equal(mapped[i][name]), name)
		}
	}
}
