package ops

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// GroupNorm normalises each group of channels of each example of x [batch, channels, ...], then applies
// a weight and a bias to each channel. Either may be nil. The caller has checked that the groups divide the channels.
func GroupNorm(op string, x, weight, bias value, spec kernel.GroupNorm) value {
	channels := x.Shape()[1]
	vector := func(v value, otherwise float64) value {
		if v == nil {
			return engine.Filled(x, otherwise, channels)
		}
		if !slices.Equal(v.Shape(), []int{channels}) {
			panic(engine.Refuse(op, []value{x, v}, "the weight and the bias must have the shape [%d]", channels))
		}
		return v
	}
	in, dtype := forKernel(x, vector(weight, 1), vector(bias, 0))
	return Cast(fuseOne(groupNorm{spec, op}, spec.Name(), in[0], RowMajor(in[1]), RowMajor(in[2])), dtype)
}

type groupNorm struct {
	spec kernel.GroupNorm
	name string
}

func (op groupNorm) Name() string { return op.name }

func (op groupNorm) compose(in []value) []value {
	x := in[0]
	size, _ := raw.Count(x.Shape()[1:])
	grouped := Reshape(x, x.Shape()[0], op.spec.Groups, size/op.spec.Groups)
	y := RowNorm(grouped, grouped.Shape()[2:], nil, nil, kernel.RowNorm{Center: true, Epsilon: op.spec.Epsilon})
	return []value{Add(Mul(Reshape(y, x.Shape()...), alongChannels(in[1], x)), alongChannels(in[2], x))}
}

func (op groupNorm) Shape(out results, in []value) {
	out.NewLike(in[0].DType(), in[0].Shape(), in[0])
	out.New(raw.Float64, in[0].Shape()[0], op.spec.Groups, 2)
}

func (op groupNorm) Run(out, in tensors) { kernel.Call(op.spec, out, in) }

func (op groupNorm) gradients(n node, g []value, _ []bool) []value {
	return engine.ApplyConstants(nil, groupNormGradOp(op), g[0], n.In[0], n.In[1], n.Out[1])
}

type groupNormGradOp groupNorm

func (op groupNormGradOp) Name() string { return op.name }

func (groupNormGradOp) Shape(out results, in []value) {
	x := in[1]
	out.NewLike(x.DType(), x.Shape(), x)
	out.New(x.DType(), x.Shape()[1])
	out.New(x.DType(), x.Shape()[1])
}

func (op groupNormGradOp) Run(out, in tensors) { kernel.Call(kernel.GroupNormGrad(op.spec), out, in) }
