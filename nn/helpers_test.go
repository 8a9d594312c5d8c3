package nn_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func values(t *tensor.Tensor) []float64 { return tensor.Values[float64](t) }

// f64 returns a tensor of the given elements and shape.
func f64(elements []float64, shape ...int) *tensor.Tensor {
	return tensor.FromSlice(elements, shape...)
}

// refused asserts that f panics with a *tensor.Error whose message has all the parts.
func refused(t *testing.T, f func(), parts ...string) {
	t.Helper()
	err := tensor.Try(f)
	require.Error(t, err, "expected %q", parts)
	for _, part := range parts {
		require.ErrorContains(t, err, part)
	}
}

// inEachSpec runs a test with the fused kernels and with their compositions, in both dtypes.
func inEachSpec(t *testing.T, test func(t *testing.T, spec tensor.Spec)) {
	for _, name := range []string{"cpu", "reference"} {
		backend, err := backends.Get(name)
		require.NoError(t, err)
		for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float64} {
			t.Run(name+"/"+dtype.String(), func(t *testing.T) { test(t, tensor.Spec{DType: dtype, Backend: backend}) })
		}
	}
}

// trainOnce runs a module in training mode. It returns the output, and the gradients of its sum,
// weighted by upstream if that is not nil, in the input and in the parameters.
func trainOnce(m nn.Module, x, upstream *tensor.Tensor) (y, byInput *tensor.Tensor, grads *nn.Grads, err error) {
	input := nn.NewParameter(x)
	_, grads, err = nn.Gradients(append(nn.Parameters(m), input), func(p *nn.Pass) *tensor.Tensor {
		out := m.Forward(p, p.Use(input))
		if y = out.Detach(); upstream != nil {
			out = out.Mul(upstream.To(out.Spec()).Reshape(out.Shape()...))
		}
		return out.Sum()
	})
	if err != nil {
		return nil, nil, nil, err
	}
	return y, grads.Of(input), grads, nil
}
