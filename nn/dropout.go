package nn

import (
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// Dropout zeroes random elements during training, and scales the rest to keep the mean.
// In evaluation it changes nothing.
type Dropout struct{ rate float64 }

// NewDropout returns a layer that drops each element with a probability in [0, 1].
func NewDropout(rate float64) *Dropout {
	if !(rate >= 0 && rate <= 1) {
		panic(refuse("NewDropout", nil, "the rate must be in [0, 1], not %v", rate))
	}
	return &Dropout{rate}
}

// Forward implements Module.
func (d *Dropout) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	if !p.Training() || d.rate == 0 {
		return p.Report(d, x)
	}
	return p.Report(d, wrap(ops.Dropout(unwrap(p.adopt(x)), d.rate, p.pass().Key())))
}
