package onnx_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/nn/onnx"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/graph"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
	"github.com/adjoint-go/adjoint/tensor"
)

type tensors = map[string]*tensor.Tensor

// suiteFolder returns the folder of ONNX's own tests, which its Python package holds.
func suiteFolder(tb testing.TB) string {
	const find = "import importlib.util as u; print(u.find_spec('onnx').submodule_search_locations[0], end='')"
	folder, err := exec.Command(testenv.Python(tb, "onnx"), "-c", find).Output()
	require.NoError(tb, err)
	return filepath.Join(string(folder), "backend", "test", "data")
}

// readSet reads the inputs or the outputs in a folder, in the form that ONNX's tests have.
func readSet(tb testing.TB, folder, kind string, ports []onnx.Port) tensors {
	set := tensors{}
	for i, port := range ports {
		data, err := os.ReadFile(filepath.Join(folder, fmt.Sprintf("%s_%d.pb", kind, i)))
		require.NoError(tb, err)
		stored, err := wire.ParseTensor(data)
		require.NoError(tb, err)
		set[port.Name], err = stored.Decode(&array.Budget{})
		require.NoError(tb, err)
	}
	return set
}

// difference says how a result differs from the expected one, or returns nil.
func difference(want, got *tensor.Tensor, rtol, atol float64) error {
	if got == nil || got.DType() != want.DType() || !slices.Equal(got.Shape(), want.Shape()) {
		return fmt.Errorf("want %s %v, got %s %v", want.DType(), want.Shape(), got.DType(), got.Shape())
	}
	if !want.DType().IsFloat() {
		if !want.Equal(got) {
			return fmt.Errorf("want %v, got %v", want, got)
		}
		return nil
	}
	have := tensor.Values[float64](got)
	for i, w := range tensor.Values[float64](want) {
		if g := have[i]; g != w && (!math.IsNaN(g) || !math.IsNaN(w)) && (math.IsInf(w, 0) || !(math.Abs(g-w) <= atol+rtol*math.Abs(w))) {
			return fmt.Errorf("element %d: want %v, got %v", i, w, g)
		}
	}
	return nil
}

// isRandom matches the tests whose expected values are NumPy's random numbers. Those get their dtypes and shapes checked.
var isRandom = regexp.MustCompile(`^test_(bernoulli.*|training_dropout(_default)?(_mask)?)$`)

// runNodeTest returns Load's error, or else checks the results with the tolerances of ONNX's own runner.
func runNodeTest(t *testing.T, folder string) error {
	m, err := onnx.Load(filepath.Join(folder, "model.onnx"))
	if err != nil {
		return err
	}
	set := filepath.Join(folder, "test_data_set_0")
	inputs, want := readSet(t, set, "input", m.Inputs()), readSet(t, set, "output", m.Outputs())
	for run := range 3 { // it walks, records and replays
		got, err := m.Run(inputs)
		require.NoError(t, err)
		for name, w := range want {
			if isRandom.MatchString(filepath.Base(folder)) {
				w, got[name] = w.Spec().Zeros(w.Shape()...), got[name].Spec().Zeros(got[name].Shape()...)
			}
			require.NoError(t, difference(w, got[name], 1e-3, 1e-7), "%s in run %d", name, run)
		}
	}
	return nil
}

// hasOurTypes reports whether a test's inputs and outputs are all tensors of dtypes that Adjoint has.
func hasOurTypes(t *testing.T, folder string) bool {
	file, _, err := wire.Load(filepath.Join(folder, "model.onnx"))
	require.NoError(t, err)
	return !slices.ContainsFunc(slices.Concat(file.Graph.Inputs, file.Graph.Outputs), func(v wire.Value) bool { return v.Type.Element.DType() == 0 })
}

func TestNodeTests(t *testing.T) {
	folders, err := filepath.Glob(filepath.Join(suiteFolder(t), "node", "test_*"))
	require.NoError(t, err)
	var total, passed, random int
	refused := map[string]int{}
	for _, folder := range folders {
		if !hasOurTypes(t, folder) {
			continue
		}
		total++
		t.Run(filepath.Base(folder), func(t *testing.T) {
			var unsupported graph.Unsupported
			switch err := runNodeTest(t, folder); {
			case errors.As(err, &unsupported):
				refused[unsupported[0]]++
			case isRandom.MatchString(filepath.Base(folder)):
				random++
			case assert.NoError(t, err):
				passed++
			}
		})
	}
	var report strings.Builder
	fmt.Fprintf(&report, "%d tests: %d pass, %d expect NumPy's random numbers, and Load refuses the rest\n", total, passed, random)
	for _, what := range slices.Sorted(maps.Keys(refused)) {
		fmt.Fprintf(&report, "%3d  %s\n", refused[what], what)
	}
	t.Log("\n" + report.String())
}
