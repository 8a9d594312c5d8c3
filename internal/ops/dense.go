package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// Linear returns x·weightᵀ + bias over the last axis of x. The bias may be nil. It follows mixed precision.
func Linear(x, weight, bias value) value { return LinearMap(nil, x, weight, bias) }

// LinearMap is Linear followed by a function of one argument, or by none if f is nil.
func LinearMap(f *scalar.Function, x, weight, bias value) value {
	dtype := raw.Promote(x.DType(), weight.DType())
	if bias != nil {
		dtype = raw.Promote(dtype, bias.DType())
	}
	if half := loweredType(dtype, x, weight); half != 0 {
		x, weight = Cast(x, half), Cast(weight, half)
	}
	return LinearAs(dtype, f, x, weight, bias)
}

// LinearAs is LinearMap with a product of the given dtype, as in MatMulAs.
func LinearAs(dtype raw.DType, f *scalar.Function, x, weight, bias value) value {
	shape, sizes := x.Shape(), weight.Shape()
	switch {
	case len(sizes) != 2 || bias != nil && (bias.Rank() != 1 || bias.Size() != sizes[0]):
		panic(engine.Refuse("Linear", []value{x, weight, bias}, "the weight must be [out, in] and the bias [out]"))
	case len(shape) == 0 || shape[len(shape)-1] != sizes[1]:
		panic(engine.Refuse("Linear", []value{x, weight}, "the input's last dim must have the %d features that the weight takes", sizes[1]))
	}
	in, suitsDense := []value{foldRows(x), weight, bias}, dtype >= raw.Float32
	if bias == nil {
		in = in[:2]
	}
	for i, v := range in {
		if v.DType() != dtype {
			in[i] = factorOf(dtype, v)
		}
		suitsDense = suitsDense && in[i].DType() == dtype && in[i].Raw().Contiguous()
	}
	if suitsDense {
		return unfoldRows(fuseOne(dense{f}, kernel.Dense{}.Name(), in...), x)
	}
	return unfoldRows(mapIfAny(f, linearOp.as(dtype, in...)), x)
}

func mapIfAny(f *scalar.Function, x value) value {
	if f == nil {
		return x
	}
	return Map(f, x)
}

var linearOp = productOp{transposeB: true}

// dense is a linear layer and its optional activation. In a small model, nodes and kernel calls cost
// more than the arithmetic. It takes the rows, the weight and perhaps a bias.
type dense struct{ f *scalar.Function }

func (dense) Name() string { return linearOp.Name() }

func (op dense) compose(in []value) []value {
	return []value{mapIfAny(op.f, engine.Apply(linearOp, in...))}
}

// Shape gives the activation's argument as a second result. ReLU needs none: its slope is the same
// at its result as at its argument.
func (op dense) Shape(out results, in []value) {
	dtype, rows, columns := in[0].DType(), in[0].Shape()[0], in[1].Shape()[0]
	out.New(dtype, rows, columns)
	if op.f != nil && op.f != scalar.ReLU {
		out.New(dtype, rows, columns)
	}
}

func (op dense) Run(out, in tensors) { kernel.Call(kernel.Dense{Func: op.f}, out, in) }

func (op dense) gradients(n node, cotangents []value, needed []bool) []value {
	g, argument := cotangents[0], n.Out[len(n.Out)-1]
	gradients := engine.Reuse(cotangents, len(n.In))
	if needed[1] && g.Raw().Contiguous() {
		grad := denseGradOp{f: op.f, ofRows: needed[0], ofBias: len(needed) == 3 && needed[2]}
		in := []value{g, n.In[0], n.In[1], argument}
		if op.f == nil {
			in = in[:3]
		}
		found := engine.ApplyConstants(make([]value, 0, 3), grad, in...)
		gradients[0], gradients[1] = found[2], found[0]
		if grad.ofBias {
			gradients[2] = found[1]
		}
		return gradients
	}
	if op.f != nil {
		g = chain(g, op.f, scalar.Order{1}, argument)
	}
	for i := range gradients {
		if needed[i] {
			gradients[i] = linearOp.VJP(n, i, g)
		}
	}
	return gradients
}

// denseGradOp is kernel.DenseGrad.
type denseGradOp struct {
	f              *scalar.Function
	ofRows, ofBias bool
}

func (denseGradOp) Name() string { return linearOp.Name() }

func (op denseGradOp) Shape(out results, in []value) {
	dtype, rows, weight := in[0].DType(), in[1].Shape(), in[2].Shape()
	out.New(dtype, weight...)
	out.NewIf(op.ofBias, dtype, weight[0])
	out.NewIf(op.ofRows, dtype, rows...)
}

func (op denseGradOp) Run(out, in tensors) { kernel.Call(kernel.DenseGrad{Func: op.f}, out, in) }
