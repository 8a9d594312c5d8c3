package cpu

import (
	"bytes"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/backend/reference"
	"github.com/adjoint-go/adjoint/internal/check/guard"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// A linearTrial makes random operands beside guard pages, and compares kernels with the reference.
type linearTrial struct {
	*testing.T
	*rand.Rand
	dtype raw.DType
}

// linearTrials runs a test for both float types with each instruction set that the machine has.
func linearTrials(t *testing.T, test func(linearTrial)) {
	defer func(level isa.Level, poison bool) { isa.Active, pool.Poison = level, poison }(isa.Active, pool.Poison)
	pool.Poison = true
	for _, isa.Active = range isa.Supported() {
		for _, dtype := range []raw.DType{raw.Float32, raw.Float64} {
			t.Run(isa.Active.String()+"/"+dtype.String(), func(t *testing.T) {
				test(linearTrial{t, rand.New(rand.NewPCG(uint64(isa.Active), uint64(dtype))), dtype})
			})
		}
	}
}

func (l linearTrial) upTo(n int) int { return 1 + l.IntN(n) }

// blank returns a tensor full of NaN: usually row-major or channels last, and sometimes with gaps and its axes in any order.
func (l linearTrial) blank(dtype raw.DType, shape ...int) *raw.Tensor {
	order, gap := l.Perm(len(shape)), 0
	switch choice := l.IntN(8); {
	case choice == 0:
		gap = l.IntN(2)
	case choice > 3 && len(shape) == 4:
		order = []int{0, 2, 3, 1}
	default:
		slices.Sort(order)
	}
	strides, step, span := make([]int, len(shape)), 1+gap, 1
	for _, axis := range slices.Backward(order) {
		strides[axis], span = step, span+max(shape[axis]-1, 0)*step
		step = step*max(shape[axis], 1) + gap
	}
	return l.guarded(dtype, shape, strides, span)
}

func (l linearTrial) guarded(dtype raw.DType, shape, strides []int, span int) *raw.Tensor {
	memory := guard.Copy(l.T, guard.Side(l.IntN(4) > 0), bytes.Repeat([]byte{0xff}, span*dtype.Size()))
	return raw.Wrap(Backend.Host(), raw.Buffer{Host: memory}, dtype, shape, strides)
}

func (l linearTrial) filled(value func() float64, shape ...int) *raw.Tensor {
	t := l.blank(l.dtype, shape...)
	values := make([]float64, t.Size())
	for i := range values {
		values[i] = value()
	}
	raw.Write(t, values)
	return t
}

// whole returns small whole numbers, whose sums and products are exact in any order.
func (l linearTrial) whole(shape ...int) *raw.Tensor {
	return l.filled(func() float64 { return float64(l.IntN(9) - 4) }, shape...)
}

func (l linearTrial) maybeBias(n int) *raw.Tensor {
	if l.IntN(2) == 0 {
		return nil
	}
	return l.whole(n)
}

// check runs a kernel on both backends. The results may differ by tolerance, which is usually 0.
func (l linearTrial) check(spec kernel.Spec, in kernel.In, out kernel.Out, tolerance float64) {
	l.Helper()
	var want kernel.Out
	for i, t := range out {
		if t != nil {
			want[i] = raw.Wrap(t.Place(), raw.Buffer{Host: pool.Fresh(t.Size() * t.DType().Size())}, t.DType(), t.Shape(), nil)
		}
	}
	reference.Backend.Run(spec, kernel.Args{In: in, Out: want})
	Backend.Run(spec, kernel.Args{In: in, Out: out})
	require.Zero(l.T, Backend.Fallbacks()[spec.Name()])
	for i, t := range out {
		if t == nil {
			continue
		}
		got := raw.Read[float64](t)
		for at, w := range raw.Read[float64](want[i]) {
			if g := got[at]; g != w && !(math.Abs(g-w) <= tolerance) && (!math.IsNaN(g) || !math.IsNaN(w)) {
				l.Fatalf("%s %+v of %v%v into %v%v: output %d has %v at %d, not %v",
					spec.Name(), spec, in[0].Shape(), in[0].Strides(), t.Shape(), t.Strides(), i, g, at, w)
			}
		}
	}
}

// checkThreads requires the same bits from any number of threads.
func (l linearTrial) checkThreads(spec kernel.Spec, in kernel.In, out *raw.Tensor) {
	l.Helper()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	defer parallel.SetLimit(parallel.SetLimit(1))
	Backend.Run(spec, kernel.Args{In: in, Out: kernel.Out{out}})
	want := slices.Clone(out.Bytes())
	for _, threads := range []int{2, 8} {
		parallel.SetLimit(threads)
		raw.Write(out, make([]float64, out.Size()))
		Backend.Run(spec, kernel.Args{In: in, Out: kernel.Out{out}})
		require.True(l.T, bytes.Equal(want, out.Bytes()), "%s %+v on %d threads", spec.Name(), spec, threads)
	}
}

func TestMatMulMatchesReference(t *testing.T) {
	linearTrials(t, func(l linearTrial) {
		for range 150 {
			lead := []int{l.upTo(3), l.upTo(3)}[:l.IntN(3)]
			m, n, k := l.upTo(l.upTo(14)), l.upTo(l.upTo(40)), l.IntN(20)
			operand := func(rows, cols int) *raw.Tensor {
				own := slices.Clone(lead)
				for axis := range own {
					own[axis] = []int{1, own[axis]}[l.IntN(2)]
				}
				return l.whole(append(own, rows, cols)...).Expand(slices.Concat(lead, []int{rows, cols}))
			}
			out := l.blank(l.dtype, slices.Concat(lead, []int{m, n})...)
			l.check(kernel.MatMul{ReLU: l.IntN(2) == 0}, kernel.In{operand(m, k), operand(k, n), l.maybeBias(n)}, kernel.Out{out}, 0)
		}
	})
}

func TestBatchedMatMulIgnoresThreads(t *testing.T) {
	linearTrials(t, func(l linearTrial) {
		for _, size := range [][2]int{{3, 81}, {40, 17}} {
			shape := []int{size[0], size[1], size[1]}
			in := kernel.In{l.filled(l.NormFloat64, shape...), l.filled(l.NormFloat64, shape...)}
			l.checkThreads(kernel.MatMul{}, in, l.blank(l.dtype, shape...))
		}
	})
}
