package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/random"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// Dropout zeroes each element with probability rate, and scales the rest by 1/(1-rate).
func Dropout(x value, rate float64, key random.Key) value {
	dtype := FloatType(x.DType())
	f := engine.Enter("Dropout", x)
	mask := engine.Compute(kernel.Random{Distribution: kernel.Dropout, Key: key, Rate: rate}, f.New(ComputeType(dtype), x.Shape()...))
	return Cast(Mul(x, f.Result(mask)), dtype)
}
