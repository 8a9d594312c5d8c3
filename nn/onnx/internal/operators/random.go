package operators

import (
	"cmp"

	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

var random = table{
	"RandomUniform": {"shape!", uniform}, "RandomUniformLike": {"x#", uniform},
	"RandomNormal": {"shape!", normal}, "RandomNormalLike": {"x#", normal},
	"Bernoulli": {"x", func(n *Node) Func {
		seeded, dtype := n.seeded(), n.dtype("dtype", 0)
		return func(p *nn.Pass, in []T) []T {
			return []T{tensor.Bernoulli(seeded(p).Generator(), in[0]).Cast(cmp.Or(dtype, in[0].DType()))}
		}
	}},
	"Multinomial": {"x", func(n *Node) Func {
		seeded, dtype, count := n.seeded(), n.dtype("dtype", tensor.Int32), n.count("sample_size", 1)
		return func(p *nn.Pass, in []T) []T {
			return []T{tensor.Multinomial(seeded(p).Generator(), in[0].Softmax(-1), count, true).Cast(dtype)}
		}
	}},
	"Dropout": {"x ratio?! training_mode?! > 2", dropout},
}

func uniform(n *Node) Func {
	low, high := n.float("low", 0), n.float("high", 1)
	return drawn(n, tensor.Spec.Rand, high-low, low)
}

func normal(n *Node) Func {
	return drawn(n, tensor.Spec.Randn, n.float("scale", 1), n.float("mean", 0))
}

func drawn(n *Node, draw func(tensor.Spec, ...int) T, scale, shift float64) Func {
	seeded, dtype, like := n.seeded(), n.dtype("dtype", 0), n.bound.Inputs[0].Role.Has(ShapeOnly)
	return func(p *nn.Pass, in []T) []T {
		s, shape := in[0].Spec(), in[0].Shape()
		if !like {
			s.DType, shape = tensor.Float32, Ints(in[0])
		}
		s.DType, s.Generator = cmp.Or(dtype, s.DType), seeded(p).Generator()
		return []T{draw(s, shape...).MulScalar(scale).AddScalar(shift)}
	}
}

func dropout(n *Node) Func {
	seeded, floatMask, withMask := n.seeded(), n.Opset < 10, n.wanted() > 1
	return func(p *nn.Pass, in []T) []T {
		x, rate := in[0], floatOr(in[1], 0.5)
		y, kept := x, filled(x, 1, x.Shape()...)
		if IntOr(in[2], 0) != 0 && rate != 0 {
			Require(rate > 0 && rate < 1 && x.DType().IsFloat(), "it takes floats, and a ratio in [0, 1)")
			key := (*train.Pass)(seeded(p)).Key()
			if y = wrap(ops.Dropout(unwrap(x), rate, key)); withMask { // the ones come from x, so that a trace draws them anew
				kept = wrap(ops.Dropout(unwrap(x.IsNaN().Or(kept).Cast(x.DType())), rate, key))
			}
		}
		if !withMask {
			return []T{y}
		}
		return []T{y, kept.Cast(tensor.Bool).Cast(pick(floatMask, x.DType(), tensor.Bool))}
	}
}
