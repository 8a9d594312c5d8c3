package cpu

import (
	"bytes"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/backend/reference"
	"github.com/adjoint-go/adjoint/internal/check/guard"
	"github.com/adjoint-go/adjoint/internal/core/random"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
)

// guardedDriver puts every result beside a guard page, full of NaN.
type guardedDriver struct {
	raw.Driver
	trial linearTrial
}

func (d guardedDriver) Allocate(_ raw.Device, size int, _ bool) (raw.Buffer, error) {
	return raw.Buffer{Host: guard.Copy(d.trial.T, guard.Side(d.trial.IntN(4) > 0), bytes.Repeat([]byte{0xff}, size))}, nil
}

// guardedPlace returns a place that runs the cpu backend's kernels on guarded memory.
func (l linearTrial) guardedPlace() *raw.Place {
	b := kernel.NewBackend(guardedDriver{Backend.Driver, l}, Backend)
	kernel.Register(b, runOnCPU[kernel.RowNorm])
	kernel.Register(b, runOnCPU[kernel.Attention])
	kernel.Register(b, runOnCPU[kernel.Recurrence])
	return b.Host()
}

func runOnCPU[S kernel.Spec](spec S, args kernel.Args) bool {
	Backend.Run(spec, args)
	return true
}

// fusedCase is an operation and its inputs, of which the first few have gradients.
type fusedCase struct {
	name    string
	in      []*raw.Tensor
	learned int
	apply   func(in []*engine.Value) []*engine.Value
}

// outcome returns the results and the gradients. Without cotangents it records nothing.
func (c fusedCase) outcome(load func(*raw.Tensor) *engine.Value, cotangent func(i int, y *engine.Value) *raw.Tensor) (values [][]float64) {
	tape := engine.NewTape()
	defer tape.Close()
	in := make([]*engine.Value, len(c.in))
	var learned, seeds []*engine.Value
	for i, t := range c.in {
		if t == nil {
			continue
		}
		if in[i] = load(t); i < c.learned && cotangent != nil {
			in[i] = tape.Watch(c.name, in[i])
			learned = append(learned, in[i])
		}
	}
	results := c.apply(in)
	if cotangent != nil {
		for i, y := range results {
			seeds = append(seeds, load(cotangent(i, y)))
		}
		results = append(results, tape.Backward(results, seeds, learned)...)
	}
	for _, v := range results {
		values = append(values, raw.Read[float64](v.Raw()))
	}
	return values
}

func loadInto(place *raw.Place) func(*raw.Tensor) *engine.Value {
	return func(t *raw.Tensor) *engine.Value {
		return engine.Wrap(raw.Wrap(place, t.Storage().Buffer, t.DType(), nil, nil).View(t.Shape(), t.Strides(), t.Offset()))
	}
}

func (l linearTrial) cotangents() func(int, *engine.Value) *raw.Tensor {
	var drawn []*raw.Tensor
	return func(i int, y *engine.Value) *raw.Tensor {
		if i == len(drawn) {
			drawn = append(drawn, l.normal(1, y.Shape()...))
		}
		return drawn[i]
	}
}

func (l linearTrial) normal(deviation float64, shape ...int) *raw.Tensor {
	return l.filled(func() float64 { return deviation * l.NormFloat64() }, shape...)
}

// checkFused compares a fused operation with its composition on the reference backend, in float64.
func (l linearTrial) checkFused(c fusedCase) {
	cotangent, load := l.cotangents(), loadInto(l.guardedPlace())
	got := c.outcome(load, cotangent)
	want := c.outcome(func(t *raw.Tensor) *engine.Value { return ops.Cast(loadInto(reference.Backend.Host())(t), raw.Float64) }, cotangent)
	tolerance := map[raw.DType]float64{raw.Float32: 2e-5, raw.Float64: 1e-13}[l.dtype]
	for i := range want {
		scale := max(1, slices.Max(want[i]), -slices.Min(want[i]))
		for at, w := range want[i] {
			if !(math.Abs(got[i][at]-w) <= tolerance*scale) {
				l.Fatalf("%s: result %d has %v at %d, not %v", c.name, i, got[i][at], at, w)
			}
		}
	}
	unrecorded := c.outcome(load, nil)
	require.Equal(l.T, got[:len(unrecorded)], unrecorded, c.name)
}

func (l linearTrial) checkFusedThreads(c fusedCase) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	defer parallel.SetLimit(parallel.SetLimit(1))
	cotangent, load := l.cotangents(), loadInto(Backend.Host())
	want := c.outcome(load, cotangent)
	for _, threads := range []int{2, 7} {
		parallel.SetLimit(threads)
		require.True(l.T, slices.EqualFunc(want, c.outcome(load, cotangent), slices.Equal), "%s on %d threads", c.name, threads)
	}
}

func (l linearTrial) rowNormCase(rows, n int) fusedCase {
	spec := kernel.RowNorm{Center: l.IntN(2) == 0, Epsilon: 0.01}
	offset := []float64{0, 50}[l.IntN(2)]
	x := l.filled(func() float64 { return offset + l.NormFloat64() }, rows, n)
	return fusedCase{fmt.Sprintf("%+v of %d×%d", spec, rows, n), []*raw.Tensor{x, l.normal(1, n), l.maybeBias(n)}, 3,
		func(in []*engine.Value) []*engine.Value {
			return []*engine.Value{ops.RowNorm(in[0], []int{n}, in[1], in[2], spec)}
		}}
}

