package gorgonia_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	G "gorgonia.org/gorgonia"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/backends/gorgonia"
	"github.com/adjoint-go/adjoint/internal/check/conformance"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

type node = *G.Node

func tanhLayer(x ...node) (node, error) { return G.Tanh(G.Must(G.Mul(x[0], x[1]))) }

// Each side computes the value and the gradients with its own rules.
func TestGradientsMatchGorgonias(t *testing.T) {
	for name, c := range map[string]struct {
		theirs func(x ...node) (node, error)
		ours   func(x ...array) array
		shapes [][]int
	}{
		"layer":    {tanhLayer, func(x ...array) array { return x[0].MatMul(x[1]).Tanh() }, [][]int{{4, 3}, {3, 2}}},
		"one row":  {tanhLayer, func(x ...array) array { return x[0].MatMul(x[1]).Tanh() }, [][]int{{1, 3}, {3, 2}}},
		"column":   {tanhLayer, func(x ...array) array { return x[0].MatMul(x[1]).Tanh() }, [][]int{{4, 3}, {3, 1}}},
		"vector":   {tanhLayer, func(x ...array) array { return x[0].MatMul(x[1]).Tanh() }, [][]int{{4, 3}, {3}}},
		"scalars":  {tanhLayer, func(x ...array) array { return x[0].Mul(x[1]).Tanh() }, [][]int{{}, {}}},
		"scaled":   {tanhLayer, func(x ...array) array { return x[0].Mul(x[1]).Tanh() }, [][]int{{3}, {}}},
		"identity": {func(x ...node) (node, error) { return x[0], nil }, func(x ...array) array { return x[0] }, [][]int{{3}}},
		"sum": {func(x ...node) (node, error) { return G.Add(x[0], x[1]) },
			func(x ...array) array { return x[0].Add(x[1]) }, [][]int{{2, 2}, {2, 2}}},
		"difference": {func(x ...node) (node, error) { return G.Sub(x[0], x[1]) },
			func(x ...array) array { return x[0].Sub(x[1]) }, [][]int{{2, 2}, {2, 2}}},
		"unused input": {func(x ...node) (node, error) { return G.Exp(x[1]) },
			func(x ...array) array { return x[1].Exp() }, [][]int{{2}, {3}}},
		"mask": {func(x ...node) (node, error) { return G.HadamardProd(x[0], G.Must(G.Gt(x[0], x[1], true))) },
			func(x ...array) array { return x[0].Mul(x[0].Gt(x[1])) }, [][]int{{8}, {8}}},
		"shared input": {func(x ...node) (node, error) { return G.HadamardDiv(G.Must(G.Sin(x[0])), G.Must(G.Exp(x[0]))) },
			func(x ...array) array { return x[0].Sin().Div(x[0].Exp()) }, [][]int{{2, 3}}},
		"mean square": {func(x ...node) (node, error) { return G.Mean(G.Must(G.Square(G.Must(G.Sub(x[0], x[1]))))) },
			func(x ...array) array { return x[0].Sub(x[1]).Square().Mean() }, [][]int{{2, 3}, {2, 3}}},
		"row sums": {func(x ...node) (node, error) { return G.Sum(G.Must(G.Sigmoid(x[0])), 1) },
			func(x ...array) array { return x[0].Sigmoid().Sum(1) }, [][]int{{2, 3}}},
		"softmax": {func(x ...node) (node, error) { return G.SoftMax(x[0]) },
			func(x ...array) array { return x[0].Softmax(1) }, [][]int{{2, 3}}},
		"bias and rectifier": {func(x ...node) (node, error) { return G.Rectify(G.Must(G.BroadcastAdd(x[0], x[1], nil, []byte{0}))) },
			func(x ...array) array { return x[0].Add(x[1]).ReLU() }, [][]int{{4, 3}, {1, 3}}},
		"batched product": {func(x ...node) (node, error) { return G.BatchedMatMul(x[0], x[1]) },
			func(x ...array) array { return x[0].MatMul(x[1]) }, [][]int{{2, 3, 4}, {2, 4, 2}}},
		"reshape": {func(x ...node) (node, error) { return G.Tanh(G.Must(G.Reshape(x[0], []int{3, 2}))) },
			func(x ...array) array { return x[0].Reshape(3, 2).Tanh() }, [][]int{{2, 3}}},
		"transpose": {func(x ...node) (node, error) { return G.Transpose(x[0]) },
			func(x ...array) array { return x[0].T() }, [][]int{{2, 3}}},
	} {
		t.Run(name, func(t *testing.T) {
			ours := conformance.Row{Name: name, Apply: c.ours}
			for _, shape := range c.shapes {
				ours.Inputs = append(ours.Inputs, conformance.Reals(shape...))
			}
			theirs := conformance.Row{Apply: gorgonia.Function(c.theirs)}
			for spec, tolerance := range map[tensor.Spec]float64{{DType: tensor.Float64}: 1e-13, on(tensor.Float32): 1e-5} {
				samples := ours.Samples(spec)
				got := theirs.Outcome(samples)
				conformance.RequireClose(t, ours.Outcome(ours.Samples(spec)), got, tolerance)
				conformance.RequireClose(t, ours.Samples(spec), samples, 0, "an input has changed")
				assert.Equal(t, samples[0].Spec(), got[0].Spec())
			}
		})
	}
}

