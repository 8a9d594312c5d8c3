package ops

import (
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/kernel"
	"github.com/adjoint-go/adjoint/internal/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// Linear returns x·weightᵀ + bias over the last axis of x. The bias may be nil.
func Linear(x, weight, bias value) value { return linear(x, weight, bias, false) }

// LinearReLU is Linear followed by ReLU, in one kernel.
func LinearReLU(x, weight, bias value) value {
	if !x.DType().IsFloat() {
		return Map(scalar.ReLU, Linear(x, weight, bias))
	}
	return linear(x, weight, bias, true)
}

func linear(x, weight, bias value, relu bool) value {
	shape, sizes := x.Shape(), weight.Shape()
	switch {
	case len(sizes) != 2 || bias != nil && (bias.Rank() != 1 || bias.Size() != sizes[0]):
		panic(engine.Refuse("Linear", []value{x, weight, bias}, "the weight must be [out, in] and the bias [out]"))
	case len(shape) == 0 || shape[len(shape)-1] != sizes[1]:
		panic(engine.Refuse("Linear", []value{x, weight}, "the input's last dim must have the %d features that the weight takes", sizes[1]))
	}
	in := promoted(foldRows(x), weight, bias)
	if relu {
		return unfoldRows(rectified(engine.Apply(linearReLUOp{}, in...)), x)
	}
	return unfoldRows(engine.Apply(linearOp{}, in...), x)
}

// linearOp is the product of a matrix and a transposed one, plus an optional bias.
type linearOp struct{}

var byTransposed = productOp{transposeB: true}

func (linearOp) Name() string { return byTransposed.Name() }

func (linearOp) Forward(f engine.Frame, in []value) *raw.Tensor {
	return byTransposed.run(kernel.MatMul{}, f, in)
}

func (linearOp) VJP(n node, i int, g value) value { return byTransposed.VJP(n, i, g) }
func (linearOp) JVP(n node, i int, t value) value { return byTransposed.JVP(n, i, t) }

func (op linearOp) JointVJP(n node, g value, needed [3]bool) (cotangents [3]value, ok bool) {
	x, weight := n.In[0].Raw(), n.In[1].Raw()
	dtype := x.DType()
	if !needed[1] || dtype != ComputeType(dtype) || x.Size() == 0 || weight.Size() == 0 ||
		!x.Contiguous() || !weight.Contiguous() || !g.Raw().Contiguous() || !kernel.Of(x.Place()).Offers(kernel.LinearGrad{}.Name()) {
		return cotangents, false
	}
	f := engine.Enter(op.Name(), g, n.In[0], n.In[1])
	rooms := new([2]engine.Room) // not for x's cotangent, which the other two would keep alive
	var out kernel.Out
	out[0] = f.NewIn(&rooms[0], dtype, weight.Shape()...)
	if needed[2] {
		out[1] = f.NewIn(&rooms[1], dtype, weight.Shape()[0])
	}
	var roomOfX *engine.Room
	if needed[0] {
		roomOfX = new(engine.Room)
		out[2] = f.NewIn(roomOfX, dtype, x.Shape()...)
	}
	kernel.Run(kernel.LinearGrad{}, kernel.Args{In: kernel.In{g.Raw(), x, weight}, Out: out})
	return [3]value{f.ResultIn(roomOfX, out[2]), f.ResultIn(&rooms[0], out[0]), f.ResultIn(&rooms[1], out[1])}, true
}

// linearReLUOp leaves the slope of its ReLU to rectified.
type linearReLUOp struct{ linearOp }

func (linearReLUOp) Forward(f engine.Frame, in []value) *raw.Tensor {
	return byTransposed.run(kernel.MatMul{ReLU: true}, f, in)
}
