package nn

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/core/resample"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// Interpolation says how a resized tensor gets its values.
type Interpolation int

// The interpolations, with their names in PyTorch.
const (
	InterpolateNearest      Interpolation = iota // nearest: the element in which the new one begins
	InterpolateNearestExact                      // nearest-exact: the element that holds the new one's centre
	InterpolateLinear                            // linear, bilinear and trilinear
	InterpolateCubic                             // bicubic
	InterpolateArea                              // area: the mean of the elements that the new one overlaps
)

// AlignCorners makes linear or cubic interpolation keep the centres of the first and last elements in
// place. Without it their outer edges stay in place.
func AlignCorners() Option {
	return Option{"AlignCorners", func(s *settings) { s.alignCorners = true }}
}

// Antialias makes linear or cubic interpolation average over all that it shrinks, as torchvision and Pillow do.
func Antialias() Option { return Option{"Antialias", func(s *settings) { s.antialias = true }} }

// Interpolate resizes the last dims of x to the given sizes: two for images, three for volumes. It
// takes the options AlignCorners and Antialias. The nearest modes keep any dtype, and the others turn
// integers into floats.
func Interpolate(x *tensor.Tensor, mode Interpolation, size []int, opts ...Option) *tensor.Tensor {
	r := newResizer("Interpolate", mode, opts)
	if len(size) == 0 || len(size) > x.Rank() || slices.Min(size) < 1 {
		panic(refuse("Interpolate", []*tensor.Tensor{x}, "the size must have a positive number for each of the last dims, and is %v", size))
	}
	return r.resize("Interpolate", x, size, 0)
}

// Upsample resizes every dim of [batch, channels, ...] after the first two by one factor, and rounds the sizes down.
type Upsample struct {
	resizer resizer
	factor  float64
}

// NewUpsample returns a resizing layer. A factor below 1 shrinks. It takes the options of Interpolate.
func NewUpsample(factor float64, mode Interpolation, opts ...Option) *Upsample {
	if !(factor > 0) || math.IsInf(factor, 1) {
		panic(refuse("NewUpsample", nil, "the factor must be positive and finite, not %v", factor))
	}
	return &Upsample{newResizer("NewUpsample", mode, opts), factor}
}

// Forward implements Module.
func (u *Upsample) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	const op = "Upsample"
	if u.factor == 0 {
		panic(refuse(op, nil, "the layer is empty; make it with NewUpsample"))
	}
	if x.Rank() < 3 {
		panic(refuse(op, []*tensor.Tensor{x}, "the input must be [batch, channels, ...], with at least one dim to resize"))
	}
	size := x.Shape()[2:]
	for i, n := range size {
		scaled := float64(n) * u.factor
		if scaled < 1 || scaled > math.MaxInt32 {
			panic(refuse(op, []*tensor.Tensor{x}, "the factor %v gives dim %d the size %v", u.factor, 2+i, math.Floor(scaled)))
		}
		size[i] = int(scaled)
	}
	return p.Report(u, u.resizer.resize(op, p.adopt(x), size, u.factor))
}

// resizer makes the tables that PyTorch's interpolation amounts to.
type resizer struct {
	mode                    Interpolation
	alignCorners, antialias bool
}

func newResizer(op string, mode Interpolation, opts []Option) resizer {
	s := configure(op, opts, "AlignCorners", "Antialias")
	if mode < InterpolateNearest || mode > InterpolateArea {
		panic(refuse(op, nil, "%d is not an Interpolation", mode))
	}
	if len(opts) > 0 && mode != InterpolateLinear && mode != InterpolateCubic {
		panic(refuse(op, nil, "the option %s applies only to linear and cubic interpolation", opts[0].name))
	}
	return resizer{mode, s.alignCorners, s.antialias}
}

// resize takes the factor that the sizes came from, or 0 if they were given.
func (r resizer) resize(op string, x *tensor.Tensor, size []int, factor float64) *tensor.Tensor {
	first := x.Rank() - len(size)
	if _, err := raw.Count(append(x.Shape()[:first], size...)); err != nil {
		panic(refuse(op, []*tensor.Tensor{x}, "%w", err))
	}
	along := make([]ops.Resampling, len(size))
	for i, outputs := range size {
		inputs := x.Dim(first + i)
		if inputs == 0 {
			panic(refuse(op, []*tensor.Tensor{x}, "dim %d is empty, so there is nothing to interpolate", first+i))
		}
		step := float64(inputs) / float64(outputs)
		// Where a factor leaves a size as it is, PyTorch still applies it in only two modes.
		if factor != 0 && (inputs != outputs || r.mode == InterpolateNearestExact || r.mode == InterpolateCubic && !r.antialias) {
			step = 1 / factor
		}
		along[i] = ops.Resampling{Axis: first + i, Table: r.table(inputs, outputs, step)}
	}
	if r.mode > InterpolateNearestExact { // even where the size stays
		x = x.Cast(ops.FloatType(x.DType()))
	}
	return wrap(ops.Resample(op, unwrap(x), along...))
}

// table takes the distance, in inputs, from one output to the next.
func (r resizer) table(inputs, outputs int, step float64) resample.Table {
	switch r.mode {
	case InterpolateNearest:
		return nearestTable(inputs, outputs, step, 0)
	case InterpolateNearestExact:
		return nearestTable(inputs, outputs, step, 0.5)
	case InterpolateArea:
		return ops.AreaTable(inputs, outputs)
	}
	position := func(i int) float64 { return (float64(i)+0.5)*step - 0.5 }
	if r.alignCorners {
		step = float64(inputs-1) / float64(max(outputs-1, 1))
		position = func(i int) float64 { return float64(i) * step }
	}
	filter := resample.Triangle
	switch {
	case r.mode == InterpolateCubic && r.antialias:
		filter = resample.Cubic(-0.5)
	case r.mode == InterpolateCubic:
		filter = resample.Cubic(-0.75)
	}
	if r.antialias {
		return filter.Table(inputs, outputs, position, max(step, 1), resample.DropOutside)
	}
	return filter.Table(inputs, outputs, position, 1, resample.RepeatEdge)
}

// nearestTable rounds positions to float32 as PyTorch does, since that decides which side of a border they fall on.
func nearestTable(inputs, outputs int, step, offset float64) resample.Table {
	const exactBelow = 1 << 22 // further on, float32 would be wrong by whole elements
	return resample.Pick(inputs, outputs, func(i int) int {
		position := (float64(i) + offset) * step
		if max(inputs, outputs) < exactBelow {
			position = float64(float32(float32(float64(i)+offset) * float32(step)))
		}
		return min(int(position), inputs-1)
	})
}
