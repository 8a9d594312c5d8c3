package onnx_test

import (
	"archive/zip"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn/onnx"
	"github.com/adjoint-go/adjoint/tensor"
)

// scripted returns a new folder that one of the project's scripts has filled.
func scripted(t *testing.T, script string, arguments ...string) string {
	folder, path := t.TempDir(), filepath.Join(testenv.Root(t), "scripts", "onnx_cases", script)
	output, err := exec.Command(testenv.Python(t, "onnxruntime"), append(append([]string{"-B", path}, arguments...), folder)...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return folder
}

// exports returns a folder with some or all of the models that scripts/onnx_cases/exports.py has made.
func exports(tb testing.TB, names ...string) string {
	archive, err := zip.OpenReader(filepath.Join("testdata", "exports.zip"))
	require.NoError(tb, err)
	folder := tb.TempDir()
	if names == nil {
		names = []string{"."}
	}
	for _, name := range names {
		part, err := fs.Sub(archive, name)
		require.NoError(tb, err)
		require.NoError(tb, os.CopyFS(filepath.Join(folder, name), part))
	}
	require.NoError(tb, archive.Close())
	return folder
}

func load(tb testing.TB, folder ...string) *onnx.Model {
	m, err := onnx.Load(filepath.Join(append(folder, "model.onnx")...))
	require.NoError(tb, err)
	return m
}

// within compares floats to a share of the largest one.
func within(share float64) func(want, got *tensor.Tensor) error {
	return func(want, got *tensor.Tensor) error {
		if want.NumElements() == 0 || !want.DType().IsFloat() {
			return difference(want, got, 0, 0)
		}
		return difference(want, got, 0, share*want.Abs().MaskedFill(want.IsFinite().Not(), 0).Max().Item())
	}
}

// checkFolders holds each model in a folder to ONNX Runtime's outputs.
func checkFolders(t *testing.T, parent string, share float64) {
	folders, err := os.ReadDir(parent)
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			if testing.Short() && !strings.HasSuffix(folder.Name(), "t_dynamo") {
				t.Skip("it is slow")
			}
			share := share
			if strings.HasPrefix(folder.Name(), "maskrcnn") { // ONNX Runtime is itself 2e-4 from the result in float64
				share = 1e-3
			}
			checkSets(t, load(t, parent, folder.Name()), filepath.Join(parent, folder.Name()), within(share))
		})
	}
}

func TestPublishedModels(t *testing.T) {
	t.Parallel()
	testenv.Published(t, "vad")
	checkFolders(t, scripted(t, "published.py", filepath.Dir(testenv.Published(t, "ocr"))), 1e-4)
}

func TestExports(t *testing.T) {
	if large := os.Getenv("ADJOINT_ONNX_EXPORTS"); large != "" {
		checkFolders(t, large, 1e-4)
	} else {
		checkFolders(t, exports(t), 1e-5)
	}
}

func TestOperatorsWithRandomAttributes(t *testing.T) {
	t.Parallel()
	checkFolders(t, scripted(t, "operators.py"), 2e-5)
}
