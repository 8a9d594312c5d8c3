package nn

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// PReLU is a LeakyReLU that learns its slope: one for all, or one for each channel of [batch, channels, ...].
type PReLU struct {
	Weight *Parameter // [1] or [channels]
}

// NewPReLU returns a PReLU with the given number of slopes, which start at 0.25. It takes the option WithSpec.
func NewPReLU(slopes int, opts ...Option) *PReLU {
	s := configure("NewPReLU", opts, "WithSpec")
	s.requirePositive("the number of slopes", slopes)
	return &PReLU{NewParameter(s.spec.Full(0.25, slopes))}
}

// Forward implements Module.
func (r *PReLU) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	slopes, shape := p.Use(r.Weight), slices.Repeat([]int{1}, x.Rank())
	if n := slopes.NumElements(); n != 1 {
		requireChannels("PReLU", x, n)
		shape = ops.WithSize(shape, 1, n)
	}
	return p.Report(r, p.adopt(x).PReLU(slopes.Reshape(shape...)))
}
