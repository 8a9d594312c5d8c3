package conformance

import (
	"fmt"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// primitive adapts an operation that only layers expose.
func primitive(f func(in []*engine.Value) *engine.Value) func(x ...T) T {
	return func(x ...T) T { return T(f(engine.Convert[engine.Value](x))) }
}

func init() {
	for _, shapes := range [][2][]int{
		{{2, 3}, {3, 2}}, {{3}, {3}}, {{2, 3}, {3}}, {{2}, {2, 2, 3}}, {{2, 1, 2}, {2, 3}}, {{2, 1, 1, 2}, {2, 2, 2}}, {{1, 0}, {0, 2}}, {{0, 2}, {2, 2}},
	} {
		Add(fmt.Sprint("matmul", shapes), "x @ y", func(x ...T) T { return x[0].MatMul(x[1]) }, Reals(shapes[0]...), Reals(shapes[1]...))
	}
	for equation, shapes := range map[string][][]int{
		"ij,jk": {{2, 3}, {3, 2}}, "ii": {{3, 3}}, "iij->ji": {{2, 2, 3}}, "i,j->ji": {{2}, {3}}, "bij,bkj->bk": {{2, 2, 2}, {1, 2, 2}},
		"...ij,...j->...i": {{2, 1, 2, 2}, {2, 2}}, "ij,jk,ki->": {{2, 2}, {2, 1}, {1, 2}}, ",i": {{}, {2}}, "ij,jk->k": {{2, 0}, {0, 2}},
	} {
		inputs := make([]Input, len(shapes))
		for i, shape := range shapes {
			inputs[i] = Reals(shape...)
		}
		Add("einsum "+equation, fmt.Sprintf("torch.einsum(%q, *inputs)", equation), func(x ...T) T { return tensor.Einsum(equation, x...) }, inputs...)
	}
	Add("linear", "F.linear(x, y, z)", primitive(func(in []*engine.Value) *engine.Value { return ops.Linear(in[0], in[1], in[2]) }),
		Reals(2, 1, 3), Reals(2, 3), Reals(2))
	signed, unsigned := func(shape ...int) Input { return Input{shape, -128, 128, tensor.Int8} }, func(shape ...int) Input { return Input{shape, 0, 256, tensor.Uint8} }
	Add("integer_matmul", "(x.int() - z[:, None]) @ y.int()", primitive(func(in []*engine.Value) *engine.Value { return ops.IntegerMatMul(in[0], in[1], in[2], nil) }),
		unsigned(2, 2, 5), signed(5, 3), unsigned(2))
	Add("integer_matmul/stacks", "x.int() @ (y.int() - z)", primitive(func(in []*engine.Value) *engine.Value { return ops.IntegerMatMul(in[0], in[1], nil, in[2]) }),
		signed(5), unsigned(2, 5, 3), unsigned(3))

	geometry := kernel.Geometry{Stride: [2]int{2, 1}, Padding: [2]int{1, 0}, Dilation: [2]int{1, 2}, Groups: 2}
	conv := primitive(func(in []*engine.Value) *engine.Value { return ops.Conv("Conv", in[0], in[1], in[2], geometry) })
	Add("conv", "F.conv2d(x, y, z, (2, 1), (1, 0), (1, 2), 2)", conv, Reals(1, 2, 2, 3), Reals(2, 1, 2, 2), Reals(2))
	Add("conv/no_images", "F.conv2d(x, y, z, (2, 1), (1, 0), (1, 2), 2)", conv, Reals(0, 2, 2, 3), Reals(2, 1, 2, 2), Reals(2))
	Add("conv_transpose", "F.conv_transpose2d(x, y, z, (2, 1), (1, 0), (1, 1), 2, (1, 2))", primitive(func(in []*engine.Value) *engine.Value {
		return ops.ConvTranspose("ConvTranspose", in[0], in[1], in[2], geometry, [2]int{1, 1})
	}), Reals(1, 2, 2, 1), Reals(2, 1, 2, 2), Reals(2))

	window := kernel.Window{Size: [2]int{2, 2}, Stride: [2]int{1, 2}, Padding: [2]int{1, 0}, Dilation: [2]int{1, 1}}
	Add("max_pool", "F.max_pool2d(x, 2, (1, 2), (1, 0), ceil_mode=True)", primitive(func(in []*engine.Value) *engine.Value {
		return ops.MaxPool("MaxPool", in[0], window, true)
	}), Reals(1, 2, 2, 3))
	Add("avg_pool", "F.avg_pool2d(x, 2, (1, 2), (1, 0), True)", primitive(func(in []*engine.Value) *engine.Value {
		return ops.AvgPool("AvgPool", in[0], kernel.AvgPool{Window: window, CountPadding: true}, true)
	}), Reals(1, 2, 2, 3))

	Add("cross_entropy", "F.cross_entropy(x, y)", func(x ...T) T { return nn.CrossEntropy(x[0], x[1]) }, Reals(3, 3), Indices(3, 3))
	Add("mse", "F.mse_loss(x, y)", func(x ...T) T { return nn.MSE(x[0], x[1]) }, Reals(2, 2), Reals(2, 2))
}
