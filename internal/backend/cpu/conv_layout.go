package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// layoutCopies lends a kernel its operands in the layout that it needs, copying those in another.
type layoutCopies struct {
	count int
	made  [4]struct{ copied, target *raw.Tensor }
}

// hasStrides reports whether t is laid out by strides. Nil means row-major.
func hasStrides(t *raw.Tensor, strides []int) bool {
	if strides == nil {
		return t.Contiguous()
	}
	for axis, n := range t.Shape() {
		if n > 1 && t.Strides()[axis] != strides[axis] {
			return false
		}
	}
	return true
}

func (l *layoutCopies) scratch(like *raw.Tensor, strides []int, target *raw.Tensor) *raw.Tensor {
	memory := raw.Buffer{Host: pool.Get(like.Size() * like.DType().Size())}
	copied := raw.Wrap(Backend.Host(), memory, like.DType(), like.Shape(), strides)
	l.made[l.count].copied, l.made[l.count].target = copied, target
	l.count++
	return copied
}

func (l *layoutCopies) input(t *raw.Tensor, strides []int) *raw.Tensor {
	if hasStrides(t, strides) {
		return t
	}
	copied := l.scratch(t, strides, nil)
	Backend.Run(kernel.Copy{}, kernel.Args{In: kernel.In{t}, Out: kernel.Out{copied}})
	return copied
}

// output returns a tensor whose contents finish leaves in t.
func (l *layoutCopies) output(t *raw.Tensor, strides []int) *raw.Tensor {
	if hasStrides(t, strides) {
		return t
	}
	return l.scratch(t, strides, t)
}

func (l *layoutCopies) inputImage(t *raw.Tensor) *raw.Tensor {
	strides := raw.ChannelsLast([4]int(t.Shape()))
	return l.input(t, strides[:])
}

func (l *layoutCopies) outputImage(t *raw.Tensor) *raw.Tensor {
	strides := raw.ChannelsLast([4]int(t.Shape()))
	return l.output(t, strides[:])
}

func (l *layoutCopies) finish() {
	for _, made := range l.made[:l.count] {
		if made.target != nil {
			Backend.Run(kernel.Copy{}, kernel.Args{In: kernel.In{made.copied}, Out: kernel.Out{made.target}})
		}
		pool.Put(made.copied.Bytes())
	}
}

// registerImageKernel registers a kernel's float32 and float64 forms.
func registerImageKernel[S kernel.Spec](single, double func(S, kernel.Args) bool) {
	kernel.Register(Backend, func(k S, a kernel.Args) bool {
		dtype := a.Out[0].DType()
		return dtype == raw.Float32 && single(k, a) || dtype == raw.Float64 && double(k, a)
	})
}

// simplifyWindow resets the steps that are never taken, which may be too large to compute with.
// It reports false if the padded image is still nearly all zeros that no window sees: that is
// work for the reference, whose cost does not grow with them.
func simplifyWindow(w *kernel.Window, x, y *raw.Tensor) bool {
	padded, seen := 1.0, 1.0
	for dim := range 2 {
		inputs, outputs := x.Shape()[2+dim], y.Shape()[2+dim]
		if outputs == 1 {
			w.Stride[dim] = 1
		}
		if w.Size[dim] == 1 {
			w.Dilation[dim] = 1
		}
		padded *= float64(inputs) + 2*float64(w.Padding[dim])
		seen *= float64(inputs) + float64(outputs)*float64(min(w.Size[dim], inputs+64))
	}
	return padded <= 1024*seen
}
