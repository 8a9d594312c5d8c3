package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestObserveReportsCompleteCotangentsInTheOrderTheyFinish(t *testing.T) {
	tape := engine.NewTape()
	defer tape.Close()
	var x []*engine.Value
	for _, v := range []float64{2, 3, 5, 7} {
		x = append(x, tape.Watch("Watch", (*engine.Value)(tensor.Scalar(v))))
	}
	ops.Exp(x[3]) // leads nowhere
	y := ops.Mul(ops.Mul(ops.Mul(x[0], x[0]), x[1]), x[0])
	var reports [][2]float64
	engine.Observe(y, x, func(i int, g *engine.Value) {
		reports = append(reports, [2]float64{float64(i), (*tensor.Tensor)(engine.OrZeros(g, x[i])).Item()})
	})
	gradients := tape.Backward([]*engine.Value{y}, []*engine.Value{engine.Unit("Gradient", y)}, x)
	assert.Equal(t, [][2]float64{{2, 0}, {1, 8}, {0, 36}}, reports)
	assert.Equal(t, 36.0, (*tensor.Tensor)(gradients[0]).Item())
}
