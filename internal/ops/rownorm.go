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
	return Reshape(fuse(op, spec, Reshape(x, rows, n), vector(weight, 1), vector(bias, 0))[0], x.Shape()...)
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

func (op rowNorm) Forward(in []value) []value {
	f, x := engine.Enter(op.Name(), in...), in[0]
	out := kernel.Out{f.New(x.DType(), x.Shape()...), f.New(raw.Float64, x.Shape()[0], 2)}
	return runFused(f, kernel.RowNorm(op), out, RowMajor(x), RowMajor(in[1]), RowMajor(in[2]))
}

func (op rowNorm) gradients(n node, g []value, _ []bool) []value {
	x, weight, statistics := n.In[0], n.In[1], n.Out[1]
	f := engine.Enter(op.Name(), g[0], x, weight, statistics)
	var out kernel.Out
	for i, v := range n.In {
		out[i] = f.New(v.DType(), v.Shape()...)
	}
	return runFused(f, kernel.RowNormGrad(op), out, RowMajor(g[0]), RowMajor(x), RowMajor(weight), statistics)
}
