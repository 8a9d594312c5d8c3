package conformance

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/nn"
)

func init() {
	type values = []*engine.Value
	addLinear := func(activation string, f *scalar.Function) {
		Add("linear_"+activation, "F.linear(x, y, z)."+activation+"()",
			primitive(func(in values) *engine.Value { return ops.LinearMap(f, in[0], in[1], in[2]) }), Reals(2, 1, 3), Reals(3, 3), Reals(3))
	}
	addLinear("relu", scalar.ReLU)
	addLinear("tanh", scalar.Tanh)

	ones := [2]int{1, 1}
	geometry := kernel.Geometry{Stride: ones, Padding: [2]int{1, 0}, Dilation: ones, Groups: 1}
	convReLU := primitive(func(in values) *engine.Value { return ops.ConvReLU("Conv", in[0], in[1], in[2], geometry, nil) })
	Add("conv_relu", "F.conv2d(x, y, z, 1, (1, 0)).relu()", convReLU, Reals(1, 1, 2, 3), Reals(2, 1, 2, 2), Reals(2))
	Add("conv_relu/no_images", "F.conv2d(x, y, z, 1, (1, 0)).relu()", convReLU, Reals(0, 1, 2, 3), Reals(2, 1, 2, 2), Reals(2))
	Add("conv_relu_max_pool", "F.max_pool2d(F.conv2d(x, y, z, 1, (1, 0)).relu(), (2, 1), 1)", primitive(func(in values) *engine.Value {
		window := kernel.Window{Size: [2]int{2, 1}, Stride: ones, Dilation: ones}
		return ops.ConvReLU("Conv", in[0], in[1], in[2], geometry, &ops.Pooling{Name: "MaxPool", Window: window})
	}), Reals(1, 1, 2, 3), Reals(2, 1, 2, 2), Reals(2))

	Add("adaptive_avg_pool", "F.adaptive_avg_pool2d(x, (3, 2))", primitive(func(in values) *engine.Value {
		return ops.AdaptiveAvgPool("AdaptiveAvgPool", in[0], [2]int{3, 2})
	}), Reals(1, 1, 2, 5))
	Add("adaptive_max_pool", "F.adaptive_max_pool2d(x, (3, 2))", primitive(func(in values) *engine.Value {
		return ops.AdaptiveMaxPool("AdaptiveMaxPool", in[0], [2]int{3, 2})
	}), Reals(1, 1, 2, 5))

	batchNorm := func(settings func(in values) ops.BatchNorm) func(x ...T) T {
		return primitive(func(in values) *engine.Value {
			y, _, _ := settings(in).Apply(in[0])
			return y
		})
	}
	Add("batch_norm", "F.batch_norm(x, None, None, y, z, True, eps=0.25)", batchNorm(func(in values) ops.BatchNorm {
		return ops.BatchNorm{Epsilon: 0.25, Weight: in[1], Bias: in[2]}
	}), Reals(2, 2, 2), Reals(2), Reals(2))
	Add("batch_norm/added", "(F.batch_norm(x, None, None, training=True, eps=0.25) + y).relu()", batchNorm(func(in values) ops.BatchNorm {
		return ops.BatchNorm{Epsilon: 0.25, Addend: in[1], ReLU: true}
	}), Reals(4, 2), Reals(4, 2))
	Add("batch_norm/running", "F.batch_norm(x, x.new_full((2,), 0.5), x.new_full((2,), 2), y, z, eps=0.25)", batchNorm(func(in values) ops.BatchNorm {
		return ops.BatchNorm{Epsilon: 0.25, Mean: engine.Filled(in[0], 0.5, 2), Variance: engine.Filled(in[0], 2, 2), Weight: in[1], Bias: in[2]}
	}), Reals(1, 2, 2, 2), Reals(2), Reals(2))

	groupNorm := func(groups int) func(x ...T) T {
		return primitive(func(in values) *engine.Value {
			return ops.GroupNorm("GroupNorm", in[0], in[1], in[2], kernel.GroupNorm{Groups: groups, Epsilon: 0.25})
		})
	}
	Add("group_norm", "F.group_norm(x, 2, y, z, 0.25)", groupNorm(2), Reals(2, 4, 2), Reals(4), Reals(4))
	Add("group_norm/vectors", "F.group_norm(x, 2, y, z, 0.25)", groupNorm(2), Reals(2, 4), Reals(4), Reals(4))
	Add("instance_norm", "F.instance_norm(x, weight=y, bias=z, eps=0.25)", groupNorm(2), Reals(2, 2, 1, 3), Reals(2), Reals(2))

	Add("l1", "F.l1_loss(x, y)", func(x ...T) T { return nn.L1(x[0], x[1]) }, Reals(2, 2), Reals(2, 2))
	Add("huber", "F.huber_loss(x, y)", func(x ...T) T { return nn.Huber(x[0], x[1]) }, Reals(2, 3), Reals(2, 3))
	Add("bce_with_logits", "F.binary_cross_entropy_with_logits(x, y)", func(x ...T) T { return nn.BCEWithLogits(x[0], x[1]) },
		Reals(2, 2), Between(0, 1, 2, 2))
	Add("kl", "F.kl_div(x, y, reduction='batchmean')", func(x ...T) T { return nn.KL(x[0], x[1], nn.ReduceBatchMean()) },
		Reals(2, 2), Between(0.1, 1, 2, 2))
}