func (l linearTrial) attentionCase(lead []int, queries, keys, depth, width int, causal bool) fusedCase {
	spec := kernel.Attention{Scale: 1 / math.Sqrt(float64(depth)), Causal: causal, Key: random.Key(l.Uint64())}
	spec.Rate = []float64{0, 0, 0, 0.3}[l.IntN(4)]
	shape := func(mayBroadcast bool, last ...int) []int {
		own := slices.Clone(lead)
		for axis := range own {
			if mayBroadcast && l.IntN(3) == 0 {
				own[axis] = 1
			}
		}
		return append(own, last...)
	}
	in := []*raw.Tensor{
		l.normal(1, shape(false, queries, depth)...), l.normal(1, shape(true, keys, depth)...), l.normal(1, shape(true, keys, width)...), nil,
	}
	if l.IntN(2) == 0 { // half of it hides, so that whole short rows are hidden too
		hideOrShift := func() float64 { return []float64{math.Inf(-1), l.NormFloat64()}[l.IntN(2)] }
		in[3] = l.filled(hideOrShift, shape(true, []int{1, queries}[l.IntN(2)], []int{1, keys, keys}[l.IntN(3)])...)
	}
	return fusedCase{fmt.Sprintf("%+v of %v, %d by %d", spec, lead, queries, keys), in, 3, func(in []*engine.Value) []*engine.Value {
		return []*engine.Value{ops.Attention("Attention", ops.ScoreShape("Attention", in[0], in[1], in[2]), in[0], in[1], in[2], in[3], spec)}
	}}
}

func (l linearTrial) recurrenceCase(cell kernel.Cell, batch, steps, n int) fusedCase {
	spec, gates := kernel.Recurrence{Cell: cell, Reverse: l.IntN(2) == 0}, cell.Gates()*n
	in := []*raw.Tensor{l.normal(1, batch, steps, 2), l.normal(1, gates, 2), l.normal(1/math.Sqrt(float64(n)), gates, n), nil, nil, l.normal(1, batch, n), nil}
	if l.IntN(3) > 0 {
		in[3], in[4] = l.normal(1, gates), l.normal(1, gates)
	}
	if cell == kernel.LSTMCell {
		in[6] = l.normal(1, batch, n)
	}
	return fusedCase{fmt.Sprintf("%+v of %d×%d×%d", spec, batch, steps, n), in, len(in), func(in []*engine.Value) []*engine.Value {
		weights := ops.CellWeights{Input: in[1], State: in[2], InputBias: in[3], StateBias: in[4]}
		states, memory := ops.Recurrence("Recurrence", spec, in[0], weights, in[5], in[6], nil)
		if memory == nil {
			return []*engine.Value{states}
		}
		return []*engine.Value{states, memory}
	}}
}

func TestRowNormMatchesComposition(t *testing.T) {
	linearTrials(t, func(l linearTrial) {
		for range 25 {
			l.checkFused(l.rowNormCase(l.upTo(l.upTo(80)), l.upTo(l.upTo(90))))
		}
	})
}

func TestAttentionMatchesComposition(t *testing.T) {
	linearTrials(t, func(l linearTrial) {
		for i := range 40 {
			lead := []int{l.upTo(2), l.upTo(3)}[:l.IntN(3)]
			l.checkFused(l.attentionCase(lead, l.upTo(l.upTo(35)), l.upTo(l.upTo(35)), l.upTo(19), l.upTo(19), i%2 == 0))
		}
		for _, size := range [][2]int{{50, 71}, {100, 33}, {attentionSpan + 3, 17}, {2, 530}} {
			l.checkFused(l.attentionCase(nil, size[0], size[1], 3, 2, false))
			l.checkFused(l.attentionCase(nil, size[0], size[1], 3, 2, true))
		}
	})
}

func TestRecurrenceMatchesComposition(t *testing.T) {
	linearTrials(t, func(l linearTrial) {
		for i := range 24 {
			l.checkFused(l.recurrenceCase(kernel.Cell(i%4), l.upTo(l.upTo(9)), l.upTo(4), l.upTo(l.upTo(37))))
		}
		l.checkFused(l.recurrenceCase(kernel.LSTMCell, 101, 2, 19))
	})
}

func TestRecurrenceWithLargeWeights(t *testing.T) {
	if testing.Short() {
		t.Skip("the reference takes a second")
	}
	linearTrials(t, func(l linearTrial) {
		if l.dtype == raw.Float64 {
			c := l.recurrenceCase(kernel.LSTMCell, 3, 2, 1+int(math.Sqrt(recurrenceCache/4/8)))
			l.checkFused(c)
			l.checkFusedThreads(c)
		}
	})
}

func TestSequenceKernelsIgnoreThreads(t *testing.T) {
	linearTrials(t, func(l linearTrial) {
		l.checkFusedThreads(l.rowNormCase(300, 70))
		l.checkFusedThreads(l.attentionCase([]int{3}, 110, 101, 24, 24, false))
		l.checkFusedThreads(l.attentionCase([]int{2, 5}, 33, 33, 8, 8, true))
		l.checkFusedThreads(l.recurrenceCase(kernel.LSTMCell, 13, 6, 45))
		l.checkFusedThreads(l.recurrenceCase(kernel.GRUCell, 23, 5, 33))
	})
}
