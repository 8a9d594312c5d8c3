package nn_test

import (
	"fmt"
	"log"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// A decoder reads a prompt of five positions, and then one position at a time.
func ExampleKeyValueCache() {
	rotary := nn.NewRotary(16, 10000)
	var cache nn.KeyValueCache
	for _, steps := range []int{5, 1, 1} {
		// Eight heads of queries share two heads of keys and values.
		q, k, v := tensor.Randn(1, 8, steps, 16), tensor.Randn(1, 2, steps, 16), tensor.Randn(1, 2, steps, 16)
		found, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
			mask := nn.Mask{Causal: true, Offset: cache.Len()}
			turns := rotary.Turns(q.Spec(), cache.Len(), steps)
			keys, values := cache.Append(nn.Rotate(k, turns), v)
			return nn.GroupedQueryAttention(p, nn.Rotate(q, turns), keys, values, mask)
		})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(found.Shape(), cache.Len())
	}
	// Output:
	// [1 8 5 16] 5
	// [1 8 1 16] 6
	// [1 8 1 16] 7
}
