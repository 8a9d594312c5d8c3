package nn_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/internal/check/conformance"
	"github.com/adjoint-go/adjoint/internal/check/parity"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestTablesMatchPyTorch(t *testing.T) {
	ragged := func(opts ...nn.Option) parity.Case {
		return sequenceCase(nn.NewEmbeddingBag(5, 3, opts...), func(m *nn.EmbeddingBag, p *nn.Pass, in tensorList) tensorList {
			return tensorList{m.Ragged(p, in[0], in[1], append(in, nil)[2])}
		})
	}
	type parameters = []*nn.Parameter
	parity.Run(t, "table", map[string]parity.Case{
		"bag_mean":         {Model: nn.NewEmbeddingBag(5, 3)},
		"bag_mean_padding": {Model: nn.NewEmbeddingBag(5, 3, nn.PaddingIndex(4))},
		"bag_max_padding":  {Model: nn.NewEmbeddingBag(5, 3, nn.BagMax(), nn.PaddingIndex(4))},
		"ragged_mean":      ragged(),
		"ragged_max":       ragged(nn.BagMax()),
		"ragged_weighted":  ragged(nn.BagSum(), nn.PaddingIndex(0)),
		"table_sgd":        {Model: nn.NewEmbedding(30, 3), Optimizer: func(p parameters) parity.Stepper { return optim.NewSGD(p, 0.5) }},
		"table_adagrad": {Model: nn.NewEmbedding(30, 3, nn.PaddingIndex(0)), Optimizer: func(p parameters) parity.Stepper {
			return optim.NewAdagrad(p, 0.1, optim.RateDecay(0.1))
		}},
		"table_adamw": {Model: nn.NewEmbedding(30, 3), Optimizer: func(p parameters) parity.Stepper {
			return optim.NewAdamW(p, 0.1, optim.WeightDecay(0.1))
		}},
	})
}

func TestBagsCanBeCompiledAndBatched(t *testing.T) {
	for _, fold := range [][]nn.Option{nil, {nn.BagSum()}, {nn.BagMax()}} {
		bag := nn.NewEmbeddingBag(9, 4, append(fold, nn.PaddingIndex(2))...)
		compiled := nn.Compile(bag)
		for range 4 {
			x := tensor.RandInt(0, 9, 3, 2, 5)
			want, err := nn.Predict(bag, x)
			require.NoError(t, err)
			replayed, err := nn.Predict(compiled, x)
			require.NoError(t, err)
			batched, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
				return autodiff.Vmap(func(xs ...*tensor.Tensor) tensorList { return tensorList{bag.Forward(p, xs[0])} })(x)[0]
			})
			require.NoError(t, err)
			conformance.RequireClose(t, tensorList{want, want}, tensorList{replayed, batched}, 1e-6, "bags")
		}
	}
}

func TestRaggedBagsRefuseWhatMakesNoSense(t *testing.T) {
	indices := tensor.FromSlice([]int{0, 1, 2})
	for cause, offsets := range map[string][]int{"start at 0": {1, 2}, "never fall": {0, 2, 1}, "out of range": {0, 4}, "no offsets": {}} {
		_, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
			return nn.NewEmbeddingBag(3, 2).Ragged(p, indices, tensor.FromSlice(offsets), nil)
		})
		assert.ErrorContains(t, err, cause)
	}
	_, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
		return nn.NewEmbeddingBag(3, 2).Ragged(p, indices, tensor.FromSlice([]int{0}), tensor.Ones(3))
	})
	assert.ErrorContains(t, err, "BagSum")
}

func ExampleEmbeddingBag() {
	bag := nn.NewEmbeddingBag(3, 2, nn.SparseGradient())
	bag.Weight.Set(tensor.FromSlice([]float32{0, 0, 2, 4, 6, 8}, 3, 2))
	words, starts := tensor.FromSlice([]int{1, 2, 0, 1, 1, 0}), tensor.FromSlice([]int{0, 2})
	means, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor { return bag.Ragged(p, words, starts, nil) })
	fmt.Println(tensor.Values[float32](means), err)
	// Output: [4 6 1 2] <nil>
}
