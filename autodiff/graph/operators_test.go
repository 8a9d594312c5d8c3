package graph_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff/graph"
	"github.com/adjoint-go/adjoint/special"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestOperators(t *testing.T) {
	g := graph.New()
	x := g.Constant([]float64{-1.5, 0, 2.5}, graph.Name("x"), double)
	m := g.Constant([][]int{{1, 2}, {3, 4}}, graph.Name("m"))
	small := g.Constant([]int{100}, graph.Name("s"), graph.DType(tensor.Int8))
	const f32, f64, i32, i64, flag = tensor.Float32, tensor.Float64, tensor.Int32, tensor.Int64, tensor.Bool
	for _, c := range []struct {
		node    node
		formula string
		dtype   tensor.DType
		want    []float64
	}{
		{x.Add(0.1), "x + 0.1", f64, []float64{-1.4, 0.1, 2.6}},
		{x.Sub([]int{1, 2, 3}), "x - [1, 2, 3]", f64, []float64{-2.5, -2, -0.5}},
		{x.Mul(tensor.Scalar(2)), "x * 2", f64, []float64{-3, 0, 5}},
		{x.Div(2), "x / 2", f64, []float64{-0.75, 0, 1.25}},
		{x.Mod(2), "x % 2", f64, []float64{0.5, 0, 0.5}},
		{x.Neg().Pow(2), "(-x) ^ 2", f64, []float64{2.25, 0, 6.25}},
		{x.Sub(x.Sub(1)).Mul(-2), "(x - (x - 1)) * -2", f64, []float64{-2, -2, -2}},
		{x.Eq(0), "x == 0", flag, []float64{0, 1, 0}},
		{x.Ne(0), "x != 0", flag, []float64{1, 0, 1}},
		{x.Lt(0), "x < 0", flag, []float64{1, 0, 0}},
		{x.Le(0), "x <= 0", flag, []float64{1, 1, 0}},
		{x.Gt(0), "x > 0", flag, []float64{0, 0, 1}},
		{x.Ge(0).And(x.Lt(1)), "x >= 0 && x < 1", flag, []float64{0, 1, 0}},
		{x.IsZero(), "is_zero(x)", flag, []float64{0, 1, 0}},
		{x.Ceil(), "ceil(x)", f64, []float64{-1, 0, 3}},
		{x.Floor(), "floor(x)", f64, []float64{-2, 0, 2}},
		{x.Round(), "round(x)", f64, []float64{-2, 0, 2}},
		{x.Cast(i32), "cast(x)", i32, []float64{-1, 0, 2}},
		{x.Index(1).Add(2).Log(), "log(x[1] + 2)", f64, []float64{math.Ln2}},
		{x.Dot(x), "x · x", f64, []float64{8.5}},
		{x.Dot(2), "x · 2", f64, []float64{-3, 0, 5}},
		{m.MatMul(m), "m @ m", i32, []float64{7, 10, 15, 22}},
		{m.First(), "m[0]", i32, []float64{1, 2}},
		{m.Index(-1, 0), "m[-1, 0]", i32, []float64{3}},
		{m.Reshape(open, 1), "reshape(m, [-1, 1])", i32, []float64{1, 2, 3, 4}},
		{m.Reduce(graph.Sum), "sum(m)", i64, []float64{10}},
		{m.Reduce(graph.Mean, 0), "mean(m, [0])", f32, []float64{2, 3}},
		{m.Reduce(graph.Prod, -1), "prod(m, [-1])", i64, []float64{2, 12}},
		{m.Reduce(graph.Max, 1), "max(m, [1])", i32, []float64{2, 4}},
		{m.Reduce(graph.Min, 0, 1), "min(m, [0, 1])", i32, []float64{1}},
		{m.Mul(2.0), "m * 2", i32, []float64{2, 4, 6, 8}},
		{m.Mul(0.5), "m * 0.5", f32, []float64{0.5, 1, 1.5, 2}},
		{m.Div(2), "m / 2", f32, []float64{0.5, 1, 1.5, 2}},
		{m.Ge(2.5), "m >= 2.5", flag, []float64{0, 0, 1, 1}},
		{m.Add(1 << 24).Gt(1<<24 + 0.5), "m + 16777216 > 1.67772165e+07", flag, []float64{1, 1, 1, 1}},
		{small.Add(1), "s + 1", tensor.Int8, []float64{101}},
		{small.Add(300), "s + 300", i32, []float64{400}},
		{x.IsZero().Add(1), "is_zero(x) + 1", i32, []float64{1, 2, 1}},
		{x.Apply("erf", special.Erf), "erf(x)", f64, []float64{math.Erf(-1.5), 0, math.Erf(2.5)}},
		{m.Apply("transpose", array.T), "transpose(m)", i32, []float64{1, 3, 2, 4}},
		{g.Apply("igamma", func(in ...array) array { return special.Igamma(in[0], in[1]) }, []node{g.Constant(1, double), x.Index(2)}),
			"igamma(1, x[2])", f64, []float64{-math.Expm1(-2.5)}},
	} {
		assert.Equal(t, c.formula, c.node.Formula())
		assert.Equal(t, c.dtype, c.node.DType(), c.formula)
		assert.True(t, slices.Equal(c.node.Shape(), must(c.node.Eval()).Shape()), c.formula)
		require.Len(t, values(c.node), len(c.want), c.formula)
		assert.InDeltaSlice(t, c.want, values(c.node), 1e-15, c.formula)
	}
}

