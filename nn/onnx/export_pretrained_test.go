package onnx_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/onnx"
	"github.com/adjoint-go/adjoint/nn/pretrained"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestExportTextModels(t *testing.T) {
	folders, err := filepath.Glob(filepath.Join("..", "pretrained", "testdata", "[cl]*", "*", "config.json"))
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	if testing.Short() {
		folders = folders[:1]
	}
	files := exportedFiles{root: t.TempDir()}
	for _, config := range folders {
		t.Run(filepath.Base(filepath.Dir(config)), func(t *testing.T) {
			tensor.Seed(6)
			var model nn.Module
			if strings.Contains(config, "language") {
				model, err = pretrained.LoadLanguageModel(t.Context(), filepath.Dir(config))
			} else {
				model, err = pretrained.LoadTextClassifier(t.Context(), filepath.Dir(config))
			}
			require.NoError(t, err)
			forward := func(p *nn.Pass, in tensorList) tensorList { return tensorList{model.Forward(p, in[0])} }
			f, spec := files.next(t, 1e-4), specOf(tensorList{tensor.RandInt(0, 16, 1, 4)}, []map[int]string{byBoth}, 1)
			spec.Limits, spec.Model = map[string]int{"n": 12}, model
			require.NoError(t, onnx.ExportFunc(f.path(), forward, spec))
			for _, shape := range [][]int{{2, 1}, {3, 11}} {
				require.NoError(t, f.try(forward, tensorList{tensor.RandInt(0, 16, shape...)}, []string{"x0"}, spec.Outputs))
			}
			files.keep(t, f)
		})
	}
	t.Run("ONNX Runtime", files.inONNXRuntime)
}
