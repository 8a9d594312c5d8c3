package ops

import (
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// In mixed precision, the products and convolutions of a model round their factors to a half dtype,
// in the backward pass too. MatMul and LinearAs never do, so the library's own mathematics stays exact.

// loweredType returns the half dtype for the factors of a product of some dtype, or 0 to leave them.
func loweredType(dtype raw.DType, a, b value) raw.DType {
	if dtype != raw.Float32 {
		return 0
	}
	return max(a.LoweredType(), b.LoweredType())
}

// MixedMatMul is MatMul in the precision of its operands' pass.
func MixedMatMul(a, b value) value {
	dtype := raw.Promote(a.DType(), b.DType())
	if half := loweredType(dtype, a, b); half != 0 {
		a, b = Cast(a.InArenaOf(b), half), Cast(b.InArenaOf(a), half)
	}
	return MatMulAs(dtype, a, b)
}

// CotangentType makes the products of the backward pass as narrow as this one.
func (productOp) CotangentType(n node, _ raw.DType) raw.DType {
	if half := n.In[0].DType(); raw.IsHalf(half) && n.In[1].DType() == half {
		return half
	}
	return n.Out[0].DType()
}

// convolve applies conv to its operands, in the precision of their pass. No kernel for convolutions
// reads half floats, so the rounded factors are widened again.
func convolve(x, weight, bias value, conv func(in []value) value) value {
	in := promoted(Cast(x, FloatType(x.DType())), weight, bias)
	half := loweredType(in[0].DType(), in[0], in[1])
	if half == 0 {
		return conv(in)
	}
	for i := range 2 {
		in[i] = Cast(Cast(in[i].InArenaOf(in[1-i]), half), raw.Float32)
	}
	return engine.Apply(roundCotangentOp(half), conv(in))
}

// roundCotangentOp leaves its input as it is, and rounds its cotangent to a dtype.
type roundCotangentOp raw.DType

func (roundCotangentOp) Name() string                     { return "Cast" }
func (roundCotangentOp) Shape(out results, in []value)    { out.View(in[0].Raw()) }
func (roundCotangentOp) Run(_, _ tensors)                 {}
func (roundCotangentOp) JVP(_ node, _ int, t value) value { return t }
func (op roundCotangentOp) Batch(s samples) []value       { return s.ApplyToWhole(op) }

func (op roundCotangentOp) VJP(_ node, _ int, g value) value {
	return Cast(Cast(g, raw.DType(op)), raw.Float32)
}

// Views pass a float32 cotangent of a half value on as it is.

func (reshapeOp) CotangentType(_ node, offered raw.DType) raw.DType { return offered }
func (expandOp) CotangentType(_ node, offered raw.DType) raw.DType  { return offered }
func (permuteOp) CotangentType(_ node, offered raw.DType) raw.DType { return offered }
