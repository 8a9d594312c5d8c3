package dist

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/tensor"
)

type array = *tensor.Tensor

// logRootTwoPi is ln √(2π).
const logRootTwoPi = 0.918938533204672741780329736405617639

var nan, inf = math.NaN(), math.Inf(1)

func values(xs ...array) []*engine.Value {
	list := make([]*engine.Value, len(xs))
	for i, x := range xs {
		list[i] = (*engine.Value)(x)
	}
	return list
}

func apply(f *scalar.Function, args ...array) array { return array(ops.Map(f, values(args...)...)) }

func wide(x array) array { return x.Cast(tensor.Float64) }

// constant returns v with rank 0, in the dtype and place of like.
func constant(like array, v float64) array { return array(engine.Filled((*engine.Value)(like), v)) }

// held returns x without derivatives. Unlike Detach, it lets a pass recycle x.
func held(x array) array { return array((*engine.Value)(x).Constant()) }

// fill returns x with v where the mask is true. Both broadcast.
func fill(x, mask array, v float64) array { return tensor.Where(mask, constant(x, v), x) }

// keepNaN returns the result, or NaN where x is.
func keepNaN(result, x array) array { return fill(result, x.IsNaN(), nan) }

// complement returns 1 − x.
func complement(x array) array { return constant(x, 1).Sub(x) }

// leading returns x's shape without its last n dims.
func leading(x array, n int) []int { return x.Shape()[:x.Rank()-n] }

// logOnePlusSquare returns ln(1 + w²), without overflow.
func logOnePlusSquare(w array) array {
	return tensor.Where(w.Abs().LtScalar(1), w.Square().Log1p(), w.Hypot(constant(w, 1)).Log().MulScalar(2))
}

func product(sizes []int) int {
	count := 1
	for _, size := range sizes {
		count *= size
	}
	return count
}
