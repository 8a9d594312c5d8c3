package nn

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// GroupNorm gives each group of channels of each example in [batch, channels, ...] mean 0 and
// variance 1, then scales and shifts each channel.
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
	spec := kernel.GroupNorm{Groups: g.groups, Epsilon: g.epsilon}
	return p.Report(g, wrap(ops.GroupNorm("GroupNorm", unwrap(p.adopt(x)), p.useOptional(g.Weight), p.useOptional(g.Bias), spec)))
}
