package nn

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// LayerNorm gives the features of each position, the last dim, mean 0 and variance 1, then scales
// and shifts them.
type LayerNorm struct {
	Weight *Parameter // [features], or nil
	Bias   *Parameter // [features], or nil

	shape   []int
	epsilon float64
}

// NewLayerNorm returns a layer normalisation. It takes the options Epsilon (1e-5 by default),
// LeadingDims, NoAffine, NoBias and WithSpec.
func NewLayerNorm(features int, opts ...Option) *LayerNorm {
	return configure("NewLayerNorm", opts, "Epsilon", "LeadingDims", "NoAffine", "NoBias", "WithSpec").layerNorm(features)
}

func (s settings) layerNorm(features int) *LayerNorm {
	l := &LayerNorm{shape: s.normalizedShape(features), epsilon: s.epsilonOr(1e-5)}
	l.Weight, l.Bias = s.affine(l.shape...)
	return l
}

func (s settings) normalizedShape(features int) []int {
	shape := append(slices.Clone(s.leadingDims), features)
	s.requirePositive("each normalised size", slices.Min(shape))
	return shape
}

// Forward implements Module.
func (l *LayerNorm) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	spec := kernel.RowNorm{Center: true, Epsilon: l.epsilon}
	return p.Report(l, wrap(ops.RowNorm(unwrap(p.adopt(x)), l.shape, p.useOptional(l.Weight), p.useOptional(l.Bias), spec)))
}

// RMSNorm divides the features of each position, the last dim, by their root mean square, then scales them.
type RMSNorm struct {
	Weight *Parameter // [features], or nil

	shape   []int
	epsilon *float64
}

// NewRMSNorm returns a root-mean-square normalisation. It takes the options Epsilon, LeadingDims,
// NoAffine and WithSpec. The default Epsilon is 2⁻⁵² for a Float64 input and 2⁻²³ for any other.
func NewRMSNorm(features int, opts ...Option) *RMSNorm {
	s := configure("NewRMSNorm", opts, "Epsilon", "LeadingDims", "NoAffine", "WithSpec")
	r := &RMSNorm{shape: s.normalizedShape(features), epsilon: s.epsilon}
	r.Weight, _ = s.affine(r.shape...)
	return r
}

// Forward implements Module.
func (r *RMSNorm) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	spec := kernel.RowNorm{Epsilon: 0x1p-23}
	if r.epsilon != nil {
		spec.Epsilon = *r.epsilon
	} else if x.DType() == tensor.Float64 {
		spec.Epsilon = 0x1p-52
	}
	return p.Report(r, wrap(ops.RowNorm(unwrap(p.adopt(x)), r.shape, p.useOptional(r.Weight), nil, spec)))
}
