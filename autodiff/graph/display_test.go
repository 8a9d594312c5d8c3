package graph_test

import (
	"bytes"
	"encoding/json"
	"log"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff/graph"
)

func TestConversions(t *testing.T) {
	g := graph.New()
	m := g.Constant([][]int{{1, 2}, {3, 4}}, graph.Name("m"))
	assert.Equal(t, []int32{1, 2, 3, 4}, must(graph.Slice[int32](m)))
	assert.Equal(t, 2.5, must(m.Reduce(graph.Mean).Float()))
	assert.Equal(t, 2, must(m.Reduce(graph.Mean).Int()))
	assert.Equal(t, math.MaxInt, must(g.Constant(math.MaxInt).Int()))
	require.ErrorContains(t, failure(m.Float()), "m has 4 elements, not one")
	require.ErrorContains(t, failure(g.Constant(math.NaN()).Int()), "does not fit int")
	require.ErrorContains(t, failure(graph.Slice[int](g.Placeholder())), "not fed")

	assert.JSONEq(t, `{"name": "m", "operation": "Const", "dtype": "int32", "shape": [2, 2], "inputs": [], "value": [[1, 2], [3, 4]]}`,
		string(must(json.Marshal(m.Map()))))
	assert.Equal(t, map[string]any{"name": "less", "operation": "less", "dtype": "bool", "shape": []int{2, 2}, "inputs": []string{"m", "m"}}, m.Lt(m).Map())
	assert.Equal(t, []any{true}, g.Variable([]bool{true}).Map()["value"])
	assert.Equal(t, 0.5, g.Constant(0.5).Map()["value"])
}

func TestInspectsEveryKindOfNode(t *testing.T) {
	g := graph.New()
	x := g.Placeholder(graph.Shape(open))
	assert.Equal(t, "Placeholder(name: Placeholder, shape: [-1], data_type: float32)", x.Inspect())
	assert.Equal(t, "Op(log, name: log, shape: [-1], data_type: float32)", x.Log().Inspect())
	assert.Equal(t, "Variable([0.1], name: Variable, shape: [1], data_type: float32)", g.Variable([]float64{0.1}).Inspect())
}

func TestDOTEscapesNames(t *testing.T) {
	g := graph.New()
	y := g.Constant(1, graph.Name("a\"]; b\\\n&lt;")).Neg()
	const want = `digraph {
	n0 [label="a\"]; b\\\n&amp;lt;\nint32[]", shape=box];
	n1 [label="negate\nint32[]", shape=ellipse];
	n0 -> n1;
}
`
	assert.Equal(t, want, g.DOT())
	g.Constant(2)
	assert.Equal(t, want, y.DOT())
	assert.Contains(t, g.DOT(), "n2 [")
}

func TestPrintLogsAndPassesOn(t *testing.T) {
	var own, standard bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&standard)
	x := graph.New().Constant([]float64{1, 2})
	printed := x.Print("first").PrintTo(&own, "second")
	slope := graph.Gradients(printed.Mul(printed), x)[0]
	assert.Empty(t, own.String()+standard.String())
	assert.Equal(t, []float64{2, 4}, values(slope))
	assert.Equal(t, "second: [1 2]\n", own.String())
	assert.Contains(t, standard.String(), "first: [1 2]\n")
}

func TestBreakpointSeesTheNodeItsInputsAndItsResult(t *testing.T) {
	sum := graph.New().Constant(2).Add(3)
	var seen []float64
	y := sum.Breakpoint(func(n node, inputs []array, result array) {
		assert.Same(t, sum, n)
		seen = append(seen, inputs[0].Item(), inputs[1].Item(), result.Item(), must(n.Inputs()[0].Neg().Float()))
	}).Mul(sum)
	assert.Equal(t, 25, must(y.Int()))
	assert.Equal(t, []float64{2, 3, 5, -2}, seen)
}
