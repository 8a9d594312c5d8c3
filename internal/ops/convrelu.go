package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// Pooling is a max pooling that follows a convolution.
type Pooling struct {
	Name   string // for messages
	Window kernel.Window
	Ceil   bool
}

// ConvReLU is Conv followed by ReLU, and then by MaxPool unless pooling is nil.
func ConvReLU(op string, x, weight, bias value, g kernel.Geometry, pooling *Pooling) value {
	f := convReLU{conv: planConv(op, x, weight, bias, g)}
	return convolve(x, weight, bias, func(in []value) value {
		in, dtype := forKernel(in...)
		if pooling != nil {
			shape := pooledShape(pooling.Name, f.conv.shape[:], pooling.Window, pooling.Ceil)
			f.pooled, f.pool = true, maxPoolOp{pooling.Window, shape, engine.Tracked(in...), pooling.Ceil}
		}
		return Cast(fuseOne(f, kernel.Conv{}.Name(), in...), dtype)
	})
}

// convReLU takes an image, weights and perhaps a bias. The image before pooling is never kept.
type convReLU struct {
	conv   convOp
	pool   maxPoolOp
	pooled bool
}

func (op convReLU) Name() string { return op.conv.Name() }

func (op convReLU) compose(in []value) []value {
	y := Map(scalar.ReLU, engine.Apply(op.conv, in...))
	if op.pooled {
		y = engine.ApplyMulti(nil, op.pool, y)[0]
	}
	return []value{y}
}

func (op convReLU) Shape(out results, in []value) {
	if op.pooled {
		op.pool.Shape(out, in)
	} else {
		op.conv.Shape(out, in)
	}
}

func (op convReLU) Run(out, in tensors) {
	spec := kernel.Conv{Geometry: op.conv.Geometry, ReLU: true}
	if !op.pooled {
		kernel.Call(spec, out, in)
		return
	}
	shape := op.conv.shape
	scratch := kernel.Scratch(in[0].Place(), in[0].DType(), shape[0], shape[2], shape[3], shape[1])
	defer scratch.Storage().Release()
	op.pool.Run(out, tensors{kernel.Compute(spec, scratch.Permute(0, 3, 1, 2), in...)})
}

// gradients takes the slope of ReLU and the bias's gradient on the pooled image, which is smaller:
// a maximum commutes with both.
func (op convReLU) gradients(n node, cotangents []value, needed []bool) []value {
	g, gradients := throughReLU(cotangents[0], n.Out[0]), make([]value, len(n.In))
	if len(needed) == 3 && needed[2] {
		gradients[2] = op.conv.VJP(n, 2, g)
	}
	if op.pooled && (needed[0] || needed[1]) {
		g = engine.Apply(unpoolOp{op.pool.window, op.conv.shape}, g, n.Out[1])
	}
	for i := range 2 {
		if needed[i] {
			gradients[i] = op.conv.VJP(n, i, g)
		}
	}
	return gradients
}

// throughReLU multiplies a cotangent by the slope of ReLU, which is the same at its result y as at its argument.
func throughReLU(g, y value) value { return chain(g, scalar.ReLU, scalar.Order{1}, y) }
