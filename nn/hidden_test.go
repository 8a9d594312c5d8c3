package nn_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

var notFinite = []float64{math.NaN(), math.Inf(1), math.Inf(-1)}

// from marks the positions from first on, along a dim of x.
func from(x *tensor.Tensor, dim, first int) *tensor.Tensor {
	marks := x.Spec().Arange(0, float64(x.Dim(dim)), 1).GeScalar(float64(first))
	for range x.Rank() - 1 - dim {
		marks = marks.Unsqueeze(-1)
	}
	return marks
}

// derivativesOf returns the sum of the squares of f, its gradients, and for each input a tangent and
// a second derivative in two ways.
func derivativesOf(f func(xs ...*tensor.Tensor) *tensor.Tensor, xs ...*tensor.Tensor) []*tensor.Tensor {
	loss := func(xs ...*tensor.Tensor) *tensor.Tensor { return f(xs...).Square().Sum() }
	y, results := autodiff.ValueAndGrad(loss, xs...)
	for i, x := range xs {
		alone := func(x *tensor.Tensor) *tensor.Tensor {
			in := append([]*tensor.Tensor{}, xs...)
			in[i] = x
			return loss(in...)
		}
		ones := x.Spec().Ones(x.Shape()...)
		_, tangent := autodiff.JVP(alone, x, ones)
		_, forward := autodiff.HVP(alone, x, ones)
		_, reverse := autodiff.VJP(autodiff.Grad(alone), x, ones)
		results = append(results, tangent, forward, reverse)
	}
	return append(results, y)
}

func requireAllClose(t *testing.T, want, got []*tensor.Tensor, what string) {
	t.Helper()
	for i := range want {
		require.True(t, got[i].AllClose(want[i], 0, 1e-4*(1+want[i].Abs().Max().Item())), "%s, result %d:\nwant %v\ngot %v", what, i, want[i], got[i])
	}
}

func TestAHiddenKeyOrValueMayHoldAnything(t *testing.T) {
	inEachSpec(t, func(t *testing.T, spec tensor.Spec) {
		sizes := [][2]int{{1, 2}, {3, 5}}
		if spec.Backend.Name() == "cpu" && spec.DType == tensor.Float32 {
			sizes = append(sizes, [2]int{26, 28}) // more than one tile
		}
		for _, size := range sizes {
			queries, keys := size[0], size[1]
			q, k, v := spec.Randn(2, 2, queries, 3), spec.Randn(2, 1, keys, 3), spec.Randn(2, 2, keys, 5)
			late := from(k, 2, queries)
			padding := late.Reshape(keys)
			for name, mask := range map[string]nn.Mask{
				"Causal": {Causal: true}, "Padding": {Padding: padding}, "Visible": {Visible: padding.Not()},
				"Bias": {Bias: spec.Randn(keys).MaskedFill(padding, math.Inf(-1))}, "both": {Causal: true, Padding: padding},
			} {
				attend := func(x ...*tensor.Tensor) *tensor.Tensor { return nn.ScaledDotProductAttention(x[0], x[1], x[2], mask) }
				want := derivativesOf(attend, q, k, v)
				for _, bad := range notFinite {
					requireAllClose(t, want, derivativesOf(attend, q, k.MaskedFill(late, bad), v), fmt.Sprint(name, " key ", bad))
					requireAllClose(t, want, derivativesOf(attend, q, k, v.MaskedFill(late, bad)), fmt.Sprint(name, " value ", bad))
				}
			}
		}
		column := func(elements ...float64) *tensor.Tensor { return f64(elements, len(elements), 1).To(spec) }
		for _, kv := range [][2]*tensor.Tensor{{column(1, math.NaN()), column(5, 7)}, {column(1, 2), column(5, math.NaN())}} {
			attend := func(q ...*tensor.Tensor) *tensor.Tensor {
				return nn.ScaledDotProductAttention(q[0], kv[0], kv[1], nn.Mask{Causal: true})
			}
			got := values(attend(column(1, 1)))
			assert.Equal(t, 5.0, got[0])
			assert.True(t, math.IsNaN(got[1]), "a key that is seen")
			gradient := autodiff.Grad(func(q *tensor.Tensor) *tensor.Tensor { return attend(q).Sum() })(column(1, 1))
			assert.True(t, math.IsNaN(values(gradient)[1]), "a key that is seen")
		}
	})
}

