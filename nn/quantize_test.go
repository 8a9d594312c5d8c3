package nn_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func ExampleQuantize() {
	layer := nn.NewLinear(512, 512, nn.NoBias())
	if err := nn.Quantize(layer, 4); err != nil {
		panic(err)
	}
	bytes := nn.State(layer)["weight"].NumElements()
	fmt.Printf("%v in %.1f bits each\n", layer.Weight.Shape(), 8*float64(bytes)/(512*512))
	// Output: [512 512] in 4.5 bits each
}

// distance is that of got from want, over want's norm.
func distance(want, got *tensor.Tensor) float64 {
	want, got = want.Cast(tensor.Float64), got.Cast(tensor.Float64)
	return math.Sqrt(want.Sub(got).Square().Sum().Item() / want.Square().Sum().Item())
}

func inferred(t *testing.T, m nn.Module, x *tensor.Tensor) *tensor.Tensor {
	t.Helper()
	y, err := nn.Predict(m, x)
	require.NoError(t, err)
	return y
}

func seeded(seed uint64) tensor.Spec { return tensor.Spec{Generator: tensor.NewGenerator(seed)} }

// tiedModel has an embedding that is also its head, and widths that fill no group.
func tiedModel(seed uint64) nn.Sequential {
	table := nn.NewEmbedding(37, 43, nn.WithSpec(seeded(seed)))
	return nn.Sequential{table, nn.NewLinear(43, 43, nn.WithSpec(seeded(seed+100))), nn.ReLU{}, &nn.Linear{Weight: table.Weight}}
}

func tokens() *tensor.Tensor { return tensor.FromSlice([]int64{3, 36, 0, 17, 3, 9}, 2, 3) }

func TestQuantizedLinearIsClose(t *testing.T) {
	for bits, limit := range map[int]float64{8: 0.015, 4: 0.15} {
		for _, width := range []int{7, 33, 172, 256} {
			for _, scale := range []float64{1, 1e-20, 1e20} {
				spec := seeded(uint64(width))
				layer, x := &nn.Linear{Weight: nn.NewParameter(spec.Randn(50, width).MulScalar(scale))}, spec.Randn(2, 5, width)
				want := inferred(t, layer, x)
				require.NoError(t, nn.Quantize(layer, bits))
				assert.Less(t, distance(want, inferred(t, layer, x)), limit, "%d bits, width %d, scale %g", bits, width, scale)
				if stored := nn.State(layer)["weight"]; width > 32 {
					assert.LessOrEqual(t, 8*float64(stored.NumElements())/float64(50*width), float64(bits)+1.5)
				}
			}
		}
	}
}

func TestQuantizedModelAgreesWithItsValues(t *testing.T) {
	for _, bits := range []int{8, 4} {
		model, floats := tiedModel(1), tiedModel(2)
		compiled := nn.Compile(model)
		before := inferred(t, compiled, tokens())
		require.NoError(t, nn.Quantize(model, bits))
		for i, parameter := range nn.Parameters(model) {
			assert.Equal(t, []int{bits, bits, 0}[i], parameter.Bits())
			nn.Parameters(floats)[i].Set(parameter.Value())
		}
		got := inferred(t, model, tokens())
		assert.Less(t, distance(inferred(t, floats, tokens()), got), 0.015)
		assert.Zero(t, distance(inferred(t, floats[0], tokens()), inferred(t, model[0], tokens())))
		assert.NotZero(t, distance(before, got))
		for range 4 {
			assert.Zero(t, distance(got, inferred(t, compiled, tokens())))
		}
		assert.Contains(t, nn.Summary(model), fmt.Sprint(bits, " bits"))

		reference, err := backends.Get("reference")
		require.NoError(t, err)
		require.NoError(t, nn.To(model, tensor.Spec{Backend: reference}))
		assert.InDeltaSlice(t, tensor.Values[float64](got), tensor.Values[float64](inferred(t, model, tokens().To(tensor.Spec{Backend: reference}))), 0.05)
	}
}

func TestQuantizedModelFollowsItsDType(t *testing.T) {
	model := tiedModel(1)
	require.NoError(t, nn.Quantize(model, 8))
	compiled := nn.Compile(model[0])
	want := inferred(t, model, tokens())
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.BFloat16, tensor.Float64} {
		require.NoError(t, nn.To(model, tensor.Spec{DType: dtype}))
		got := inferred(t, model, tokens())
		assert.Equal(t, dtype, got.DType())
		assert.Equal(t, dtype, inferred(t, compiled, tokens()).DType())
		assert.Less(t, distance(want, got), 0.03)
		assert.Equal(t, 8, nn.Parameters(model)[0].Bits())
	}
}

func TestDerivativesPassThroughQuantizedWeights(t *testing.T) {
	spec := seeded(3)
	layer, x, v := nn.NewLinear(45, 21, nn.WithSpec(spec)), spec.Randn(4, 45), spec.Randn(4, 21)
	require.NoError(t, nn.Quantize(layer, 4))
	w := layer.Weight.Value()
	_, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
		f := func(x *tensor.Tensor) *tensor.Tensor { return layer.Forward(p, x) }
		slope := autodiff.Grad(func(x *tensor.Tensor) *tensor.Tensor { return f(x).Mul(v).Sum() })
		assert.Less(t, distance(v.MatMul(w), slope(x)), 1e-6)

		curvature := autodiff.Hessian(func(x *tensor.Tensor) *tensor.Tensor { return f(x).Square().Sum() })
		assert.Less(t, distance(w.T().MatMul(w).MulScalar(2), curvature(x.Select(0, 0))), 1e-6)

		assert.Zero(t, distance(f(x), autodiff.Vmap(func(xs ...*tensor.Tensor) []*tensor.Tensor { return []*tensor.Tensor{f(xs[0])} })(x)[0]))
		return x
	})
	require.NoError(t, err)
}

