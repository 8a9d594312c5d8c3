package ops

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// RowNorm normalises x over its last dims, which must have the given shape, then applies a weight
// and a bias of that shape. Either may be nil.
func RowNorm(x value, shape []int, weight, bias value, spec kernel.RowNorm) value {
	op := rowNorm(spec)
	lead := x.Rank() - len(shape)
	if lead < 0 || !slices.Equal(x.Shape()[lead:], shape) {
		panic(engine.Refuse(op.Name(), []value{x}, "the input's last dims must be %v", slices.Clone(shape)))
	}
	rows, _ := raw.Count(x.Shape()[:lead])
	n, _ := raw.Count(shape)
	vector := func(v value, otherwise float64) value {
		if v == nil {
			return engine.Filled(x, otherwise, n)
		}
		if !slices.Equal(v.Shape(), shape) {
			panic(engine.Refuse(op.Name(), []value{x, v}, "the weight and the bias must have the shape %v", slices.Clone(shape)))
		}
		return Reshape(v, n)
	}
	in, dtype := forKernel(Reshape(x, rows, n), vector(weight, 1), vector(bias, 0))
	y := fuseOne(op, spec.Name(), RowMajor(in[0]), RowMajor(in[1]), RowMajor(in[2]))
	return Reshape(Cast(y, dtype), x.Shape()...)
}

type rowNorm kernel.RowNorm

func (op rowNorm) Name() string {
	if op.Center {
		return "LayerNorm"
	}
	return "RMSNorm"
}

func (op rowNorm) compose(in []value) []value {
	x := in[0]
	if op.Center {
		x = Sub(x, Mean(x, Along(1)))
	}
	variance := MapScalar(scalar.Add, Mean(Map(scalar.Square, x), Along(1)), op.Epsilon)
	return []value{Add(Mul(Mul(x, Map(scalar.Rsqrt, variance)), in[1]), in[2])}
}

func (rowNorm) Shape(out results, in []value) {
	out.New(in[0].DType(), in[0].Shape()...)
	out.New(raw.Float64, in[0].Shape()[0], 2)
}

func (op rowNorm) Run(out, in tensors) { kernel.Call(kernel.RowNorm(op), out, in) }

func (op rowNorm) gradients(n node, g []value, _ []bool) []value {
	return engine.ApplyConstants(nil, rowNormGradOp(op), RowMajor(g[0]), n.In[0], n.In[1], n.Out[1])
}

type rowNormGradOp kernel.RowNormGrad

func (op rowNormGradOp) Name() string { return rowNorm(op).Name() }

func (rowNormGradOp) Shape(out results, in []value) {
	rows, weight := in[1], in[2]
	out.New(rows.DType(), rows.Shape()...)
	out.New(rows.DType(), weight.Size())
	out.New(rows.DType(), weight.Size())
}

func (op rowNormGradOp) Run(out, in tensors) { kernel.Call(kernel.RowNormGrad(op), out, in) }
