package nn

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// GroupNorm gives each group of channels of each example in [batch, channels, ...] mean 0 and
// variance 1, then scales and shifts each channel. With a group for each channel it is instance normalisation.
type GroupNorm struct {
	Weight, Bias *Parameter // [channels], or nil

	groups, channels int
	epsilon          float64
}

// NewGroupNorm returns a group normalisation. It takes the options Epsilon, which is 1e-5 by default,
// NoAffine, NoBias and WithSpec.
func NewGroupNorm(groups, channels int, opts ...Option) *GroupNorm {
	s := configure("NewGroupNorm", opts, "Epsilon", "NoAffine", "NoBias", "WithSpec")
	s.requirePositive("the number of channels", channels)
	if groups < 1 || channels%groups != 0 {
		panic(refuse(s.op, nil, "%d groups do not divide %d channels", groups, channels))
	}
	weight, bias := s.affine(channels)
	return &GroupNorm{weight, bias, groups, channels, s.epsilonOr(1e-5)}
}

// Forward implements Module.
func (g *GroupNorm) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	requireChannels("GroupNorm", x, g.channels)
	shape := x.Shape()
	size, _ := raw.Count(shape[1:])
	grouped := unwrap(p.adopt(x).Reshape(shape[0], g.groups, size/g.groups))
	y := wrap(ops.RowNorm(grouped, grouped.Shape()[2:], nil, nil, kernel.RowNorm{Center: true, Epsilon: g.epsilon})).Reshape(shape...)
	alongChannels := ops.WithSize(slices.Repeat([]int{1}, len(shape)-1), 0, g.channels)
	if g.Weight != nil {
		y = y.Mul(p.Use(g.Weight).Reshape(alongChannels...))
	}
	if g.Bias != nil {
		y = y.Add(p.Use(g.Bias).Reshape(alongChannels...))
	}
	return y
}