func TestAdaptersTrainOverQuantizedWeights(t *testing.T) {
	for _, compile := range []bool{false, true} {
		spec := seeded(4)
		model := nn.Sequential{nn.NewLinear(8, 40, nn.WithSpec(spec)), nn.Tanh{}, nn.Recompute{Module: nn.NewLinear(40, 3, nn.WithSpec(spec))}}
		x := spec.Randn(64, 8)
		y := x.Narrow(1, 0, 3).MulScalar(0.3)
		require.NoError(t, nn.Quantize(model, 4))
		require.NoError(t, nn.AddLoRA(model, 4, "0"))
		head := nn.Parameters(model[2])[0]
		before := head.Value()
		nn.Unfreeze(head)
		require.True(t, head.Frozen())

		opt := optim.NewAdam(nn.Parameters(model), 0.02)
		loss := func(p *nn.Pass, in ...*tensor.Tensor) *tensor.Tensor { return nn.MSE(model.Forward(p, in[0]), in[1]) }
		step := func(in ...*tensor.Tensor) (*tensor.Tensor, error) {
			return opt.Step(func(p *nn.Pass) *tensor.Tensor { return loss(p, in...) })
		}
		if compile {
			step = optim.Compile(opt, loss)
		}
		var losses []float64
		for range 100 {
			value, err := step(x, y)
			require.NoError(t, err)
			losses = append(losses, value.Item())
		}
		assert.Less(t, losses[99], losses[0]/5)
		assert.Zero(t, distance(before, head.Value()))

		tuned := inferred(t, model, x)
		require.NoError(t, nn.MergeLoRA(model))
		assert.Zero(t, nn.Parameters(model)[0].Bits())
		assert.Less(t, distance(tuned, inferred(t, model, x)), 0.03)
	}
}

func TestQuantizedModelIsSavedSmall(t *testing.T) {
	build := func(seed uint64) nn.Sequential {
		table := nn.NewEmbedding(500, 172, nn.WithSpec(seeded(seed)))
		return nn.Sequential{table, nn.NewLinear(172, 172, nn.WithSpec(seeded(seed))), &nn.Linear{Weight: table.Weight}}
	}
	for _, bits := range []int{8, 4} {
		model, path := build(1), filepath.Join(t.TempDir(), "model.safetensors")
		floats := nn.State(model)
		require.NoError(t, nn.Quantize(model, bits))
		want := inferred(t, model, tokens())
		require.NoError(t, checkpoint.Save(path, model))
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Less(t, 8*float64(info.Size())/(672*172), float64(bits)+1)

		plain, other := build(2), build(3)
		require.NoError(t, nn.Quantize(other, 12-bits))
		for _, loaded := range []nn.Sequential{plain, other} {
			require.NoError(t, checkpoint.Load(path, loaded))
			assert.Equal(t, bits, nn.Parameters(loaded)[0].Bits())
			assert.Zero(t, distance(want, inferred(t, loaded, tokens())))
		}

		nn.InitConstant(nn.Parameters(model)[0], 0)
		assert.Zero(t, nn.Parameters(model)[0].Value().Abs().Sum().Item())
		require.NoError(t, nn.LoadState(model, floats))
		assert.Zero(t, distance(want, inferred(t, model, tokens())), "floats are quantised as they are loaded")
	}
}

// The bytes are written by hand from the description in docs/precision.md.
func TestSavedFormOfQuantizedWeights(t *testing.T) {
	saved := []uint8{'A', 'Q', '1', 4, 2, 0, 0, 0, 3, 0, 0, 0, 0x00, 0x3f, 0xf0, 0x09, 0x00, 0xc0, 0x78, 0x0a}
	layer := nn.NewLinear(3, 2, nn.NoBias())
	require.NoError(t, nn.LoadState(layer, map[string]*tensor.Tensor{"weight": tensor.FromSlice(saved)}))
	assert.Equal(t, []float64{-4, 3.5, 0.5, 0, 2, -4}, tensor.Values[float64](layer.Weight.Value()))
	assert.Equal(t, saved, tensor.Values[uint8](nn.State(layer)["weight"]))

	assert.ErrorContains(t, nn.LoadState(nn.NewLinear(4, 2, nn.NoBias()), nn.State(layer)), `"weight" is [2 3], not [2 4]`)
	assert.ErrorContains(t, nn.LoadState(layer, map[string]*tensor.Tensor{"weight": tensor.FromSlice(saved[:19])}), "misshapen")
}

func TestQuantizeRefuses(t *testing.T) {
	model := tiedModel(1)
	assert.ErrorContains(t, nn.Quantize(model, 3), "8 or 4, not 3")
	assert.ErrorContains(t, nn.Quantize(nn.NewLayerNorm(3), 8), "no Linear or Embedding")

	nn.Parameters(model)[1].Set(tensor.Full(math.NaN(), 43, 43))
	assert.ErrorContains(t, nn.Quantize(model, 8), `"1.weight" holds an infinity or a NaN`)
	assert.Zero(t, nn.Parameters(model)[0].Bits())

	model = tiedModel(1)
	require.NoError(t, nn.Quantize(model, 4))
	require.NoError(t, nn.Quantize(model, 4))
	assert.ErrorContains(t, nn.Quantize(model, 8), "4 bits already")
	_, err := nn.Predict(model, tensor.FromSlice([]int64{37}))
	assert.ErrorContains(t, err, "out of range [0, 37)")
	_, err = nn.Predict(model[1], tensor.Zeros(2, 44))
	assert.ErrorContains(t, err, "the 43 features")
	assert.Equal(t, []int{0, 43}, inferred(t, model[1], tensor.Zeros(0, 43)).Shape())
}
