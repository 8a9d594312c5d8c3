package graph_test

import (
	"fmt"

	"github.com/adjoint-go/adjoint/autodiff/graph"
	"github.com/adjoint-go/adjoint/special"
)

// A linear model learns y = 2a - 3b + 1.
func Example() {
	g := graph.New()
	x := g.Placeholder(graph.Name("x"), graph.Shape(graph.Open, 2))
	y := g.Placeholder(graph.Name("y"), graph.Shape(graph.Open))
	w := g.Variable(0.0, graph.Name("w"), graph.Shape(2))
	b := g.Variable(0.0, graph.Name("b"))
	loss := x.MatMul(w).Add(b).Sub(y).Pow(2).Reduce(graph.Mean)

	slopes := graph.Gradients(loss, w, b)
	step := []*graph.Node{w.Assign(w.Sub(slopes[0].Mul(0.3))), b.Assign(b.Sub(slopes[1].Mul(0.3)))}
	for range 200 {
		if _, err := graph.Eval(step, x.Feed([][]float64{{0, 0}, {1, 0}, {0, 1}, {1, 1}}), y.Feed([]float64{1, 3, -2, 0})); err != nil {
			panic(err)
		}
	}
	fmt.Println(loss.Formula())
	fmt.Printf("%.3f %.3f\n", w.Value(), b.Value())
	// Output:
	// mean((x @ w + b - y) ^ 2)
	// [2.000 -3.000] 1.000
}

func ExampleNode_Inspect() {
	fmt.Println(graph.New().Scope("layer").Constant([][]int{{1, 2}, {3, 4}}).Inspect())
	// Output: Constant([[1, 2], [3, 4]], name: layer/Const, shape: [2 2], data_type: int32)
}

func ExampleNode_Apply() {
	y := graph.New().Constant(0.5).Apply("erf", special.Erf)
	value, err := y.Float()
	fmt.Printf("%s = %.4f %v\n", y.Formula(), value, err)
	// Output: erf(0.5) = 0.5205 <nil>
}
