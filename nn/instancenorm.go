package nn

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// Affine gives InstanceNorm a learned scale and shift.
func Affine() Option { return Option{"Affine", func(s *settings) { s.noAffine = false }} }

// RunningStatistics makes InstanceNorm keep running averages in training, and use them in evaluation.
func RunningStatistics() Option {
	return Option{"RunningStatistics", func(s *settings) { s.noStatistics = false }}
}

// InstanceNorm gives each channel of each example in [batch, channels, ...] mean 0 and variance 1.
// It stands for PyTorch's InstanceNorm1d, InstanceNorm2d and InstanceNorm3d, and always needs the batch dim.
type InstanceNorm struct {
	Weight, Bias            *Parameter // [channels] with Affine, and otherwise nil
	RunningMean, RunningVar *Buffer    // [channels] with RunningStatistics, and otherwise nil
	NumBatchesTracked       *Buffer    // stays 0, as in PyTorch's files

	channels          int
	epsilon, momentum float64
}

// NewInstanceNorm returns an instance normalisation. It takes the options Epsilon, which is 1e-5 by
// default, Affine, NoBias, RunningStatistics, Momentum and WithSpec.
func NewInstanceNorm(channels int, opts ...Option) *InstanceNorm {
	opts = append([]Option{{"Affine", func(s *settings) { s.noAffine, s.noStatistics = true, true }}}, opts...)
	b := configure("NewInstanceNorm", opts, "Epsilon", "Affine", "NoBias", "RunningStatistics", "Momentum", "WithSpec").batchNorm(channels)
	return &InstanceNorm{b.Weight, b.Bias, b.RunningMean, b.RunningVar, b.NumBatchesTracked, channels, b.epsilon, b.momentum}
}

// Forward implements Module.
func (n *InstanceNorm) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	const op = "InstanceNorm"
	requireChannels(op, x, n.channels)
	running := BatchNorm{n.Weight, n.Bias, n.RunningMean, n.RunningVar, nil, n.channels, n.epsilon, n.momentum}
	if n.RunningMean != nil && (!p.Training() || n.RunningMean.variable().Frozen()) {
		return p.Report(n, running.Forward(p, x))
	}
	pixels, _ := raw.Count(x.Shape()[2:])
	if pixels == 1 {
		panic(refuse(op, []*tensor.Tensor{x}, "a channel's variance needs more than one value in each example"))
	}
	if x = p.adopt(x); n.RunningMean != nil && x.NumElements() > 0 {
		planes := wrap(unwrap(x).Constant()).Cast(ops.ComputeType(x.DType())).Reshape(x.Dim(0), n.channels, pixels)
		running.track(p, n.RunningMean, planes.Mean(0, 2), 1)
		running.track(p, n.RunningVar, planes.Var(2).Mean(0), 1)
	}
	spec := kernel.GroupNorm{Groups: n.channels, Epsilon: n.epsilon}
	return p.Report(n, wrap(ops.GroupNorm(op, unwrap(x), p.useOptional(n.Weight), p.useOptional(n.Bias), spec)))
}
