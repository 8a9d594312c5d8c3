package tensor

import (
	"cmp"
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// sequence returns the vector at(0), ..., at(n-1).
func (s Spec) sequence(op string, n int, at func(i float64) float64) *Tensor {
	out := engine.Allocate(op, s.place(op), cmp.Or(s.DType, Float32), n)
	values := pool.Make[float64](op, n)
	for i := range values {
		if values[i] = at(float64(i)); s.DType.IsInteger() && !raw.Holds(s.DType, math.Trunc(values[i])) {
			panic(fault.New(op, "%v does not fit %s", values[i], s.DType))
		}
	}
	kernel.Load(out, func(host *raw.Tensor) { raw.Write(host, values) })
	return wrap(engine.Wrap(out))
}

// Arange returns start, start + step, and so on, up to but without stop. A number that misses stop
// only by float64's rounding counts as stop: Arange(1, 1.3, 0.1) has three elements.
func (s Spec) Arange(start, stop, step float64) *Tensor {
	count := math.Ceil((stop - start) / step)
	if step == 0 || math.IsInf(step, 0) || !(count >= 0 && count < math.MaxInt/8) {
		panic(fault.New("Arange", "steps of %v do not lead from %v to %v", step, start, stop))
	}
	rounding := min(0x1p-51*max(math.Abs(start), math.Abs(stop)), math.Abs(step)/4)
	if count > 1 && math.FMA(count-1, -math.Abs(step), math.Abs(stop-start)) <= rounding {
		count--
	}
	return s.sequence("Arange", int(count), func(i float64) float64 { return math.FMA(i, step, start) })
}

// Linspace returns count evenly spaced numbers, of which the first is start and the last is stop.
func (s Spec) Linspace(start, stop float64, count int) *Tensor {
	last := float64(max(count-1, 1))
	step := (stop - start) / last
	if math.IsInf(step, 0) && count > 2 { // the width alone overflows
		step = stop/last - start/last
	}
	return s.sequence("Linspace", count, func(i float64) float64 {
		switch {
		case i == 0:
			return start
		case i == last:
			return stop
		case i > last/2: // count from the nearer end
			return math.FMA(i-last, step, stop)
		}
		return math.FMA(i, step, start)
	})
}

// Eye returns the identity matrix of n rows.
func (s Spec) Eye(n int) *Tensor { return s.Ones(n).DiagEmbed() }

// Arange returns the Float32 numbers start, start + step, and so on, up to but without stop.
// For indices, use Spec{DType: Int64}.Arange.
func Arange(start, stop, step float64) *Tensor { return Spec{}.Arange(start, stop, step) }

// Linspace returns count evenly spaced Float32 numbers from start to stop, inclusive.
func Linspace(start, stop float64, count int) *Tensor { return Spec{}.Linspace(start, stop, count) }

// Eye returns the Float32 identity matrix of n rows.
func Eye(n int) *Tensor { return Spec{}.Eye(n) }
