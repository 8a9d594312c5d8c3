package onnx_test

import (
	"context"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn/onnx"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/graph"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
	"github.com/adjoint-go/adjoint/tensor"
)

// rounds returns how many damaged copies to make of each model. ADJOINT_ONNX_FUZZ multiplies it.
func rounds(usual int) int {
	factor, _ := strconv.Atoi(os.Getenv("ADJOINT_ONNX_FUZZ"))
	if testing.Short() {
		usual /= 10
	}
	return usual * max(factor, 1)
}

// survive loads a model and runs it. Either may fail, but only with an error that a check has made.
func survive(t *testing.T, data []byte, inputs tensors, what string) {
	m, err := onnx.LoadBytes(data)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	for run := 0; run < 2 && err == nil; run++ {
		assert.NotPanics(t, func() { _, err = m.RunContext(ctx, inputs) }, what)
	}
	assert.NotErrorIs(t, err, graph.ErrInternal, what)
}

func seedModels(tb testing.TB) (files [][]byte, inputs []tensors) {
	names := []string{"resnet_dynamo", "resnet_quantised_QOperator", "tagger_script", "llama_dynamo"}
	folder := exports(tb, names...)
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(folder, name, "model.onnx"))
		require.NoError(tb, err)
		files = append(files, data)
		inputs = append(inputs, readSet(tb, filepath.Join(folder, name, "test_data_set_1"), "input", load(tb, folder, name).Inputs()))
	}
	return files, inputs
}

func FuzzLoad(f *testing.F) {
	files, inputs := seedModels(f)
	for i, data := range files {
		f.Add(data, uint(i))
	}
	f.Fuzz(func(t *testing.T, data []byte, which uint) { survive(t, data, inputs[which%uint(len(inputs))], "") })
}

func TestDamagedFiles(t *testing.T) {
	files, inputs := seedModels(t)
	random := rand.New(rand.NewPCG(1, 2))
	for i, data := range files {
		for range rounds(50) {
			damaged, at := slices.Clone(data), random.IntN(len(data))
			damaged[at] ^= 1 << random.IntN(4)
			survive(t, damaged, inputs[i], "byte "+strconv.Itoa(at))
		}
	}
}

// mischief changes the parts of a model in ways that keep it a well-formed file.
type mischief struct{ *rand.Rand }

func (r mischief) number() int64 {
	if r.IntN(8) == 0 {
		return []int64{math.MaxInt64, math.MinInt64, 1 << 50}[r.IntN(3)]
	}
	return r.Int64N(9) - 3
}

func (r mischief) tensor(x *tensor.Tensor) *tensor.Tensor {
	shape, dtype := x.Shape(), x.DType()
	switch at := r.IntN(len(shape) + 1); r.IntN(6) {
	case 0:
		shape = slices.Insert(shape, at, r.IntN(3))
	case 1:
		shape = shape[at:]
	case 2, 3:
		if at < len(shape) {
			shape[at] = r.IntN(4)
		}
	case 4:
		dtype = []tensor.DType{tensor.Bool, tensor.Uint8, tensor.Int64, tensor.Float16, tensor.Float32, tensor.Float64}[r.IntN(6)]
	}
	elements := make([]int64, tensor.Zeros(shape...).NumElements())
	for i := range elements {
		elements[i] = r.number()
	}
	y := tensor.FromSlice(elements).Reshape(shape...)
	if dtype == tensor.Int32 || dtype == tensor.Int16 {
		y = y.Clamp(-9, 9)
	}
	if y = y.Cast(dtype); dtype.IsFloat() && r.IntN(4) == 0 {
		return y.DivScalar(0)
	}
	return y
}

func (r mischief) node(n *wire.Node) {
	switch choice := r.IntN(6); {
	case choice == 0 && len(n.Inputs) > 0:
		n.Inputs[r.IntN(len(n.Inputs))] = ""
	case choice == 1:
		n.Outputs = append(n.Outputs, "more")
	case len(n.Attributes) > 0:
		a := n.Attributes[r.IntN(len(n.Attributes))]
		a.Int, a.Float = r.number(), float32(r.number())/float32(r.IntN(3))
		if a.Ints = append(a.Ints, r.number())[r.IntN(2):]; r.IntN(2) == 0 && len(a.Ints) > 0 {
			a.Ints = a.Ints[:len(a.Ints)-1]
		}
	}
}

func TestNodeTestsWithWrongOperands(t *testing.T) {
	t.Parallel()
	folders, err := filepath.Glob(filepath.Join(suiteFolder(t), "node", "test_*"))
	require.NoError(t, err)
	for i, folder := range folders {
		if strings.Contains(folder, "expanded") || !hasOurTypes(t, folder) {
			continue
		}
		data, err := os.ReadFile(filepath.Join(folder, "model.onnx"))
		require.NoError(t, err)
		m, err := onnx.LoadBytes(data)
		if err != nil {
			continue
		}
		given := readSet(t, filepath.Join(folder, "test_data_set_0"), "input", m.Inputs())
		for round := range rounds(3) {
			r, inputs := mischief{rand.New(rand.NewPCG(uint64(i), uint64(round)))}, tensors{}
			file, err := wire.Parse(data)
			require.NoError(t, err)
			for k, v := range file.Graph.Inputs {
				if file.Graph.Inputs[k].Type, inputs[v.Name] = nil, given[v.Name]; r.IntN(len(given)+1) == 0 {
					inputs[v.Name] = r.tensor(given[v.Name])
				}
			}
			if r.IntN(2) == 0 {
				r.node(file.Graph.Nodes[len(file.Graph.Nodes)-1])
			}
			survive(t, file.Bytes(), inputs, filepath.Base(folder)+" "+strconv.Itoa(round))
		}
	}
}
