package pretrained_test

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/pretrained"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

type fields = map[string]any

// texts are those of the script that makes the fixtures.
var texts = []string{"the cat sat on the mat", "a dog", "the dog ran to the park and the cat sat on a mat and a dog ran", "a cat", "", "zebra"}

type model interface {
	nn.Module
	Save(dir string) error
}

// tryLoad loads a folder as the kind of model after which its parent is named.
func tryLoad(ctx context.Context, dir string, opts ...pretrained.Option) (model, error) {
	switch kindOf(dir) {
	case "language":
		return pretrained.LoadLanguageModel(ctx, dir, opts...)
	case "encoder":
		return pretrained.LoadTextEncoder(ctx, dir, opts...)
	case "classifier":
		return pretrained.LoadTextClassifier(ctx, dir, opts...)
	}
	return pretrained.LoadImageClassifier(ctx, dir, opts...)
}

func kindOf(dir string) string { return filepath.Base(filepath.Dir(dir)) }

func load[M model](t *testing.T, dir string, opts ...pretrained.Option) M {
	t.Helper()
	m, err := tryLoad(t.Context(), dir, opts...)
	require.NoError(t, err)
	return m.(M)
}

func eachFolder(t *testing.T, root string, test func(t *testing.T, dir string)) {
	dirs, err := filepath.Glob(filepath.Join(root, "*", "*"))
	require.NoError(t, err)
	require.NotEmpty(t, dirs)
	for _, dir := range dirs {
		t.Run(kindOf(dir)+"/"+filepath.Base(dir), func(t *testing.T) { test(t, dir) })
	}
}

// copyOf returns a copy of a fixture, such as "language/llama", to change.
func copyOf(t *testing.T, fixture string) string {
	dir := filepath.Join(t.TempDir(), fixture)
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", fixture))))
	return dir
}

func write(t *testing.T, dir, file, content string) {
	path := filepath.Join(dir, file)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o666))
}

// edit sets fields of a JSON file, which need not exist yet.
func edit(t *testing.T, dir, file string, changes fields) {
	all := fields{}
	if content, err := os.ReadFile(filepath.Join(dir, file)); err == nil {
		require.NoError(t, json.Unmarshal(content, &all))
	}
	maps.Copy(all, changes)
	content, err := json.Marshal(all)
	require.NoError(t, err)
	write(t, dir, file, string(content))
}

func tensorsOf(t *testing.T, dir, file string) map[string]*tensor.Tensor {
	tensors, err := tensorio.Read(filepath.Join(dir, file+".safetensors"))
	require.NoError(t, err)
	return tensors
}

func inputOf(t *testing.T, fixture string) *tensor.Tensor {
	expected := tensorsOf(t, fixture, "expected")
	return cmp.Or(expected["input_ids"], expected["pixel_values"])
}

func predict(t *testing.T, m nn.Module, x *tensor.Tensor) *tensor.Tensor {
	t.Helper()
	y, err := nn.Predict(m, x)
	require.NoError(t, err)
	return y
}

// assertClose allows an error of so much of the largest element.
func assertClose(t *testing.T, want, got *tensor.Tensor, tolerance float64, what string) {
	t.Helper()
	require.Equal(t, want.Shape(), got.Shape(), what)
	assert.LessOrEqual(t, want.Sub(got).Abs().Max().Item(), tolerance*want.Abs().Max().Item(), what)
}

func collect[T any](t *testing.T, stream iter.Seq2[T, error]) []T {
	t.Helper()
	all, err := drain(stream)
	require.NoError(t, err)
	return all
}

func drain[T any](stream iter.Seq2[T, error]) (all []T, err error) {
	for item, err := range stream {
		if err != nil {
			return all, err
		}
		all = append(all, item)
	}
	return all, nil
}

func runScript(t *testing.T, args ...string) string {
	script := filepath.Join(testenv.Root(t), "scripts", "pretrained_fixtures.py")
	output, err := exec.Command(testenv.Python(t, "transformers"), append([]string{script}, args...)...).CombinedOutput()
	require.NoError(t, err, string(output))
	return string(output)
}
