package optim_test

import (
	"fmt"
	"math"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

type (
	makeOptimizer = func(params []*nn.Parameter, opts ...optim.Option) optim.Optimizer
	batchLoss     = func(*nn.Pass, ...*tensor.Tensor) *tensor.Tensor
)

func optimizersOfTables() map[string]makeOptimizer {
	return map[string]makeOptimizer{
		"sgd": func(p []*nn.Parameter, opts ...optim.Option) optim.Optimizer { return optim.NewSGD(p, 0.1, opts...) },
		"adagrad": func(p []*nn.Parameter, opts ...optim.Option) optim.Optimizer {
			return optim.NewAdagrad(p, 0.1, opts...)
		},
		"adamw": func(p []*nn.Parameter, opts ...optim.Option) optim.Optimizer { return optim.NewAdamW(p, 0.1, opts...) },
		"lion": func(p []*nn.Parameter, opts ...optim.Option) optim.Optimizer {
			return optim.New("lion", p, 0.1, 1, lion, opts...)
		},
	}
}

// summing takes each step through nn.Gradients and the arithmetic of nn.Grads.
func summing(opt optim.Optimizer, loss batchLoss) stepper {
	return func(batch ...*tensor.Tensor) (*tensor.Tensor, error) {
		value, g, err := nn.Gradients(opt.Parameters(), func(p *nn.Pass) *tensor.Tensor { return loss(p, batch...) })
		if err != nil {
			return nil, err
		}
		return value, opt.Apply(g.Add(g.Scale(3)).Scale(0.25).ClipValue(1e9))
	}
}

// A table that is multiplied by 1 first has a whole gradient, which is the truth for a list of rows.
func TestAListOfRowsTrainsAsAWholeGradientDoes(t *testing.T) {
	train := func(t *testing.T, build makeOptimizer, prepare func(optim.Optimizer, batchLoss) stepper, whole, sparse, tied bool) map[string]*tensor.Tensor {
		tensor.Seed(5)
		opts := []nn.Option{nn.WithSpec(tensor.Spec{DType: tensor.Float64})}
		if sparse {
			opts = append(opts, nn.SparseGradient())
		}
		table := nn.NewEmbedding(40, 3, opts...)
		opt := build(nn.Parameters(table), optim.Accumulate(3), optim.ClipNorm(1))
		step := prepare(opt, func(p *nn.Pass, batch ...*tensor.Tensor) *tensor.Tensor {
			w := p.Use(table.Weight)
			if whole {
				w = w.MulScalar(1)
			}
			scale := tensor.Spec{DType: tensor.Float64}.Ones()
			if tied {
				scale = w.Narrow(0, 0, 2).Sum()
			}
			return w.IndexSelect(0, batch[0]).Mul(w.IndexSelect(0, batch[1])).Tanh().Sum().Mul(scale)
		})
		for i := range 14 {
			_, err := step(tensor.RandInt(0, 30, 5), tensor.RandInt(0, 30, 5))
			require.NoError(t, err)
			if i == 7 { // in the middle of an accumulation
				require.NoError(t, opt.LoadState(opt.State()))
				table.Weight.Value() // a snapshot, which the next update must not write to
			}
		}
		require.NoError(t, opt.Flush())
		state := opt.State()
		state["weight"] = table.Weight.Value()
		return state
	}
	for name, build := range optimizersOfTables() {
		for flags := range 4 {
			sparse, tied := flags&1 != 0, flags&2 != 0
			t.Run(fmt.Sprintf("%s/sparse=%v/tied=%v", name, sparse, tied), func(t *testing.T) {
				want := train(t, build, plainly, true, sparse, tied)
				for _, prepare := range []func(optim.Optimizer, batchLoss) stepper{plainly, optim.Compile, summing} {
					requireSameState(t, want, train(t, build, prepare, false, sparse, tied), 1e-11)
				}
			})
		}
	}
}

func TestSparseGradientLeavesOtherRowsAlone(t *testing.T) {
	table := nn.NewEmbedding(9, 1, nn.SparseGradient(), nn.PaddingIndex(8), nn.WithSpec(tensor.Spec{DType: tensor.Float64}))
	table.Weight.Set(tensor.Ones(9, 1))
	opt := optim.NewSGD(nn.Parameters(table), 0.5, optim.Momentum(0.5), optim.WeightDecay(1))
	for _, rows := range [][]int{{0, 1}, {1, 8}, {0}, {8}, {}} {
		_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return table.Forward(p, tensor.FromSlice(rows)).Sum() })
		require.NoError(t, err)
	}
	// A row's first update has the velocity 1 + 1 and leaves 0; its second has 0.5 × 2 + 1 + 0.
	assert.Equal(t, []float64{-1, -1, 1, 1, 1, 1, 1, 1, 1}, tensor.Values[float64](table.Weight.Value()))
}

func TestARowThatIsNotFiniteIsRefused(t *testing.T) {
	table := nn.NewEmbedding(100, 2)
	_, err := optim.NewSGD(nn.Parameters(table), 1).Step(func(p *nn.Pass) *tensor.Tensor {
		return table.Forward(p, tensor.FromSlice([]int{3})).MulScalar(math.Inf(1)).Sum()
	})
	assert.ErrorContains(t, err, `the gradient of parameter "weight" is not finite`)
}

func TestAStepMakesNoTensorOfTheTablesSize(t *testing.T) {
	const rows, width = 1 << 16, 64
	for _, prepare := range []func(optim.Optimizer, batchLoss) stepper{plainly, optim.Compile, summing} {
		table := nn.NewEmbedding(rows, width)
		step := prepare(optim.NewSGD(nn.Parameters(table), 0.1, optim.ClipNorm(1), optim.Accumulate(2)), func(p *nn.Pass, batch ...*tensor.Tensor) *tensor.Tensor {
			return table.Forward(p, batch[0]).Square().Sum()
		})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range 4 {
			_, err := step(tensor.RandInt(0, rows, 32))
			require.NoError(t, err)
		}
		runtime.ReadMemStats(&after)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(rows*width*4/2))
	}
}

func BenchmarkStepOfEmbedding(b *testing.B) {
	for name, build := range optimizersOfTables() {
		for _, rows := range []int{20_000, 2_000_000} {
			b.Run(fmt.Sprintf("%s/%d", name, rows), func(b *testing.B) {
				var opts []nn.Option
				if name != "sgd" {
					opts = append(opts, nn.SparseGradient())
				}
				table := nn.NewEmbedding(rows, 64, opts...)
				opt := build(nn.Parameters(table))
				step := func() {
					_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor {
						return table.Forward(p, tensor.RandInt(0, int64(rows), 32)).Square().Sum()
					})
					require.NoError(b, err)
				}
				for step(); b.Loop(); {
					step()
				}
			})
		}
	}
}
