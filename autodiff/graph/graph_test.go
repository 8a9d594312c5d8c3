package graph_test

import (
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff/graph"
	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/tensor"
)

type (
	array = *tensor.Tensor
	node  = *graph.Node
)

const open = graph.Open

var double = graph.DType(tensor.Float64)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func failure[V any](_ V, err error) error { return err }

func values(n node, feeds ...graph.Feed) []float64 { return must(graph.Slice[float64](n, feeds...)) }

func thisLine() int {
	_, _, line, _ := runtime.Caller(1)
	return line
}

func TestNames(t *testing.T) {
	g := graph.New()
	a, inner := g.Constant(1), g.Scope("model").Scope("layer")
	nodes := []node{
		a, g.Constant(2, graph.Name("Const_2")), a.Add(1), a.Add(a), g.Constant(3), g.Constant(4),
		g.Constant(5, graph.Name("w")), g.Constant(6, graph.Name("w")), g.Constant(7, graph.Name("w_1")),
		inner.Constant(8), inner.Constant(9).Mul(a), g.Scope("model/layer").Constant(10), g.Scope("").Placeholder(), g.Variable(0),
	}
	assert.Equal(t, "[Const Const_2 add add_1 Const_1 Const_3 w w_1 w_1_1 model/layer/Const model/layer/mul model/layer/Const_2 Placeholder Variable]", fmt.Sprint(nodes))
	assert.Same(t, nodes[7], inner.Node("w_1"))
	assert.Nil(t, g.Node("absent"))
	assert.Equal(t, "w", nodes[7].GivenName())
	assert.Empty(t, a.GivenName())
	assert.Equal(t, "Const", graph.New().Constant(1).Name())
}

func TestTheDefaultGraph(t *testing.T) {
	for _, n := range []node{graph.Constant(1), graph.Variable(1), graph.Placeholder()} {
		assert.Same(t, graph.Default(), n.Graph())
		assert.Same(t, n, graph.Default().Node(n.Name()))
	}
}

func TestConcurrentBuildingAndEvaluation(t *testing.T) {
	g := graph.New()
	one, counter := g.Constant(1), g.Variable(0)
	increment := counter.Assign(counter.Add(one))
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for i := range 25 {
				assert.Equal(t, i+1, must(g.Scope("s").Constant(i).Add(one).Int()))
				assert.NotNil(t, must(increment.Eval()))
			}
		})
	}
	wg.Wait()
	assert.Equal(t, 200, must(counter.Int()), "an update was lost")
	assert.Len(t, one.Consumers(), 201)
	for _, n := range g.Nodes() {
		assert.Same(t, n, g.Node(n.Name()))
	}
}

func TestConstants(t *testing.T) {
	for _, c := range []struct {
		value any
		opts  []graph.Option
		want  string
	}{
		{1.5, nil, "1.5, name: Const, shape: [], data_type: float32"},
		{[]int{1, 2}, nil, "[1, 2], name: Const, shape: [2], data_type: int32"},
		{int64(1) << 40, nil, "1099511627776, name: Const, shape: [], data_type: int64"},
		{[]bool{true, false}, nil, "[true, false], name: Const, shape: [2], data_type: bool"},
		{[]any{1, 2.5}, nil, "[1, 2.5], name: Const, shape: [2], data_type: float32"},
		{[]float64{}, nil, "[], name: Const, shape: [0], data_type: float32"},
		{tensor.Scalar(0.1), nil, "0.1, name: Const, shape: [], data_type: float64"},
		{1.0 / 3, []graph.Option{double}, "0.3333333333333333, name: Const, shape: [], data_type: float64"},
		{[]float64{1.9, -1.9}, []graph.Option{graph.DType(tensor.Int8)}, "[1, -1], name: Const, shape: [2], data_type: int8"},
		{[]int{0, 2}, []graph.Option{graph.DType(tensor.Bool)}, "[false, true], name: Const, shape: [2], data_type: bool"},
		{7, []graph.Option{graph.Shape(1, 2)}, "[[7, 7]], name: Const, shape: [1 2], data_type: int32"},
		{[]int{1, 2, 3, 4}, []graph.Option{graph.Shape(2, 2)}, "[[1, 2], [3, 4]], name: Const, shape: [2 2], data_type: int32"},
		{[]int{1}, []graph.Option{graph.Shape()}, "1, name: Const, shape: [], data_type: int32"},
		{0, []graph.Option{graph.Shape(50, 50)}, "[...], name: Const, shape: [50 50], data_type: int32"},
	} {
		assert.Equal(t, "Constant("+c.want+")", graph.New().Constant(c.value, c.opts...).Inspect())
	}
	source := []int{1, 2}
	n := graph.New().Constant(source)
	source[0] = 9
	assert.Equal(t, []float64{1, 2}, values(n))
}

