package gorgonia

import (
	"math"
	"slices"

	gotensor "gorgonia.org/tensor"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

var (
	unary = map[*scalar.Function]func(gotensor.Tensor, ...gotensor.FuncOpt) (gotensor.Tensor, error){
		scalar.Neg: library.Neg, scalar.Abs: library.Abs, scalar.Square: library.Square,
	}
	binary = map[*scalar.Function]func(x, y gotensor.Tensor, opts ...gotensor.FuncOpt) (gotensor.Tensor, error){
		scalar.Add: library.Add, scalar.Sub: library.Sub, scalar.Mul: library.Mul, scalar.Div: library.Div,
	}
)

func arithmetic[N number](k kernel.Map, a kernel.Args) bool {
	out := a.Out[0]
	operand := func(i int) []N { return raw.Read[N](a.In[i].Expand(out.Shape())) }
	switch {
	case k.Order != scalar.Order{}:
		return false
	case unary[k.Func] != nil:
		raw.Write(out, elements[N](unary[k.Func](dense(operand(0)), gotensor.UseUnsafe())))
	case binary[k.Func] != nil:
		y := operand(1)
		if k.Func == scalar.Div && slices.Contains(y, 0) { // gorgonia gives +Inf whatever the signs, even for 0/0
			return false
		}
		raw.Write(out, elements[N](binary[k.Func](dense(operand(0)), dense(y), gotensor.UseUnsafe())))
	default:
		return false
	}
	return true
}

func isNaN[N number](v N) bool { return math.IsNaN(float64(v)) }

func notFinite[N number](v N) bool { return isNaN(v) || math.IsInf(float64(v), 0) }

func matMul[N float32 | float64](spec kernel.MatMul, a kernel.Args) bool {
	out, bias := a.Out[0], a.In[2]
	m, k, n := out.Shape()[out.Rank()-2], a.In[0].Shape()[out.Rank()-1], out.Shape()[out.Rank()-1]
	left, right := raw.Read[N](a.In[0]), raw.Read[N](a.In[1])
	// Gorgonia's BLAS skips zeros, and so would lose the NaN of 0·Inf.
	if k == 0 || slices.ContainsFunc(left, notFinite) || slices.ContainsFunc(right, notFinite) {
		return false
	}
	product := make([]N, out.Size())
	for i := range out.Size() / (m * n) {
		matrix := func(values []N, rows, columns int) *gotensor.Dense {
			return dense(values[i*rows*columns:][:rows*columns], rows, columns)
		}
		check(library.MatMul(matrix(left, m, k), matrix(right, k, n), matrix(product, m, n)))
	}
	if bias != nil {
		product = elements[N](library.Add(dense(product), dense(raw.Read[N](bias.Expand(out.Shape()))), gotensor.UseUnsafe()))
	}
	if spec.ReLU {
		product = elements[N](library.Clamp(dense(product), N(0), N(math.Inf(1)), gotensor.UseUnsafe()))
	}
	raw.Write(out, product)
	return true
}

// reduce lays the input out with one row for each result, so that gorgonia folds one axis only.
func reduce[N float64 | int64](k kernel.Reduce, a kernel.Args) bool {
	in, out := a.In[0], a.Out[0]
	if in.Size() == 0 {
		return false
	}
	var kept, folded []int
	for axis, n := range out.Shape() {
		if n == 1 {
			folded = append(folded, axis)
		} else {
			kept = append(kept, axis)
		}
	}
	values := raw.Read[N](in.Permute(append(kept, folded...)...))
	rows, width := out.Size(), in.Size()/out.Size()
	switch k.Fold {
	case kernel.Sum:
		values = sumRows(values, rows)
	case kernel.Mean:
		counts := slices.Repeat([]N{N(width)}, rows)
		values = elements[N](library.Div(dense(sumRows(values, rows)), dense(counts), gotensor.UseUnsafe()))
	case kernel.Prod:
		values = elements[N](library.Reduce(func(x, y N) N { return x * y }, dense(values, rows, width), 1, N(1)))
	default:
		if slices.ContainsFunc(values, isNaN) { // gorgonia drops it
			return false
		}
		extreme := library.Max
		if k.Fold == kernel.Min {
			extreme = library.Min
		}
		values = elements[N](extreme(dense(values, rows, width), 1))
	}
	raw.Write(out, values)
	return true
}

// sumRows adds in a tree of short runs, as gorgonia's running total loses digits over a long one.
func sumRows[N number](values []N, rows int) []N {
	const run = 32
	width := len(values) / rows
	for width > run {
		runs := (width + run - 1) / run
		padded := make([]N, rows*runs*run)
		for row := range rows {
			copy(padded[row*runs*run:], values[row*width:][:width])
		}
		values, width = elements[N](library.Sum(dense(padded, rows*runs, run), 1)), runs
	}
	return elements[N](library.Sum(dense(values, rows, width), 1))
}
