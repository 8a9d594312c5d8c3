package graph_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/autodiff/graph"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestFeeds(t *testing.T) {
	g := graph.New()
	x := g.Placeholder(graph.Name("x"), graph.Shape(open, 2), graph.DType(tensor.Int32))
	y := x.Reduce(graph.Max, 1)
	assert.Equal(t, []float64{2}, values(y, x.Feed([][]int{{1, 2}})))
	assert.Equal(t, []float64{1, 1, 1}, values(y, x.Feed(tensor.Ones(3, 2))))

	good := x.Feed([][]int{{1, 2}})
	for want, feeds := range map[string][]graph.Feed{
		"node x: the placeholder was not fed": nil,
		"shape of x; shapes [1 3], [-1 2]":    {x.Feed([][]int{{1, 2, 3}})},
		"shape of x; shapes [2], [-1 2]":      {x.Feed([]int{1, 2})},
		"does not fit int32":                  {x.Feed([][]float64{{1, 2.5}})},
		"holds a nil":                         {x.Feed(nil)},
		"x is fed twice":                      {good, good},
		"is not a placeholder":                {good, y.Feed(1)},
		"another graph":                       {good, graph.New().Placeholder().Feed(1)},
		"the node is nil":                     {{}},
	} {
		assert.ErrorContains(t, failure(y.Eval(feeds...)), want)
	}
}

func TestAnErrorQuotesTheLineThatMadeTheNode(t *testing.T) {
	x := graph.New().Placeholder(graph.Shape(open))
	y, line := x.Add([]int{1, 2, 3}), thisLine()
	err := failure(y.Neg().Eval(x.Feed([]int{1, 2})))
	require.EqualError(t, err, fmt.Sprintf("Add: node add: the shapes do not broadcast; shapes [2], [3] (eval_test.go:%d)", line))
	var e *tensor.Error
	require.ErrorAs(t, err, &e)
}

func TestAResultThatIsNotAsInferredIsAnError(t *testing.T) {
	x := graph.New().Placeholder(graph.Shape(3))
	require.ErrorContains(t, failure(x.Apply("nonzero", array.Nonzero).Eval(x.Feed([]int{0, 1, 0}))), "give Apply a Shape")
}

func TestAssignmentsTakeEffectTogetherOrNotAtAll(t *testing.T) {
	g := graph.New()
	a, b := g.Variable(1), g.Constant(1).Add(1).Variable(graph.Name("b"))
	swap := []node{a.Assign(b), b.Assign(a)}
	assert.Equal(t, 1.0, a.Value().Item(), "building assigns nothing")
	require.NoError(t, failure(graph.Eval(swap)))
	assert.Equal(t, []float64{2, 1}, []float64{a.Value().Item(), b.Value().Item()})

	require.ErrorContains(t, failure(graph.Eval(append(swap, a.Mod(0)))), "node mod")
	require.ErrorContains(t, failure(graph.Eval(append(swap, a.Assign(5)))), "assigned twice")
	require.ErrorContains(t, failure(a.Assign(0.5).Eval()), "does not fit int32")
	assert.Equal(t, []float64{2, 1}, []float64{a.Value().Item(), b.Value().Item()})
}

func TestASharedNodeIsComputedOnce(t *testing.T) {
	x, calls := graph.New().Constant(1, double), 0
	y := x.Apply("counted", func(x array) array { calls++; return x.Square() }, graph.Shape(), double)
	for range 60 {
		y = y.Add(y)
	}
	first := graph.Gradients(y, x)[0]
	assert.Zero(t, calls)
	results := must(graph.Eval([]node{y, first, graph.Gradients(first, x)[0], y}))
	for i, want := range []float64{1 << 60, 1 << 61, 1 << 61, 1 << 60} {
		assert.Equal(t, want, results[i].Item())
	}
	assert.Equal(t, 1, calls)
	assert.Less(t, len(y.Formula()), 1000)
}

