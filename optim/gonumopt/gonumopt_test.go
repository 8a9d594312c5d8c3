package gonumopt_test

import (
	"fmt"
	"log"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/optimize"

	"github.com/adjoint-go/adjoint/optim/gonumopt"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/linalg"
)

func ExampleProblem() {
	rosenbrock := func(p *tensor.Tensor) *tensor.Tensor {
		x, y := p.Select(0, 0), p.Select(0, 1)
		return x.SubScalar(1).Square().Add(y.Sub(x.Square()).Square().MulScalar(100))
	}
	result, err := optimize.Minimize(gonumopt.Problem(rosenbrock), []float64{-1.2, 1}, nil, &optimize.Newton{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.6f\n", result.X)
	// Output: [1.000000 1.000000]
}

func TestMisuseEndsTheSearch(t *testing.T) {
	problem := gonumopt.Problem(func(x *tensor.Tensor) *tensor.Tensor { return x.Select(0, 5) })
	_, err := optimize.Minimize(problem, []float64{1}, nil, nil)
	require.Error(t, err)
	_, err = problem.Status()
	require.ErrorContains(t, err, "Select: index 5")
}

func TestEachSearchStartsAfresh(t *testing.T) {
	problem := gonumopt.Problem(func(x *tensor.Tensor) *tensor.Tensor { return x.Sub(tensor.FromSlice([]float64{1, 2})).Square().Sum() })
	for range 2 {
		_, err := optimize.Minimize(problem, []float64{0, 0, 0}, nil, nil)
		require.ErrorContains(t, err, "Sub")
		result, err := optimize.Minimize(problem, []float64{0, 0}, nil, nil)
		require.NoError(t, err)
		require.InDeltaSlice(t, []float64{1, 2}, result.X, 1e-9)
	}
}

func TestATrialOutsideTheDomain(t *testing.T) {
	problem := gonumopt.Problem(func(x *tensor.Tensor) *tensor.Tensor {
		v := linalg.Cholesky(x.Reshape(1, 1)).Square()
		return v.Log().Add(v.Reciprocal().MulScalar(0.01))
	})
	for _, method := range []optimize.Method{&optimize.LBFGS{}, &optimize.BFGS{}, &optimize.Newton{}, &optimize.NelderMead{}} {
		result, err := optimize.Minimize(problem, []float64{0.5}, &optimize.Settings{GradientThreshold: 1e-4}, method)
		require.NoError(t, err, "%T", method)
		require.InEpsilon(t, 0.01, result.X[0], 1e-4)
		_, err = optimize.Minimize(problem, []float64{-1}, nil, method)
		require.ErrorContains(t, err, "not positive definite")
	}
}