func TestANodeTellsAboutItself(t *testing.T) {
	g := graph.New()
	x := g.Scope("s").Constant([][]float64{{1, 2}})
	y, line := x.Mul(3), thisLine()
	square := x.Mul(x)

	assert.Equal(t, "mul", y.Operation())
	assert.Same(t, g, y.Graph())
	assert.Equal(t, 2, y.Rank())
	assert.Equal(t, []int{1, 2}, y.Shape())
	assert.Equal(t, tensor.Float32, y.DType())
	assert.Equal(t, backends.Device{Type: backends.CPU}, y.Device())
	assert.Equal(t, []float32{1, 2}, tensor.Values[float32](x.Value()))
	assert.Nil(t, y.Value())
	assert.Equal(t, []node{y, square}, x.Consumers())
	require.Len(t, y.Inputs(), 2)
	assert.Same(t, x, y.Inputs()[0])
	three := y.Inputs()[1]
	assert.Equal(t, []bool{true, true, false}, []bool{x.IsConstant(), three.IsConstant(), y.IsConstant()})
	assert.Equal(t, []bool{false, true, false}, []bool{x.IsInternal(), three.IsInternal(), y.IsInternal()})
	file, got := y.Source()
	assert.Contains(t, file, "graph_test.go")
	assert.Equal(t, line, got)
}

func TestAGraphRunsOnAnotherBackend(t *testing.T) {
	spec := tensor.Spec{Backend: must(backends.Get("reference")), DType: tensor.Float64}
	x := graph.New().Placeholder(graph.WithSpec(spec))
	slope := must(graph.Gradients(x.Pow(2).Add(1), x)[0].Eval(x.Feed(3)))
	assert.Equal(t, spec, slope.Spec())
	assert.Equal(t, 6.0, slope.Item())
}

func TestMisuseIsRefusedAsTheGraphIsBuilt(t *testing.T) {
	g := graph.New()
	m, batch, v := g.Constant(1.0, graph.Shape(2, 3)), g.Placeholder(graph.Shape(open, 3)), g.Variable([]int{1, 2})
	flag, before := g.Constant(true), len(g.Nodes())
	for _, c := range []struct {
		want   string
		misuse func()
	}{
		{"Constant: the data is ragged", func() { g.Constant([][]int{{1, 2}, {3}}) }},
		{"takes 4 elements, and the value has 3", func() { g.Constant([]int{1, 2, 3}, graph.Shape(2, 2)) }},
		{"takes 2 elements, and the value has 1", func() { g.Constant([]int{1}, graph.Shape(2)) }},
		{"string is not a number", func() { g.Constant("1") }},
		{"does not fit uint8", func() { g.Constant(300, graph.DType(tensor.Uint8)) }},
		{"size -1 is negative", func() { g.Constant(1, graph.Shape(open)) }},
		{"size -2 is negative", func() { g.Placeholder(graph.Shape(-2)) }},
		{"do not broadcast; shapes [2 3], [2]", func() { m.Add([]int{1, 2}) }},
		{"do not broadcast; shapes [-1 3], [2]", func() { batch.Lt(v) }},
		{"inner sizes 3 and 2 differ", func() { batch.MatMul(m) }},
		{"rank 0", func() { m.MatMul(2) }},
		{"more than two dims", func() { m.Dot(tensor.Ones(1, 3, 1)) }},
		{"dim 2 is out of range", func() { m.Reduce(graph.Sum, 2) }},
		{"9 is not a reduction", func() { m.Reduce(9) }},
		{"do not fill the shape [4 -1]", func() { m.Reshape(4, open) }},
		{"do not fill the shape [4]", func() { batch.Reshape(4) }},
		{"more than one size", func() { batch.Reshape(open, open) }},
		{"index 3 is out of range", func() { batch.Index(7, 3) }},
		{"1 indices for rank 0", func() { flag.First() }},
		{"bools cannot be", func() { flag.Neg() }},
		{"another graph", func() { m.Add(graph.New().Constant(1)) }},
		{"the node is nil", func() { m.Add(node(nil)) }},
		{"the node is nil", func() { node(nil).Log() }},
		{"the tensor is nil", func() { m.Add(array(nil)) }},
		{"not made by New", func() { new(graph.Graph).Constant(1) }},
		{"is not a variable", func() { m.Assign(m) }},
		{"does not have the shape of Variable", func() { v.Assign(1) }},
		{"only floats have derivatives", func() { graph.Gradients(m, v) }},
		{"needs a function", func() { m.Apply("f", nil) }},
		{"returned nil", func() { m.Apply("f", func(array) array { return nil }) }},
		{"dim 5 is out of range", func() { batch.Apply("softmax", func(x array) array { return x.Softmax(5) }) }},
		{"was not fed", func() { batch.Variable() }},
	} {
		err := tensor.Try(c.misuse)
		assert.ErrorContains(t, err, c.want)
		assert.ErrorContains(t, err, "graph_test.go", c.want)
	}
	assert.Len(t, g.Nodes(), before)
	assert.Empty(t, m.Consumers())
}