func TestGradients(t *testing.T) {
	g := graph.New()
	x, unused := g.Placeholder(graph.Shape(open), double), g.Variable([]float64{1, 2})
	inner := x.Mul(x)
	y := inner.Mul(x).Add(inner.Log())
	slopes := graph.Gradients(y, x, inner, unused, y, x)
	feed := x.Feed([]float64{1, 2})
	for i, want := range [][]float64{{5, 13}, {2, 2.25}, {0, 0}, {1, 1}, {5, 13}} {
		assert.Equal(t, want, values(slopes[i], feed), i)
	}
	second := graph.Gradients(slopes[0], x)[0]
	assert.InDeltaSlice(t, []float64{4, 11.5}, values(second, feed), 1e-14)
	assert.InDeltaSlice(t, []float64{10, 6.5}, values(graph.Gradients(second, x)[0], feed), 1e-14)
	assert.Equal(t, []int{open}, second.Shape())

	// Unrelated requests share one Eval.
	together := must(graph.Eval([]node{graph.Gradients(inner, x)[0], slopes[1], slopes[2], second}, feed))
	assert.Equal(t, []float64{2, 4}, tensor.Values[float64](together[0]))
	assert.Equal(t, []float64{2, 2.25}, tensor.Values[float64](together[1]))
}

func TestWatchingKeepsTheSignOfZero(t *testing.T) {
	x := graph.New().Constant(math.Copysign(0, -1))
	assert.True(t, math.Signbit(must(graph.Eval([]node{x, graph.Gradients(x, x)[0]}))[0].Item()))
}

func TestATapeDifferentiatesThroughEval(t *testing.T) {
	x := graph.New().Placeholder(double)
	slope := graph.Gradients(x.Pow(3), x)[0]
	curvature := autodiff.Grad(func(v array) array { return must(slope.Eval(x.Feed(v))) })
	assert.Equal(t, 12.0, curvature(tensor.Scalar(2.0)).Item())
}

func TestALinearModelTrains(t *testing.T) {
	tensor.Seed(4)
	g, truth := graph.New(), tensor.FromSlice([]float32{1.5, -2, 0.25}, 3, 1)
	x, y := g.Placeholder(graph.Shape(open, 3)), g.Placeholder(graph.Shape(open, 1))
	w, b := g.Variable(0.0, graph.Shape(3, 1)), g.Variable(0.0)
	loss := x.MatMul(w).Add(b).Sub(y).Pow(2).Reduce(graph.Mean)
	slopes := graph.Gradients(loss, w, b)
	step := []node{w.Assign(w.Sub(slopes[0].Mul(0.1))), b.Assign(b.Sub(slopes[1].Mul(0.1)))}
	for i := range 150 {
		batch := tensor.Randn(8+i%5, 3)
		require.NoError(t, failure(graph.Eval(step, x.Feed(batch), y.Feed(batch.MatMul(truth).AddScalar(0.5)))))
	}
	assert.InDeltaSlice(t, []float64{1.5, -2, 0.25}, values(w), 1e-5)
	assert.InDelta(t, 0.5, must(b.Float()), 1e-5)
}

func TestLaterEvalsStillAssignBlameAndCallGoCode(t *testing.T) {
	g := graph.New()
	divisor := g.Placeholder(graph.DType(tensor.Int32))
	total := g.Variable(0)
	add := total.Assign(total.Add(g.Constant(12).Mod(divisor)))
	calls := 0
	counted := total.Apply("count", func(x *tensor.Tensor) *tensor.Tensor { calls++; return x }, graph.Shape(), graph.DType(tensor.Int32))
	var printed strings.Builder
	shown := total.PrintTo(&printed, "total")
	for _, d := range []int{5, 7, 8, 9} {
		_, err := add.Eval(divisor.Feed(d))
		require.NoError(t, err)
		for _, n := range []*graph.Node{counted, shown} {
			_, err = n.Eval()
			require.NoError(t, err)
		}
	}
	assert.Equal(t, "total: 2\ntotal: 7\ntotal: 11\ntotal: 14\n", printed.String())
	assert.Equal(t, 4, calls)
	_, err := add.Eval(divisor.Feed(0))
	require.ErrorContains(t, err, "node mod")
	assert.Equal(t, 14.0, total.Value().Item())
}
