package gonumopt_test

import (
	"fmt"
	"log"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/optimize"

	"github.com/adjoint-go/adjoint/optim/gonumopt"
	"github.com/adjoint-go/adjoint/tensor"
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
