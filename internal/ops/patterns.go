package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/random"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// This file tells a trace what it needs to know of primitives in order to rewrite them.

// Elementwise is an operation that applies a function or, if Chained, multiplies its first input by a derivative.
type Elementwise struct {
	Func    *scalar.Function
	Order   scalar.Order
	Chained bool
}

// AsElementwise describes an operation that is elementwise.
func AsElementwise(op engine.Operation) (Elementwise, bool) {
	switch op := op.(type) {
	case mapOp:
		return Elementwise{Func: op.f}, true
	case *chainOp:
		return Elementwise{op.Func, op.Order, true}, true
	}
	return Elementwise{Func: scalar.Add}, engine.IsSum(op)
}

// Canonical returns one operation for all that compute the same results.
func Canonical(op engine.Operation) engine.Operation {
	if layer, ok := op.(fused[dense]); ok && layer.fusion.f == nil {
		return linearOp
	}
	return op
}

// Scaling returns the chained primitive that takes a cotangent and then one factor twice, and multiplies them.
func Scaling() engine.Primitive {
	return &chainOp{kernel.Chain{Func: scalar.Mul, Order: scalar.Order{1}}}
}

// AsSum reports whether an operation adds elements up, and if so whether it then takes their mean.
func AsSum(op engine.Operation) (mean, ok bool) {
	sum, ok := op.(sumOp)
	return sum.fold == kernel.Mean, ok
}

// WithReLU returns the primitive that also applies ReLU to an operation's one result, or nil if there is none.
func WithReLU(op engine.Operation) engine.Primitive {
	switch op := op.(type) {
	case fused[dense]:
		if op.fusion.f == nil {
			return fused[dense]{dense{scalar.ReLU}}
		}
	case fused[batchNorm]:
		op.fusion.spec.ReLU = true
		return op
	case convOp:
		if op.role == convOutput {
			return fused[convReLU]{convReLU{conv: op}}
		}
	}
	return nil
}

// Mapping returns the primitive that applies a function.
func Mapping(f *scalar.Function) engine.Primitive { return mapOp{f: f} }

// AsConv describes a convolution of an image, weights and perhaps a bias, with one result.
func AsConv(op engine.Operation) (spec kernel.Conv, ok bool) {
	switch op := op.(type) {
	case convOp:
		return kernel.Conv{Geometry: op.Geometry}, op.role == convOutput && op.masks == kernel.Masks{}
	case fused[convReLU]:
		return kernel.Conv{Geometry: op.fusion.conv.Geometry, ReLU: true}, !op.fusion.pooled && op.fusion.conv.masks == kernel.Masks{}
	}
	return spec, false
}

// Product is an operation on rows, a matrix and perhaps a bias. Conv does the same to pixels.
type Product struct {
	kernel.Conv
	TransposeB bool
}

// AsProduct describes a product with one result.
func AsProduct(op engine.Operation) (p Product, ok bool) {
	p.Geometry = kernel.Geometry{Stride: [2]int{1, 1}, Dilation: [2]int{1, 1}, Groups: 1}
	switch op := op.(type) {
	case productOp:
		p.TransposeB, ok = op.transposeB, !op.transposeA && op.masks == kernel.Masks{}
	case fused[dense]:
		p.TransposeB, p.ReLU = true, op.fusion.f == scalar.ReLU
		ok = p.ReLU || op.fusion.f == nil
	}
	return p, ok
}

// AsBatchNorm describes a batch norm that is given its statistics. It takes the kernel's inputs.
func AsBatchNorm(op engine.Operation) (spec kernel.BatchNorm, ok bool) {
	norm, ok := op.(fused[batchNorm])
	return norm.fusion.spec, ok && !norm.fusion.ownMoments
}

// WithPooling returns the primitive that does a convolution with ReLU and then a max pooling, or nil
// if the two operations are not those. Its results are the pooling's.
func WithPooling(first, second engine.Operation) engine.Primitive {
	conv, convolves := first.(fused[convReLU])
	pool, pools := second.(maxPoolOp)
	if !convolves || !pools || conv.fusion.pooled {
		return nil
	}
	conv.fusion.pool, conv.fusion.pooled = pool, true
	return conv
}

// IsUnpooling reports whether an operation is the gradient of a max pooling.
func IsUnpooling(op engine.Operation) bool {
	_, ok := op.(unpoolOp)
	return ok
}

// SumsChannels reports whether an operation adds up each channel of an image.
func SumsChannels(op engine.Operation) bool {
	sum, ok := op.(sumOp)
	return ok && sum.fold == kernel.Sum && sum.Axes == 0b1101
}

// KeyOf returns the key of an operation that draws random numbers.
func KeyOf(op engine.Operation) (key random.Key, draws bool) {
	switch op := op.(type) {
	case dropoutMaskOp:
		return op.key, true
	case drawOp:
		return op.spec.Key, true
	case multinomialOp:
		return op.key, true
	case fused[attention]:
		return op.fusion.spec.Key, op.fusion.spec.Rate > 0
	case attentionGradOp:
		return op.spec.Key, op.spec.Rate > 0
	}
	return 0, false
}

// WithKey returns such an operation with another key.
func WithKey(op engine.Operation, key random.Key) engine.Primitive {
	switch op := op.(type) {
	case dropoutMaskOp:
		op.key = key
		return op
	case drawOp:
		op.spec.Key = key
		return op
	case multinomialOp:
		op.key = key
		return op
	case fused[attention]:
		op.fusion.spec.Key = key
		return op
	case attentionGradOp:
		op.spec.Key = key
		return op
	}
	panic("ops: " + op.Name() + " has no key")
}
