package nn_test

import (
	"fmt"
	"maps"
	"slices"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func ExampleLSTM_Run() {
	lstm := nn.NewLSTM(8, 16, nn.Bidirectional(), nn.NoBias())
	fmt.Println(slices.Sorted(maps.Keys(nn.State(lstm))))

	_, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
		y, state, memory := lstm.Run(p, tensor.Randn(4, 10, 8), nil, nil)
		fmt.Println(y.Shape(), state.Shape(), memory.Shape())
		return y
	})
	fmt.Println(err)
	// Output:
	// [weight_hh_l0 weight_hh_l0_reverse weight_ih_l0 weight_ih_l0_reverse]
	// [4 10 32] [2 4 16] [2 4 16]
	// <nil>
}

func ExampleScaledDotProductAttention() {
	// Where all scores are equal, a causal mask gives the running mean of the values.
	same, values := tensor.Zeros(3, 1), tensor.FromSlice([]float32{2, 4, 9}, 3, 1)
	y := nn.ScaledDotProductAttention(same, same, values, nn.Mask{Causal: true})
	fmt.Printf("%.1f\n", tensor.Values[float32](y))
	// Output: [2.0 3.0 5.0]
}

func ExampleTransformerEncoderLayer_Encode() {
	words := nn.NewEmbedding(100, 16, nn.PaddingIndex(0))
	layer := nn.NewTransformerEncoderLayer(16, 4, 64, nn.NormFirst(), nn.Activation(nn.GELU{}))
	tokens := tensor.FromSlice([]int{7, 12, 3, 41, 0, 0}, 2, 3)

	y, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
		return layer.Encode(p, words.Forward(p, tokens), nn.Mask{Padding: tokens.EqScalar(0)})
	})
	fmt.Println(y.Shape(), err)
	// Output: [2 3 16] <nil>
}
