// Package manual tests the code in docs/pytorch.md.
package manual

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/special"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/linalg"
)

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

func page(t *testing.T) string { return read(t, testenv.Root(t), "docs", "pytorch.md") }

func TestTheGoCodeOfThePageIsInTheseTests(t *testing.T) {
	squeezed := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	tests := squeezed(read(t, "pytorch_test.go") + read(t, "example_test.go"))
	text, _, _ := strings.Cut(page(t), "## What differs")
	span, inBlock, checked := regexp.MustCompile("`([^`]+)`"), false, 0
	for line := range strings.Lines(text) {
		var code []string
		switch {
		case strings.HasPrefix(line, "```"):
			inBlock = !inBlock
		case inBlock:
			code = []string{line}
		case strings.HasPrefix(line, "| "), strings.HasPrefix(line, "`"):
			cells := strings.Split(line, " | ")
			for _, match := range span.FindAllStringSubmatch(cells[len(cells)-1], -1) {
				code = append(code, match[1])
			}
		}
		for _, piece := range code {
			assert.True(t, strings.Contains(tests, squeezed(piece)), "no test has %s", piece)
			checked++
		}
	}
	assert.Greater(t, checked, 50)
}

// evaluate runs each line of the page on fresh inputs, and prints its value, or x after an assignment.
const evaluate = `
import json, sys, torch, torch.nn.functional as F
results = []
for line in sys.argv[1:]:
    x, y = torch.arange(16.).reshape(4, 4).square() / 64, torch.eye(4) + 2
    indices, grid = torch.tensor([2, 0, 2]), torch.tensor([[2, 0, 1], [1, 1, 3]])
    mask, rows = x > 1, torch.tensor([True, False, False, True])
    if line.endswith(" = 0"):
        exec(line)
    value = torch.as_tensor(x if line.endswith(" = 0") else eval(line))
    results.append({"Shape": list(value.shape), "Values": value.flatten().tolist()})
print(json.dumps(results))
`

func TestExpressionsAgreeWithPyTorch(t *testing.T) {
	x, y := tensor.Arange(0, 16, 1).Reshape(4, 4).Square().DivScalar(64), tensor.Eye(4).AddScalar(2)
	indices, grid := tensor.FromSlice([]int{2, 0, 2}), tensor.FromSlice([]int{2, 0, 1, 1, 1, 3}, 2, 3)
	mask, rows := x.GtScalar(1), tensor.FromSlice([]bool{true, false, false, true})
	data := []float32{1, 2}
	nested, err := tensor.New([][]float32{{1, 2}})
	require.NoError(t, err)
	cleared := func(x *tensor.Tensor) *tensor.Tensor { x = x.MaskedFill(mask, 0); return x }
	clearedRows := func(x *tensor.Tensor) *tensor.Tensor { x = x.MaskedFill(rows.Unsqueeze(1), 0); return x }
	cases := []struct {
		python string
		got    *tensor.Tensor
	}{
		{"torch.tensor([[1., 2.]])", nested},
		{"torch.tensor([[1., 2.]])", tensor.FromSlice(data, 1, 2)},
		{"torch.zeros_like(x)", x.Spec().Zeros(x.Shape()...)},
		{"x @ y + 1", x.MatMul(y).AddScalar(1)},
		{"x[2]", x.Select(0, 2)},
		{"x[:, 1:9:2]", x.Slice(1, 1, 9, 2)},
		{"x[indices]", x.IndexSelect(0, indices)},
		{"x[grid]", x.IndexSelect(0, grid.Reshape(-1)).Reshape(append(grid.Shape(), x.Shape()[1:]...)...)},
		{"x[mask]", x.MaskedSelect(mask)},
		{"x[mask] = 0", cleared(x)},
		{"x[rows]", x.IndexSelect(0, rows.Nonzero().Squeeze(1))},
		{"x[rows] = 0", clearedRows(x)},
		{"x.sum(1, keepdim=True)", x.SumKeep(1)},
		{"x.amax(1)", x.Max(1)},
		{"x.argmax(1)", x.ArgMax(1)},
		{"x.view(-1, 4)", x.Reshape(-1, 4)},
		{"x.mT", x.T()},
		{"x.lerp(y, 0.25)", x.LerpScalar(y, 0.25)},
		{"F.normalize(x)", x.Normalize(1)},
		{"F.cosine_similarity(x, y)", x.CosineSimilarity(y, 1)},
		{"F.pad(x[None], (1, 1, 1, 1), 'reflect')", x.Unsqueeze(0).PadEach(1, tensor.PadReflect, 1, 2)},
		{"F.interpolate(x[None], 7, mode='linear')", nn.Interpolate(x.Unsqueeze(0), nn.InterpolateLinear, []int{7})},
		{"x.sum().item()", tensor.Scalar(x.Sum().Item())},
		{"x.flatten().tolist()", tensor.FromSlice(tensor.Values[float32](x))},
		{"torch.special.erf(x)", special.Erf(x)},
		{"torch.linalg.det(x @ y)", linalg.Det(x.MatMul(y))},
	}
	arguments, text := []string{"-c", evaluate}, page(t)
	for _, c := range cases {
		assert.True(t, strings.Contains(text, "`"+c.python+"`"), "the page lacks %s", c.python)
		arguments = append(arguments, c.python)
	}
	out, err := exec.Command(testenv.Python(t, "torch"), arguments...).Output()
	require.NoError(t, err)
	var results []struct {
		Shape  []int
		Values []float64
	}
	require.NoError(t, json.Unmarshal(out, &results))
	for i, c := range cases {
		assert.Equal(t, results[i].Shape, append([]int{}, c.got.Shape()...), c.python)
		assert.InDeltaSlice(t, results[i].Values, tensor.Values[float64](c.got), 1e-5, c.python)
	}
}
