package ops

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// pooledShape checks a window against an image. With ceil, a last window may overhang.
func pooledShape(op string, image []int, w kernel.Window, ceil bool) [4]int {
	refuse := func(format string, args ...any) *fault.Error {
		return fault.With(fault.New(op, format, args...), image)
	}
	if len(image) != 4 {
		panic(refuse("the input must be [batch, channels, height, width]"))
	}
	if err := checkMoves(w.Stride, w.Padding, w.Dilation); err != nil {
		panic(refuse("%w", err))
	}
	shape := [4]int(image)
	if shape[2]*shape[3] > math.MaxInt32 {
		panic(refuse("the image has more than 2^31 pixels"))
	}
	for axis := range 2 {
		size, stride, padding := shape[2+axis], w.Stride[axis], w.Padding[axis]
		if w.Size[axis] < 1 || w.Size[axis] > maxReach || padding > w.Size[axis]/2 {
			panic(refuse("the window %v must be positive, and at least twice the padding %v", w.Size, w.Padding))
		}
		room := size + 2*padding - (w.Size[axis]-1)*w.Dilation[axis] - 1
		if ceil {
			room += stride - 1
		}
		if room < 0 || size == 0 || padding > 0 && size < w.Dilation[axis] {
			panic(refuse("the window %v is larger than the padded input", w.Size))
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
	shape := pooledShape(op, x.Shape(), w, ceil)
	if dtype := x.DType(); !dtype.IsFloat() {
		return Cast(MaxPool(op, Cast(x, raw.Float64), w, ceil), dtype)
	}
	return engine.ApplyMulti(make([]value, 0, 2), maxPoolOp{w, shape, engine.Tracked(x), ceil}, x)[0]
}

// maxPoolOp gives the maxima, and where each lies if a derivative may be asked for.
type maxPoolOp struct {
	window  kernel.Window
	shape   [4]int
	tracked bool
	ceil    bool
}

func (maxPoolOp) Name() string { return "MaxPool" }

func (op maxPoolOp) Shape(out results, in []value) {
	declareImage(out, in[0].DType(), op.shape)
	if op.tracked {
		declareImage(out, raw.Int32, op.shape)
	}
}

func (op maxPoolOp) Batch(s samples) []value {
	op.shape = timesSamples(s, op.shape, 0)
	return batchMerged(op, s)
}

func (op maxPoolOp) Run(out, in tensors) { kernel.Call(kernel.MaxPool{Window: op.window}, out, in) }

func (op maxPoolOp) VJP(n node, g []value, _ []bool) []value {
	return []value{engine.Apply(unpoolOp{op.window, [4]int(n.In[0].Shape())}, g[0], n.Out[1])}
}

func (maxPoolOp) JVP(n node, t []value) []value { return []value{atWinners(t[0], n.Out[1])} }

// atWinners picks the elements of an image at the places where the maxima lay.
func atWinners(image, winners value) value {
	planes := func(image value) value {
		s := image.Shape()
		return Reshape(image, s[0], s[1], s[2]*s[3])
	}
	return Reshape(Gather(planes(image), 2, Cast(planes(winners), raw.Int64)), winners.Shape()...)
}

// unpoolOp takes values and the places of the maxima, and sends each value to its place.
type unpoolOp struct {
	window kernel.Window
	shape  [4]int
}

func (unpoolOp) Name() string                        { return "MaxPool" }
func (unpoolOp) VJP(n node, _ int, g value) value    { return atWinners(g, n.In[1]) }
func (op unpoolOp) JVP(n node, _ int, t value) value { return engine.Apply(op, t, n.In[1]) }

func (op unpoolOp) Shape(out results, in []value) { declareImage(out, in[0].DType(), op.shape) }

func (op unpoolOp) Batch(s samples) []value {
	op.shape = timesSamples(s, op.shape, 0)
	return batchMerged(op, s)
}

func (op unpoolOp) Run(out, in tensors) { kernel.Call(kernel.MaxPoolGrad{Window: op.window}, out, in) }

// AvgPool returns the mean of each window.
func AvgPool(op string, x value, spec kernel.AvgPool, ceil bool) value {
	return engine.Apply(avgPoolOp{spec: spec, shape: pooledShape(op, x.Shape(), spec.Window, ceil), ceil: ceil}, Cast(x, FloatType(x.DType())))
}

type avgPoolOp struct {
	spec       kernel.AvgPool
	shape      [4]int
	transposed bool
	ceil       bool
}

func (avgPoolOp) Name() string                        { return "AvgPool" }
func (op avgPoolOp) JVP(_ node, _ int, t value) value { return engine.Apply(op, t) }

func (op avgPoolOp) Shape(out results, in []value) { declareImage(out, in[0].DType(), op.shape) }

func (op avgPoolOp) Batch(s samples) []value {
	op.shape = timesSamples(s, op.shape, 0)
	return batchMerged(op, s)
}

func (op avgPoolOp) Run(out, in tensors) {
	if op.transposed {
		kernel.Call(kernel.AvgPoolGrad(op.spec), out, in)
	} else {
		kernel.Call(op.spec, out, in)
	}
}

func (op avgPoolOp) VJP(n node, _ int, g value) value {
	return engine.Apply(avgPoolOp{op.spec, [4]int(n.In[0].Shape()), !op.transposed, op.ceil}, g)
}
