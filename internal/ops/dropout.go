package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/random"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// Dropout zeroes each element with probability rate, and scales the rest by 1/(1-rate).
func Dropout(x value, rate float64, key random.Key) value {
	dtype := FloatType(x.DType())
	mask := engine.ApplyConstant(dropoutMaskOp{rate, key}, x)
	return Cast(Mul(x, mask), dtype)
}

// dropoutMaskOp draws the factors for an input, of which it uses only the shape and dtype.
type dropoutMaskOp struct {
	rate float64
	key  random.Key
}

func (dropoutMaskOp) Name() string { return "Dropout" }

func (dropoutMaskOp) Shape(out results, in []value) {
	out.New(ComputeType(in[0].DType()), in[0].Shape()...)
}

func (op dropoutMaskOp) Run(out, _ tensors) {
	kernel.Call(kernel.Random{Distribution: kernel.Dropout, Key: op.key, Rate: op.rate}, out, nil)
}

// Batch draws one mask for the whole batch, so that each sample has its own part.
func (op dropoutMaskOp) Batch(s samples) []value {
	return engine.ApplyConstants(nil, op, append([]value{s.Whole(0)}, s.In[1:]...)...)
}
