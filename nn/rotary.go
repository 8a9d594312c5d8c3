package nn

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// Rotary gives the angles of rotary positions. Turning queries and keys by them makes a score depend
// on how far apart the two are.
type Rotary struct {
	// Frequencies holds the angle, in radians, by which each pair of features turns from one position
	// to the next. Scale them to stretch a model to longer texts.
	Frequencies []float64

	_ struct{} // fields must be named, so that more can be added
}

// NewRotary returns the usual frequencies for heads of an even number of features: base^(-2i/features)
// for pair i. A common base is 10000.
func NewRotary(features int, base float64) *Rotary {
	if features < 2 || features%2 != 0 || !(base > 0) || math.IsInf(base, 1) {
		panic(refuse("NewRotary", nil, "the features must be even and the base finite, and both positive, not %d and %v", features, base))
	}
	r := &Rotary{Frequencies: make([]float64, features/2)}
	for i := range r.Frequencies {
		r.Frequencies[i] = math.Pow(base, -2*float64(i)/float64(features))
	}
	return r
}

// Turns returns what Rotate needs for count positions from first on, as [count, features]: in each row
// the cosines of the angles, and then their sines. One result serves all the layers of a model.
// The angles are computed in float64, so far positions are as exact as near ones.
func (r *Rotary) Turns(spec tensor.Spec, first, count int) *tensor.Tensor {
	if count < 0 {
		panic(refuse("Turns", nil, "the count must not be negative, and is %d", count))
	}
	pairs := len(r.Frequencies)
	like := spec.Zeros(count, 2*pairs) // refuses a count that memory cannot hold
	turns := make([]float64, count*2*pairs)
	for row := range count {
		for i, frequency := range r.Frequencies {
			turns[(2*row+1)*pairs+i], turns[2*row*pairs+i] = math.Sincos((float64(first) + float64(row)) * frequency)
		}
	}
	return tensor.FromSlice(turns, count, 2*pairs).To(like.Spec())
}

// Rotate turns queries or keys [..., positions, features] by the result of Rotary.Turns, which must
// broadcast to them. Feature i pairs with feature i + features/2, as in transformers.
func Rotate(x, turns *tensor.Tensor) *tensor.Tensor {
	return wrap(ops.Rotate(unwrap(x), unwrap(turns)))
}