func TestOpenDimsCarryThrough(t *testing.T) {
	g := graph.New()
	x, w := g.Placeholder(graph.Shape(open, 3)), g.Constant(1.0, graph.Shape(3, 5))
	labels := g.Placeholder(graph.Shape(open), graph.DType(tensor.Int64))
	for i, c := range []struct {
		node node
		want []int
	}{
		{x.Add([]int{1, 2, 3}), []int{open, 3}},
		{x.Add(tensor.Ones(4, 1)), []int{4, 3}},
		{x.MatMul(w), []int{open, 5}},
		{x.Reduce(graph.Sum, 0), []int{3}},
		{x.Reshape(open), []int{open}},
		{x.Reshape(2, 6), []int{2, 6}},
		{x.Index(3), []int{3}},
		{x.Apply("transpose", array.T), []int{3, open}},
		{g.Apply("pick", func(in ...array) array { return in[0].Narrow(1, 0, 1).Gather(1, in[1].Unsqueeze(1)) }, []node{x, labels}), []int{open, 1}},
		{x.Apply("nonzero", array.Nonzero, graph.Shape(open, 2), graph.DType(tensor.Int64)), []int{open, 2}},
	} {
		assert.Equal(t, c.want, c.node.Shape(), i)
		assert.NoError(t, failure(c.node.Eval(x.Feed(tensor.Ones(4, 3)), labels.Feed([]int{0, 0, 0, 0}))), i)
	}
}

// With closed shapes the graph takes just what tensors take, and opening a dim never makes it refuse more.
func TestShapeRulesAgreeWithTensors(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() []int {
		shape := make([]int, random.IntN(4))
		for i := range shape {
			shape[i] = random.IntN(4)
		}
		return shape
	}
	for range 300 {
		a, b, target := tensor.Ones(draw()...), tensor.Ones(draw()...), draw()
		if len(target) > 0 && random.IntN(2) == 0 {
			target[0] = open
		}
		for _, c := range []struct {
			name  string
			eager func(x, y array) array
			lazy  func(x node, y any) node
		}{
			{"Add", array.Add, node.Add},
			{"MatMul", array.MatMul, node.MatMul},
			{"Reshape", func(x, _ array) array { return x.Reshape(target...) }, func(x node, _ any) node { return x.Reshape(target...) }},
		} {
			var want array
			var got node
			refusal := tensor.Try(func() { want = c.eager(a, b) })
			err := tensor.Try(func() { got = c.lazy(graph.New().Constant(a), b) })
			require.Equal(t, refusal == nil, err == nil, "%s %v %v %v", c.name, a.Shape(), b.Shape(), target)
			if err != nil || a.Rank() == 0 {
				continue
			}
			require.True(t, slices.Equal(want.Shape(), got.Shape()), "%s %v %v %v", c.name, a.Shape(), b.Shape(), target)
			shape := a.Shape()
			shape[random.IntN(len(shape))] = open
			x := graph.New().Placeholder(graph.Shape(shape...))
			require.True(t, want.Equal(must(c.lazy(x, b).Eval(x.Feed(a)))))
		}
	}
}
