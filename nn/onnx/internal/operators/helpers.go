package operators

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// op names the operation in errors, until the graph puts the node's name there.
const op = "ONNX"

func unwrap(t T) *engine.Value { return (*engine.Value)(t) }
func wrap(v *engine.Value) T   { return (T)(v) }

// one makes the Func of an operator with one output.
func one(f func(in []T) T) Func {
	return func(_ *nn.Pass, in []T) []T { return []T{f(in)} }
}

// plain builds an operator with one output and no attributes.
func plain(f func(in []T) T) func(*Node) Func {
	return func(*Node) Func { return one(f) }
}

// wide has a function of several steps compute half floats as float32, and round once.
func wide(f Func) Func {
	return func(p *nn.Pass, in []T) []T {
		dtype := in[0].DType()
		if !raw.IsHalf(dtype) {
			return f(p, in)
		}
		return recast(f(p, recast(in, dtype, tensor.Float32)), tensor.Float32, dtype)
	}
}

func recast(list []T, from, to tensor.DType) []T {
	list = slices.Clone(list)
	for i, t := range list {
		if t != nil && t.DType() == from {
			list[i] = t.Cast(to)
		}
	}
	return list
}

// Require refuses the operands of a running node unless a condition holds.
func Require(condition bool, format string, args ...any) {
	if !condition {
		panic(fault.New(op, format, args...))
	}
}

func requireRank(name string, x T, rank int) {
	Require(x.Rank() == rank, "its input %q must have rank %d", name, rank)
}

// requireShape passes an input that was left out.
func requireShape(name string, x T, shape ...int) {
	Require(x == nil || slices.Equal(x.Shape(), shape), "its input %q must have the shape %v", name, shape)
}

// reserve returns the number of elements in a shape. It refuses one for which Go code could not make lists.
func reserve(shape ...int) int {
	const bytesEach = 32
	count, err := raw.Count(shape)
	if err == nil {
		err = pool.Reserve(min(count, math.MaxInt/bytesEach) * bytesEach)
	}
	Require(err == nil, "the shape %v: %w", shape, err)
	return count
}

func product(shape []int) int {
	count, err := raw.Count(shape)
	Require(err == nil, "the shape %v: %w", shape, err)
	return count
}

func clamped(v int64) int { return int(min(max(v, math.MinInt), math.MaxInt)) }

// Ints returns the elements of an input that is Read, or nil if it was left out.
func Ints(t T) []int {
	if t == nil {
		return nil
	}
	list := make([]int, reserve(t.NumElements()))
	for i, v := range tensor.Values[int64](t) {
		list[i] = clamped(v)
	}
	return list
}

// IntOr returns the one element of an input that is Read, or a default if it was left out.
func IntOr(t T, otherwise int) int {
	if t == nil {
		return otherwise
	}
	Require(t.NumElements() == 1, "an input of shape %v must have one element", t.Shape())
	return Ints(t)[0]
}

func floatOr(t T, otherwise float64) float64 {
	if t == nil {
		return otherwise
	}
	return t.Item()
}

// number returns the element of a float scalar that is a mere constant, so that a faster kernel can have it.
func number(t T) (v float64, ok bool) {
	if t.NumElements() != 1 || !engine.Bare(unwrap(t)) {
		return 0, false
	}
	return t.Item(), true
}

// Axis resolves one of rank axes, which may count from the end.
func Axis(axis, rank int) int {
	Require(axis >= -rank && axis < rank, "axis %d is out of range for rank %d", axis, rank)
	return (axis + rank) % rank
}

// axesOf resolves distinct axes. Nil means all.
func axesOf(axes []int, rank int) []int {
	if axes == nil {
		return span(0, rank)
	}
	resolved := make([]int, 0, rank)
	for _, axis := range axes {
		axis = Axis(axis, rank)
		Require(!slices.Contains(resolved, axis), "axis %d is repeated", axis)
		resolved = append(resolved, axis)
	}
	return resolved
}

// span returns start, ..., stop-1.
func span(start, stop int) []int {
	list := make([]int, reserve(max(stop-start, 0)))
	for i := range list {
		list[i] = start + i
	}
	return list
}

func spec(like T, dtype tensor.DType) tensor.Spec {
	s := like.Spec()
	s.DType = dtype
	return s
}

// filled returns a constant like x that stores one number.
func filled(x T, v float64, shape ...int) T {
	return wrap(engine.Filled(unwrap(x), v)).Expand(shape...)
}

// counting returns the Int64 numbers 0, ..., n-1 along one axis of a tensor like x.
func counting(x T, n, axis, rank int) T { return along(wrap(ops.Count(op, unwrap(x), n)), axis, rank) }

// along shapes a vector so that it broadcasts along one of rank axes.
func along(v T, axis, rank int) T {
	return v.Reshape(ops.WithSize(slices.Repeat([]int{1}, rank), axis, v.NumElements())...)
}

// load returns Go numbers as a tensor that lies where another does.
func load[E tensor.Element](like T, data []E, shape ...int) T {
	return tensor.FromSlice(data, shape...).To(spec(like, 0))
}

func moveAxis(x T, from, to int) T { return wrap(ops.MoveAxis(unwrap(x), from, to)) }

// asMatrix joins the axes before one, and those from it on.
func asMatrix(x T, axis int) T {
	return x.Reshape(product(x.Shape()[:axis]), product(x.Shape()[axis:]))
}

// plus adds a term that may be left out.
func plus(x, term T) T {
	if term == nil {
		return x
	}
	return x.Add(term)
}

func scaled(x T, factor float64) T {
	if factor == 1 {
		return x
	}
	return x.MulScalar(factor)
}

func rowMajor(x T) T { return wrap(ops.RowMajor(unwrap(x))) }
