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

// checkSets runs a model on each set of inputs in a folder, and compares all the outputs.
func checkSets(t *testing.T, m *onnx.Model, folder string, compare func(want, got *tensor.Tensor) error) {
	sets, err := filepath.Glob(filepath.Join(folder, "test_data_set_*"))
	require.NoError(t, err)
	require.NotEmpty(t, sets)
	for _, set := range sets {
		inputs, want := readSet(t, set, "input", m.Inputs()), readSet(t, set, "output", m.Outputs())
		for run := range 3 { // it walks, records and replays
			got, err := m.Run(inputs)
			require.NoError(t, err)
			for name, w := range want {
				require.NoError(t, compare(w, got[name]), "%s of %s in run %d", name, filepath.Base(set), run)
			}
		}
	}
}

// verdicts says how each node test is judged: by the first row that matches its name. All but the last
// are for tests that ONNX Runtime does not pass either, since what they expect is not what the standard says.
var verdicts = []struct {
	names   *regexp.Regexp
	meaning string
	compare func(want, got *tensor.Tensor) error
}{
	{regexp.MustCompile(`^test_(bernoulli.*|training_dropout(_default)?(_mask)?)$`), "expect NumPy's random numbers",
		func(want, got *tensor.Tensor) error {
			return difference(want.Spec().Zeros(want.Shape()...), got.Spec().Zeros(got.Shape()...), 0, 0)
		}},
	{regexp.MustCompile(`^test_qlinearmatmul_.D_int8`), "expect int8 to wrap around where it must saturate",
		func(want, got *tensor.Tensor) error {
			return difference(want.MaskedFill(got.EqScalar(-128), -128), got, 0, 0)
		}},
	{regexp.MustCompile(`^test_dft_inverse`), "expect a rounding error of 2e-7 where the result is 0",
		func(want, got *tensor.Tensor) error { return difference(want, got, 1e-3, 1e-6) }},
	{regexp.MustCompile(``), "pass",
		func(want, got *tensor.Tensor) error { return difference(want, got, 1e-3, 1e-7) }}, // as in ONNX's own runner
}

// hasOurTypes reports whether a test's inputs and outputs are all tensors of dtypes that Adjoint has.
func hasOurTypes(t *testing.T, folder string) bool {
	file, _, err := wire.Load(filepath.Join(folder, "model.onnx"))
	require.NoError(t, err)
	return !slices.ContainsFunc(slices.Concat(file.Graph.Inputs, file.Graph.Outputs), func(v wire.Value) bool { return v.Type.Element.DType() == 0 })
}

func TestNodeTests(t *testing.T) {
	t.Parallel()
	folders, err := filepath.Glob(filepath.Join(suiteFolder(t), "node", "test_*"))
	require.NoError(t, err)
	folders = slices.DeleteFunc(folders, func(folder string) bool { return !hasOurTypes(t, folder) })
	outcomes := map[string]int{}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			m, err := onnx.Load(filepath.Join(folder, "model.onnx"))
			if unsupported, ok := errors.AsType[graph.Unsupported](err); ok {
				outcomes["are refused for "+strings.Join(unsupported, " and ")]++
				return
			}
			require.NoError(t, err)
			for _, verdict := range verdicts {
				if verdict.names.MatchString(filepath.Base(folder)) {
					checkSets(t, m, folder, verdict.compare)
					outcomes[verdict.meaning]++
					return
				}
			}
		})
	}
	report := fmt.Sprintf("%4d tests, of which\n", len(folders))
	for _, meaning := range slices.Backward(slices.Sorted(maps.Keys(outcomes))) {
		report += fmt.Sprintf("%4d %s\n", outcomes[meaning], meaning)
	}
	t.Log("\n" + report)
	manual, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "onnx.md"))
	require.NoError(t, err)
	require.True(t, strings.Contains(string(manual), report), "docs/onnx.md must hold this report")
}
