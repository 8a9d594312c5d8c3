package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// A dense op is a linear layer and its activation as one node, with one kernel in each direction.
// In a small model, nodes and kernel calls cost more than the arithmetic. Its inputs are constants
// beneath the one tape that records it, so its rules may treat the activation's argument as one too.

// suitsDense reports whether a dense op can take operands of one dtype.
func suitsDense(in []value) bool {
	for _, v := range in {
		if t := v.Raw(); !t.Contiguous() || t.Size() == 0 {
			return false
		}
	}
	x := in[0].Raw()
	return x.DType() == ComputeType(x.DType()) && engine.RecordedOnce(in...) && kernel.Of(x.Place()).Offers(kernel.Dense{}.Name())
}

func newDenseOp(f *scalar.Function) engine.Op {
	if f == nil || f == scalar.ReLU {
		return denseOp{f}
	}
	return &savingDenseOp{denseOp: denseOp{f}}
}

// denseOp has no activation, or ReLU, whose slope is the same at its result as at its argument.
type denseOp struct{ f *scalar.Function }

func (denseOp) Name() string { return linearOp.Name() }

func (op denseOp) Forward(f engine.Frame, in []value) *raw.Tensor { return op.run(f, in, nil) }

func (op denseOp) run(f engine.Frame, in []value, argument *raw.Tensor) *raw.Tensor {
	args := kernel.Args{Out: kernel.Out{f.New(in[0].DType(), in[0].Shape()[0], in[1].Shape()[0]), argument}}
	for i, v := range in {
		args.In[i] = v.Raw()
	}
	kernel.Run(kernel.Dense{Func: op.f}, args)
	return args.Out[0]
}

// slope multiplies a cotangent or a tangent by the slope of the activation.
func (op denseOp) slope(n node, factor value) value {
	if op.f == nil {
		return factor
	}
	return chain(factor, op.f, scalar.Order{1}, argumentOf(n))
}

func (op denseOp) VJP(n node, i int, g value) value { return linearOp.VJP(n, i, op.slope(n, g)) }
func (op denseOp) JVP(n node, i int, t value) value { return op.slope(n, linearOp.JVP(n, i, t)) }

func (op denseOp) JointVJP(n node, g value, needed [3]bool) (cotangents [3]value, ok bool) {
	if !needed[1] || !g.Raw().Contiguous() {
		return cotangents, false
	}
	args := kernel.Args{In: kernel.In{g.Raw(), n.In[0].Raw(), n.In[1].Raw()}}
	if op.f != nil {
		args.In[3] = argumentOf(n).Live(op.Name())
	}
	f, inputOf := engine.Enter(op.Name(), g, n.In[0], n.In[1]), [...]int{1, 2, 0} // for each of the kernel's outputs
	var rooms [3]*engine.Room
	for out, i := range inputOf {
		if needed[i] {
			rooms[i] = new(engine.Room)
			args.Out[out] = f.NewIn(rooms[i], args.In[0].DType(), n.In[i].Raw().Shape()...)
		}
	}
	kernel.Run(kernel.DenseGrad{Func: op.f}, args)
	for out, i := range inputOf {
		if needed[i] {
			cotangents[i] = f.ResultIn(rooms[i], args.Out[out])
		}
	}
	return cotangents, true
}

// savingDenseOp serves one node, and holds the argument of its activation.
type savingDenseOp struct {
	denseOp
	room     engine.Room
	argument value
}

func (op *savingDenseOp) Forward(f engine.Frame, in []value) *raw.Tensor {
	argument := f.NewIn(&op.room, in[0].DType(), in[0].Shape()[0], in[1].Shape()[0])
	op.argument = f.ResultIn(&op.room, argument)
	return op.run(f, in, argument)
}

// argumentOf returns where a dense node's activation has its slope.
func argumentOf(n node) value {
	if op, ok := n.Op().(*savingDenseOp); ok {
		return op.argument
	}
	return n.Out[0]
}