func TestAModelThatIsHalfGorgoniaTrains(t *testing.T) {
	train := func(hidden func(x ...array) array) []array {
		tensor.Seed(2)
		spec := tensor.Spec{DType: tensor.Float64}
		w, head := nn.NewParameter(spec.Randn(3, 4)), nn.NewLinear(4, 1, nn.WithSpec(spec))
		opt := optim.NewAdam(append(nn.Parameters(head), w), 0.05)
		for step := range 10 {
			x := spec.Randn(4+step, 3)
			_, err := opt.Step(func(p *nn.Pass) array { return nn.MSE(head.Forward(p, hidden(x, p.Use(w))), x.SumKeep(1)) })
			require.NoError(t, err)
		}
		return []array{w.Value(), nn.State(head)["weight"]}
	}
	native := func(x ...array) array { return x[0].MatMul(x[1]).Tanh() }
	conformance.RequireClose(t, train(native), train(gorgonia.Function(tanhLayer)), 1e-12)
}

func TestAnIntegerInputGetsNoGradient(t *testing.T) {
	pick := gorgonia.Function(func(x ...node) (node, error) { return G.ByIndices(x[0], x[1], 0) })
	slope := autodiff.Grad(func(x array) array { return pick(x, tensor.FromSlice([]int{2, 0})).Square().Sum() })
	assert.Equal(t, []float64{2, 4, 0, 0, 10, 12}, values(slope(vector(1, 2, 3, 4, 5, 6).Reshape(3, 2))))
}

func TestAFunctionIsSafeForConcurrentUse(t *testing.T) {
	square := gorgonia.Function(func(x ...node) (node, error) { return G.Sum(G.Must(G.Square(x[0]))) })
	slope := autodiff.Grad(func(x array) array { return square(x) })
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() { assert.Equal(t, []float64{2, float64(2 * i)}, values(slope(vector(1, float64(i))))) })
	}
	wg.Wait()
}

func TestMisusedFunctionsGiveErrors(t *testing.T) {
	layer := gorgonia.Function(tanhLayer)
	f, one := func(x array) array { return layer(x, x) }, tensor.Scalar(1.0)
	returning := func(n node, err error) func() {
		return func() { gorgonia.Function(func(...node) (node, error) { return n, err })(one) }
	}
	for _, c := range []struct {
		want   string
		misuse func()
	}{
		{"first derivatives in reverse mode only", func() { autodiff.Grad(autodiff.Grad(f))(one) }},
		{"first derivatives in reverse mode only", func() { autodiff.JVP(f, one, one) }},
		{"gorgonia: ", func() { layer(tensor.Ones(2, 3), tensor.Ones(2, 3)) }},
		{"empty tensor", func() { f(vector()) }},
		{"needs a Forward function and an input", func() { layer() }},
		{"the function is nil", func() { gorgonia.Function(nil) }},
		{"no such layer", returning(nil, errors.New("no such layer"))},
		{"did not return a node", returning(nil, nil)},
		{"did not return a node", returning(G.NewScalar(G.NewGraph(), G.Float64), nil)},
	} {
		assert.ErrorContains(t, tensor.Try(c.misuse), c.want)
	}
}