func TestAnUnusedRowOfNaNSpoilsNoProduct(t *testing.T) {
	inEachSpec(t, func(t *testing.T, spec tensor.Spec) {
		x := f64([]float64{1, 2, math.NaN(), math.NaN()}, 2, 2).To(spec)
		element := func(i int) autodiff.Func {
			return func(w *tensor.Tensor) *tensor.Tensor { return x.MatMul(w).Select(0, i) }
		}
		assert.Equal(t, []float64{1, 2}, values(autodiff.Grad(element(0))(spec.Ones(2))))
		assert.Equal(t, []bool{true, true}, tensor.Values[bool](autodiff.Grad(element(1))(spec.Ones(2)).IsNaN()))

		for name, c := range map[string]struct {
			f    func(x, w *tensor.Tensor) *tensor.Tensor
			x, w []int
		}{
			"left":    {(*tensor.Tensor).MatMul, []int{20, 7}, []int{7, 9}},
			"right":   {func(x, w *tensor.Tensor) *tensor.Tensor { return w.MatMul(x.T()).T() }, []int{20, 7}, []int{9, 7}},
			"batches": {func(x, w *tensor.Tensor) *tensor.Tensor { return x.Permute(1, 0, 2).MatMul(w).Permute(1, 0, 2) }, []int{4, 3, 7}, []int{3, 7, 2}},
		} {
			f := func(in ...*tensor.Tensor) *tensor.Tensor { return c.f(in[0], in[1]).Tanh().Narrow(0, 0, 2) }
			x, w := spec.Randn(c.x...), spec.Randn(c.w...)
			for _, bad := range notFinite {
				requireAllClose(t, derivativesOf(f, x, w), derivativesOf(f, x.MaskedFill(from(x, 0, 3), bad), w), fmt.Sprint(name, bad))
			}
		}
	})
}

type moduleFunc struct {
	Layer   any
	forward func(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor
}

func (m moduleFunc) Forward(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor { return m.forward(p, x) }

func TestAnUnusedInputOfNaNSpoilsNoLayer(t *testing.T) {
	inEachSpec(t, func(t *testing.T, spec tensor.Spec) {
		in := nn.WithSpec(spec)
		encoder := nn.NewTransformerEncoderLayer(8, 2, 16, in)
		padded := moduleFunc{encoder, func(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor {
			return encoder.Encode(p, x, nn.Mask{Padding: from(x, 1, 2).Reshape(-1)})
		}}
		softmaxes := func(dim int) nn.Module {
			layer := nn.NewLinear(5, dim, in)
			return moduleFunc{layer, func(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor {
				y := layer.Forward(p, x)
				return y.Softmax(1).Add(y.LogSoftmax(1))
			}}
		}
		for name, c := range map[string]struct {
			model nn.Module
			shape []int
			dim   int
		}{
			"dense":         {nn.Sequential{nn.NewLinear(5, 20, in), nn.ReLU{}, nn.NewLinear(20, 6, in), nn.Tanh{}, nn.NewLinear(6, 1, in)}, []int{4, 5}, 0},
			"conv":          {nn.Sequential{nn.NewConv2D(2, 3, 3, in), nn.ReLU{}, nn.NewConv2D(3, 3, 1, in)}, []int{3, 2, 5, 5}, 0},
			"wide conv":     {nn.NewConv2D(32, 32, 3, in), []int{3, 32, 10, 10}, 0},
			"transposed":    {nn.NewConvTranspose2D(2, 3, 2, in), []int{3, 2, 3, 3}, 0},
			"short softmax": {softmaxes(3), []int{4, 5}, 0},
			"long softmax":  {softmaxes(40), []int{4, 5}, 0},
			"padding":       {padded, []int{2, 5, 8}, 1},
			"causal":        {nn.NewTransformerEncoderLayer(8, 2, 16, in, nn.Causal()), []int{2, 5, 8}, 1},
		} {
			params := nn.Parameters(c.model)
			gradients := func(x *tensor.Tensor) (all []*tensor.Tensor) {
				_, grads, err := nn.Gradients(params, func(p *nn.Pass) *tensor.Tensor { return c.model.Forward(p, x).Narrow(c.dim, 0, 2).Sin().Sum() })
				require.NoError(t, err, name)
				for _, param := range params {
					all = append(all, grads.Of(param))
				}
				return all
			}
			x := spec.Randn(c.shape...)
			want := gradients(x)
			for _, bad := range notFinite {
				requireAllClose(t, want, gradients(x.MaskedFill(from(x, c.dim, 2), bad)), fmt.Sprint(name, bad))
			}
		}
	})
}
