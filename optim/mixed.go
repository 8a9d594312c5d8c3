package optim

import (
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/format/statedict"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// MixedPrecision has each step round the factors of its float32 matrix products and convolutions to
// tensor.BFloat16 or tensor.Float16. Their sums and results, all other operations, the parameters and
// the optimizer's state stay float32. So do products that depend on no parameter.
//
// Float16 has a narrow range, so its backward pass starts from a loss scale in place of 1. If a gradient
// overflows, the step skips its update, halves the scale and returns no error. The scale starts at
// 65,536, and doubles after every 2,000 steps without an overflow. A loss that is not finite is an error as ever.
func MixedPrecision(dtype tensor.DType) Option {
	return Option{name: "MixedPrecision", treat: func(op string, t *treatment) {
		if !raw.IsHalf(dtype) {
			panic(fault.New(op, "MixedPrecision takes BFloat16 or Float16, not %s", dtype))
		}
		t.products = dtype
	}}
}

const (
	firstLossScale = 1 << 16
	growthInterval = 2000
	// A gradient that overflows even with the least scale is at fault itself.
	leastLossScale, greatestLossScale = 1.0 / (1 << 24), 1 << 40
)

// scaler finds the largest loss scale that seldom overflows.
type scaler struct {
	scale  float64 // 0 unless products are float16
	streak int     // steps since the scale changed
}

func newScaler(products tensor.DType) scaler {
	if products != tensor.Float16 {
		return scaler{}
	}
	return scaler{scale: firstLossScale}
}

// shrink reports whether there was a scale to lower.
func (s *scaler) shrink() bool {
	if s.scale <= leastLossScale {
		return false
	}
	*s = scaler{scale: s.scale / 2}
	return true
}

func (s *scaler) succeed() {
	if s.streak++; s.streak == growthInterval {
		*s = scaler{scale: min(2*s.scale, greatestLossScale)}
	}
}

func (s scaler) save(state map[string]*tensor.Tensor) {
	if s.scale != 0 {
		state["loss_scale"], state["loss_scale_streak"] = tensor.Scalar(s.scale), tensor.Scalar(s.streak)
	}
}

// readScaler lets a run take up or give up float16 when it resumes.
func readScaler(r *statedict.Reader, products tensor.DType) scaler {
	fresh := newScaler(products)
	if !r.Has("loss_scale") {
		return fresh
	}
	saved := scaler{r.Float("loss_scale"), r.Count("loss_scale_streak", growthInterval-1)}
	if !(saved.scale >= leastLossScale && saved.scale <= greatestLossScale) {
		r.Refuse("loss_scale", "is %v", saved.scale)
	}
	if fresh.scale == 0 {
		return fresh
	}
	return saved
}

// Precision returns the dtype that MixedPrecision was given and the loss scale of the next step.
// Each is 0 if there is none.
func (o *optimizer) Precision() (products tensor.DType, lossScale float64) {
	if o.treatment.products == 0 {
		return 0, 0
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.treatment.products, o.scaler.scale
}

func (o *optimizer) precision() (p train.Precision) {
	p.Products, p.LossScale = o.Precision()
	return p
}

// Gradients is nn.Gradients for the optimizer's parameters, in its MixedPrecision if it has one.
// The gradients are free of the loss scale, so they can be clipped or added as they are. If they
// have overflowed, Apply skips them and lowers the scale, as Step does.
func (o *optimizer) Gradients(loss func(*nn.Pass) *tensor.Tensor) (*tensor.Tensor, *nn.Grads, error) {
	if loss == nil {
		return nil, nil, fault.New("Gradients", "the loss function is nil")
	}
	g, err := train.Gradients("Gradients", o.precision(), o.variables, func(p *train.Pass) *engine.Value {
		return (*engine.Value)(loss((*nn.Pass)(p)))
	})
	if err != nil {
		return nil, nil, err
	}
	return (*tensor.Tensor)(g.Loss()), (*nn.Grads)(g), nil
}
