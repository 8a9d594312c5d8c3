package operators

import (
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/linalg"
)

var products = table{
	"MatMul": {"a b+", func(n *Node) Func {
		layer := &Layer{Weight: 1, Transposed: true}
		n.bound.Layer = layer
		return func(p *nn.Pass, in []T) []T {
			if layer.Module != nil {
				return []T{layer.Module.Forward(p, in[0])}
			}
			return []T{in[0].MatMul(in[1])}
		}
	}},
	"Gemm": {"a b+ c?+", gemm},
	"Einsum": {"x*", func(n *Node) Func {
		equation := n.text("equation")
		return one(func(in []T) T {
			y := tensor.Einsum(equation, in...)
			return y.Cast(pick(y.DType().IsFloat(), y.DType(), in[0].DType()))
		})
	}},
	"Det": {"x", func(*Node) Func { return wide(one(func(in []T) T { return linalg.Det(in[0]) })) }},
}

func gemm(n *Node) Func {
	alpha, beta, transposeA := n.float("alpha", 1), n.float("beta", 1), n.Flag("transA", 0)
	layer := &Layer{Weight: 1, Transposed: !n.Flag("transB", 0)}
	unscaled := alpha == 1 && beta == 1
	if n.bound.Layer = layer; unscaled {
		layer.Bias = 2
	}
	return func(p *nn.Pass, in []T) []T {
		a, b, c := in[0], in[1], in[2]
		Require(a.Rank() == 2 && (b == nil || b.Rank() == 2) && (c == nil || c.Rank() <= 2), "its inputs must be matrices")
		if transposeA {
			a = a.T()
		}
		if b != nil && layer.Transposed {
			b = b.T()
		}
		var y T
		switch {
		case layer.Module != nil:
			y = layer.Module.Forward(p, a)
		case unscaled && c != nil && c.Rank() == 1 && c.Dim(0) == b.Dim(0):
			return []T{wrap(ops.Linear(unwrap(a), unwrap(b), unwrap(c)))}
		default:
			y = a.MatMul(b.T())
		}
		result := scaled(y, alpha)
		if c != nil && beta != 0 {
			result = result.Add(scaled(c, beta).Expand(y.Shape()...))
		}
		return []T{result.Cast(y.DType())}
	}
}
