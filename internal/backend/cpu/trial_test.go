package cpu

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/backend/reference"
	"github.com/adjoint-go/adjoint/internal/check/guard"
	_ "github.com/adjoint-go/adjoint/internal/check/testenv" // poisons recycled buffers
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// stridedTrial makes operands of random shapes and layouts, flush against guard pages.
type stridedTrial struct {
	*rand.Rand
	t *testing.T
}

func atEachLevel(t *testing.T, test func(t *testing.T)) {
	defer func(previous isa.Level) { isa.Active = previous }(isa.Active)
	for _, isa.Active = range isa.Supported() {
		t.Run(isa.Active.String(), test)
	}
}

// stridedTrials runs a test on small random shapes, then on some that make several tiles and tasks.
func stridedTrials(t *testing.T, test func(r stridedTrial, shape []int)) {
	large := [][]int{{40001}, {67, 531}, {9001, 3}, {3, 70, 165}, {17, 2100}}
	small := 60
	if testing.Short() {
		large, small = large[1:2], 20
	}
	atEachLevel(t, func(t *testing.T) {
		r := stridedTrial{rand.New(rand.NewPCG(uint64(isa.Active), 7)), t}
		for range small {
			shape := make([]int, 1+r.IntN(4))
			for i := range shape {
				shape[i] = 1 + r.IntN(4)
			}
			shape[r.IntN(len(shape))] = 1 + r.IntN(70)
			test(r, shape)
		}
		for _, shape := range large {
			test(r, shape)
		}
	})
}

var (
	floatDTypes = []raw.DType{raw.Float32, raw.Float64}
	everyFloat  = []raw.DType{raw.Float16, raw.BFloat16, raw.Float32, raw.Float64}
	// usualDTypes leans to the floats, which have the most code of their own.
	usualDTypes = slices.Concat(raw.DTypes, floatDTypes, floatDTypes, floatDTypes)
)

func (r stridedTrial) oneOf(dtypes []raw.DType) raw.DType { return dtypes[r.IntN(len(dtypes))] }

func (r stridedTrial) onGuardPage(dtype raw.DType, span int, shape, strides []int) *raw.Tensor {
	bytes := guard.Make[uint8](r.t, guard.Sides[r.IntN(2)], span*dtype.Size())
	return raw.Wrap(Backend.Host(), raw.Buffer{Host: bytes}, dtype, shape, strides)
}

func (r stridedTrial) rowMajor(dtype raw.DType, shape []int) *raw.Tensor {
	size, _ := raw.Count(shape)
	return r.onGuardPage(dtype, size, shape, nil)
}

// anyLayout returns zeros that are row-major, permuted, or permuted with gaps.
func (r stridedTrial) anyLayout(dtype raw.DType, shape []int) *raw.Tensor {
	kind := r.IntN(3)
	if kind == 0 {
		return r.rowMajor(dtype, shape)
	}
	strides, span, stride := make([]int, len(shape)), 1, 1
	for _, dim := range r.Perm(len(shape)) {
		stride += r.IntN(kind)
		strides[dim] = stride
		span += (shape[dim] - 1) * stride
		stride *= shape[dim]
	}
	return r.onGuardPage(dtype, span, shape, strides)
}

func (r stridedTrial) fill(t *raw.Tensor, value func() float64) *raw.Tensor {
	values := make([]float64, t.Size())
	for i := range values {
		values[i] = value()
	}
	raw.Write(t, values)
	return t
}

// number is often repeated, and now and then zero.
func (r stridedTrial) number() float64 { return math.Round(r.NormFloat64()*16) / 4 }

// hostileNumber is sometimes infinite or NaN.
func (r stridedTrial) hostileNumber() float64 {
	if r.IntN(40) == 0 {
		return []float64{math.Inf(1), math.Inf(-1), math.Inf(-1), math.NaN()}[r.IntN(4)]
	}
	return r.number()
}

func (r stridedTrial) input(dtype raw.DType, shape []int) *raw.Tensor {
	value := r.number
	if r.IntN(3) == 0 {
		value = r.hostileNumber
	}
	return r.fill(r.anyLayout(dtype, shape), value)
}

// squashed returns the shape with some sizes made 1.
func (r stridedTrial) squashed(shape []int) []int {
	shape = slices.Clone(shape)
	for i := range shape {
		if r.IntN(2) == 0 {
			shape[i] = 1
		}
	}
	return shape
}

// broadcastInput returns an input that broadcasts to the shape, perhaps from a lower rank.
func (r stridedTrial) broadcastInput(dtype raw.DType, shape []int) *raw.Tensor {
	if r.IntN(2) == 0 {
		shape = r.squashed(shape)[r.IntN(len(shape)+1):]
	}
	return r.input(dtype, shape)
}

func resized(shape []int, dim, size int) []int {
	return slices.Replace(slices.Clone(shape), dim, dim+1, size)
}

func sameBits(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

// compare runs a kernel here and on the reference. An element may be off by tolerance roundings of
// max(|want|, floor); the gaps in an output must stay as they are; one thread must give the same bits.
func (r stridedTrial) compare(spec kernel.Spec, in kernel.In, out kernel.Out, tolerance, floor float64) {
	r.t.Helper()
	args := kernel.Args{In: in, Out: out}
	outputs := slices.DeleteFunc(slices.Clone(out[:]), func(t *raw.Tensor) bool { return t == nil })
	run := func(b *kernel.Backend) (results [][]float64) {
		for _, t := range outputs {
			defer copy(t.Bytes(), slices.Clone(t.Bytes()))
		}
		b.Run(spec, args)
		for _, t := range outputs {
			results = append(results, raw.Read[float64](t.View([]int{t.Span()}, nil, 0)))
		}
		return results
	}
	before := Backend.Fallbacks()
	want, got := run(reference.Backend), run(Backend)
	require.Equal(r.t, before, Backend.Fallbacks())
	defer parallel.SetLimit(parallel.SetLimit(1))
	for i, alone := range run(Backend) {
		require.True(r.t, slices.EqualFunc(alone, got[i], sameBits), "%T depends on the threads", spec)
		unit := 0.0
		if dtype := outputs[i].DType(); dtype.IsFloat() {
			unit = math.Ldexp(1, -kernel.Precision(dtype))
		}
		for j, w := range want[i] {
			if g := got[i][j]; g != w && !sameBits(g, w) && (math.IsInf(w, 0) || !(math.Abs(g-w) <= tolerance*unit*max(math.Abs(w), floor))) {
				r.t.Fatalf("%T%+v, %s output %d of shape %v and strides %v, at %d: got %v, want %v",
					spec, spec, outputs[i].DType(), i, outputs[i].Shape(), outputs[i].Strides(), j, g, w)
			}
		}
	}
}
