package ops

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// pooledShape checks a window against an image. With ceil, a last window may overhang.
func pooledShape(op string, x value, w kernel.Window, ceil bool) [4]int {
	in := []value{x}
	if x.Rank() != 4 {
		panic(engine.Refuse(op, in, "the input must be [batch, channels, height, width]"))
	}
	checkMoves(op, in, w.Stride, w.Padding, w.Dilation)
	shape := [4]int(x.Shape())
	if shape[2]*shape[3] > math.MaxInt32 {
		panic(engine.Refuse(op, in, "the image has more than 2^31 pixels"))
	}
	for axis := range 2 {
		size, stride, padding := shape[2+axis], w.Stride[axis], w.Padding[axis]
		if w.Size[axis] < 1 || w.Size[axis] > maxReach || padding > w.Size[axis]/2 {
			panic(engine.Refuse(op, in, "the window %v must be positive, and at least twice the padding %v", w.Size, w.Padding))
		}
		room := size + 2*padding - (w.Size[axis]-1)*w.Dilation[axis] - 1
		if ceil {
			room += stride - 1
		}
		if room < 0 || size == 0 || padding > 0 && size < w.Dilation[axis] {
			panic(engine.Refuse(op, in, "the window %v is larger than the padded input", w.Size))
		}
		count := room/stride + 1
		if (count-1)*stride >= size+padding { // a window must start inside the image
			count--
		}
		shape[2+axis] = count
	}
	return shape
}

// MaxPool returns the maximum of each window.
func MaxPool(op string, x value, w kernel.Window, ceil bool) value {
	shape := pooledShape(op, x, w, ceil)
	if dtype := x.DType(); !dtype.IsFloat() {
		return Cast(MaxPool(op, Cast(x, raw.Float64), w, ceil), dtype)
	}
	return engine.Apply(&maxPoolOp{window: w, shape: shape, tracked: engine.Tracked(x)}, x)
}

type maxPoolOp struct {
	window  kernel.Window
	shape   [4]int
	tracked bool
	winners value // where each maximum lies; Forward sets it if a derivative may be asked for
}

func (*maxPoolOp) Name() string { return "MaxPool" }

func (op *maxPoolOp) Forward(f engine.Frame, in []value) *raw.Tensor {
	out := kernel.Out{NewImage(f, in[0].DType(), op.shape)}
	if op.tracked {
		out[1] = NewImage(f, raw.Int32, op.shape)
		op.winners = f.Result(out[1])
	}
	kernel.Run(kernel.MaxPool{Window: op.window}, kernel.Args{In: kernel.In{in[0].Raw()}, Out: out})
	return out[0]
}

func (op *maxPoolOp) VJP(n node, _ int, g value) value {
	return engine.Apply(unpoolOp{op, [4]int(n.In[0].Shape())}, g)
}

func (op *maxPoolOp) JVP(_ node, _ int, t value) value {
	planes := func(image value) value {
		s := image.Shape()
		return Reshape(image, s[0], s[1], s[2]*s[3])
	}
	return Reshape(Gather(planes(t), 2, Cast(planes(op.winners), raw.Int64)), op.shape[:]...)
}

// unpoolOp sends each value to where its window's maximum lay.
type unpoolOp struct {
	pool  *maxPoolOp
	shape [4]int
}

func (unpoolOp) Name() string                        { return "MaxPool" }
func (op unpoolOp) VJP(_ node, _ int, g value) value { return op.pool.JVP(nil, 0, g) }
func (op unpoolOp) JVP(_ node, _ int, t value) value { return engine.Apply(op, t) }

func (op unpoolOp) Forward(f engine.Frame, in []value) *raw.Tensor {
	op.pool.winners.Live(f.Op)
	return engine.Compute(kernel.MaxPoolGrad{Window: op.pool.window}, NewImage(f, in[0].DType(), op.shape), in[0], op.pool.winners)
}

// AvgPool returns the mean of each window.
func AvgPool(op string, x value, spec kernel.AvgPool, ceil bool) value {
	return engine.Apply(avgPoolOp{spec: spec, shape: pooledShape(op, x, spec.Window, ceil)}, Cast(x, FloatType(x.DType())))
}

type avgPoolOp struct {
	spec       kernel.AvgPool
	shape      [4]int
	transposed bool
}

func (avgPoolOp) Name() string                        { return "AvgPool" }
func (op avgPoolOp) JVP(_ node, _ int, t value) value { return engine.Apply(op, t) }

func (op avgPoolOp) Forward(f engine.Frame, in []value) *raw.Tensor {
	out := NewImage(f, in[0].DType(), op.shape)
	if op.transposed {
		return engine.Compute(kernel.AvgPoolGrad(op.spec), out, in...)
	}
	return engine.Compute(op.spec, out, in...)
}

func (op avgPoolOp) VJP(n node, _ int, g value) value {
	return engine.Apply(avgPoolOp{op.spec, [4]int(n.In[0].Shape()), !op.transposed}, g)
}
