package nn

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/tensor"
)

// Momentum sets the share in [0, 1] that each batch gets of BatchNorm's running statistics. The default is 0.1.
func Momentum(m float64) Option {
	return Option{"Momentum", func(s *settings) {
		if s.momentum = m; !(m >= 0 && m <= 1) {
			panic(refuse(s.op, nil, "Momentum must be in [0, 1], not %v", m))
		}
	}}
}

// NoRunningStatistics makes BatchNorm use the batch's own statistics in evaluation too.
func NoRunningStatistics() Option {
	return Option{"NoRunningStatistics", func(s *settings) { s.noStatistics = true }}
}

// BatchNorm gives each feature of [batch, features, ...] mean 0 and variance 1, then scales and shifts it.
// Training uses the batch's statistics, and keeps running averages of them for evaluation.
// It stands for PyTorch's BatchNorm1d, BatchNorm2d and BatchNorm3d.
type BatchNorm struct {
	Weight, Bias            *Parameter // [features], or nil
	RunningMean, RunningVar *Buffer    // [features], or nil
	NumBatchesTracked       *Buffer    // an Int64 of rank 0, or nil

	features          int
	epsilon, momentum float64
}

// NewBatchNorm returns a batch normalisation. It takes the options Epsilon, which is 1e-5 by default,
// Momentum, NoAffine, NoBias, NoRunningStatistics and WithSpec.
func NewBatchNorm(features int, opts ...Option) *BatchNorm {
	return configure("NewBatchNorm", opts, "Epsilon", "Momentum", "NoAffine", "NoBias", "NoRunningStatistics", "WithSpec").batchNorm(features)
}

func (s settings) batchNorm(features int) *BatchNorm {
	s.requirePositive("the number of features", features)
	b := &BatchNorm{features: features, epsilon: s.epsilonOr(1e-5), momentum: s.momentum}
	b.Weight, b.Bias = s.affine(features)
	if !s.noStatistics {
		b.RunningMean, b.RunningVar = newStatistic(s.spec.Zeros(features)), newStatistic(s.spec.Ones(features))
		s.spec.DType = tensor.Int64
		b.NumBatchesTracked = NewBuffer(s.spec.Zeros())
	}
	return b
}

func newStatistic(start *tensor.Tensor) *Buffer {
	return (*Buffer)(train.NewStatistic("NewBuffer", unwrap(start)))
}

// Forward implements Module.
func (b *BatchNorm) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(b, b.forward(p, x, nil, false))
}

// forward goes on to add an optional tensor of x's shape and then to apply an optional ReLU, all in one kernel.
func (b *BatchNorm) forward(p *Pass, x, addend *tensor.Tensor, relu bool) *tensor.Tensor {
	const op = "BatchNorm"
	if relu && p.observed() { // the layer's own output must exist
		y := b.Forward(p, x)
		if addend != nil {
			y = y.Add(addend)
		}
		return y.ReLU()
	}
	requireChannels(op, x, b.features)
	norm := ops.BatchNorm{Epsilon: b.epsilon, Weight: p.useOptional(b.Weight), Bias: p.useOptional(b.Bias), Addend: unwrap(addend), ReLU: relu}
	for _, v := range [...]*tensor.Tensor{wrap(norm.Weight), wrap(norm.Bias)} {
		b.requireVector(x, v)
	}
	count := x.NumElements() / b.features
	learns := b.RunningMean != nil && p.Training() && count > 0 && !b.RunningMean.variable().Frozen()
	switch {
	case b.RunningMean != nil && !learns:
		norm.Mean, norm.Variance = unwrap(b.requireVector(x, p.Read(b.RunningMean))), unwrap(b.requireVector(x, p.Read(b.RunningVar)))
	case count == 0:
		norm.Mean = engine.FilledAs(unwrap(x), tensor.Float32, 1, b.features) // any finite statistics will do
		norm.Variance = norm.Mean
	case count == 1:
		panic(refuse(op, []*tensor.Tensor{x}, "a batch's variance needs more than one value per feature"))
	}
	y, mean, variance := norm.Apply(unwrap(p.adopt(x)))
	if learns {
		b.track(p, b.RunningMean, wrap(mean), 1)
		b.track(p, b.RunningVar, wrap(variance), float64(count)/float64(count-1))
		if b.NumBatchesTracked != nil {
			p.Stage(b.NumBatchesTracked, p.Read(b.NumBatchesTracked).AddScalar(1))
		}
	}
	return wrap(y)
}

// requireVector guards the kernels against a field that was replaced with one of another size.
func (b *BatchNorm) requireVector(x, v *tensor.Tensor) *tensor.Tensor {
	if v != nil && !slices.Equal(unwrap(v).Shape(), []int{b.features}) {
		panic(refuse("BatchNorm", []*tensor.Tensor{x, v}, "each parameter and statistic must have the shape [%d]", b.features))
	}
	return v
}

// track moves a running average towards a batch's statistic times a correction.
func (b *BatchNorm) track(p *Pass, running *Buffer, statistic *tensor.Tensor, correction float64) {
	kept := p.Read(running).Cast(statistic.DType()).MulScalar(1 - b.momentum)
	p.Stage(running, kept.Add(statistic.MulScalar(b.momentum*correction)))
}

func requireChannels(op string, x *tensor.Tensor, channels int) {
	if channels == 0 {
		panic(refuse(op, nil, "the layer is empty; make it with New%s", op))
	}
	if x.Rank() < 2 || x.Dim(1) != channels {
		panic(refuse(op, []*tensor.Tensor{x}, "the input must be [batch, %d, ...]", channels))
	}
}
