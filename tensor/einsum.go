package tensor

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
)

// Einsum is Einstein summation, as in NumPy: "ij,jk->ik" is a matrix product, "ii" a trace, and
// "...ij->...ji" transposes a batch. Without "->" the result has the labels that occur once, in
// alphabetical order. Sizes of 1 broadcast. Pairs of operands contract through MatMul, those with
// the smallest result first.
//
// As in PyTorch, bools and integers give Int64 if an operand is summed over a label of its own, as
// by Sum. Otherwise they keep their dtype, and wrap around as in MatMul.
func Einsum(equation string, ts ...*Tensor) *Tensor {
	refuse := func(format string, args ...any) *Error {
		return engine.Refuse("Einsum", unwrapAll(ts), "in %q, "+format, append([]any{equation}, args...)...)
	}
	ranks := make([]int, len(ts))
	for i, t := range ts {
		ranks[i] = t.Rank()
	}
	inputs, output, err := parseEinsum(equation, ranks)
	if err != nil {
		panic(refuse("%w", err))
	}
	e, dtype := einsum{output: output, sizes: map[label]int{}}, ops.ResultType(unwrapAll(ts)...)
	if !dtype.IsFloat() && sumsAlone(inputs, output) {
		dtype = Int64
	}
	for i, labels := range inputs {
		for axis, l := range labels {
			size, own := ts[i].Dim(axis), ts[i].Dim(slices.Index(labels, l))
			if known, seen := e.sizes[l]; !seen || known == 1 {
				e.sizes[l] = size
			}
			if size != own || size != 1 && size != e.sizes[l] {
				panic(refuse("%v has different sizes", l))
			}
		}
	}
	for i, labels := range inputs {
		e.terms = append(e.terms, term{ts[i].Cast(dtype).Expand(e.shape(labels)...), labels}.diagonals())
	}
	for len(e.terms) > 1 {
		e.contractCheapest()
	}
	return e.terms[0].summedTo(output).arranged(output).Cast(dtype)
}

// sumsAlone reports whether an operand has a label that is neither in the result nor in another operand.
func sumsAlone(inputs [][]label, output []label) bool {
	for i, labels := range inputs {
		_, own := partition(labels, slices.Concat(output, slices.Concat(inputs[:i]...), slices.Concat(inputs[i+1:]...)))
		if len(own) > 0 {
			return true
		}
	}
	return false
}

type einsum struct {
	terms  []term
	output []label
	sizes  map[label]int
}

// term is a tensor with a label on each dim.
type term struct {
	*Tensor
	labels []label
}

func (e *einsum) shape(labels []label) []int {
	shape := make([]int, len(labels))
	for i, l := range labels {
		shape[i] = e.sizes[l]
	}
	return shape
}

func (e *einsum) count(labels []label) float64 {
	count := 1.0
	for _, l := range labels {
		count *= float64(e.sizes[l])
	}
	return count
}

// partition splits labels into those that are in a set and those that are not.
func partition(labels, set []label) (in, out []label) {
	for _, l := range labels {
		if slices.Contains(set, l) {
			in = append(in, l)
		} else {
			out = append(out, l)
		}
	}
	return in, out
}

// diagonals leaves each label once.
func (t term) diagonals() term {
	for second, l := range t.labels {
		if first := slices.Index(t.labels, l); first < second {
			var order []int
			var rest []label
			for axis, other := range t.labels {
				if axis != first && axis != second {
					order, rest = append(order, axis), append(rest, other)
				}
			}
			return term{t.Permute(append(order, first, second)...).Diagonal(0), append(rest, l)}.diagonals()
		}
	}
	return t
}

func (t term) axes(labels []label) []int {
	axes := make([]int, len(labels))
	for i, l := range labels {
		axes[i] = slices.Index(t.labels, l)
	}
	return axes
}

func (t term) arranged(labels []label) *Tensor { return t.Permute(t.axes(labels)...) }

// summedTo sums over the labels that are not needed.
func (t term) summedTo(needed []label) term {
	kept, summed := partition(t.labels, needed)
	if len(summed) == 0 {
		return t
	}
	return term{t.Sum(t.axes(summed)...), kept}
}

// neededBeyond lists the labels of the result and of all terms but two.
func (e *einsum) neededBeyond(i, j int) []label {
	needed := slices.Clone(e.output)
	for k, t := range e.terms {
		if k != i && k != j {
			needed = append(needed, t.labels...)
		}
	}
	return needed
}

func (e *einsum) contractCheapest() {
	first, second, least := 0, 1, math.Inf(1)
	for i, a := range e.terms {
		for j := i + 1; j < len(e.terms); j++ {
			_, own := partition(e.terms[j].labels, a.labels)
			left, _ := partition(slices.Concat(a.labels, own), e.neededBeyond(i, j))
			if size := e.count(left); size < least {
				first, second, least = i, j, size
			}
		}
	}
	e.terms[first] = e.contract(e.terms[first], e.terms[second], e.neededBeyond(first, second))
	e.terms = slices.Delete(e.terms, second, second+1)
}

// contract multiplies two terms as one batched matrix product.
func (e *einsum) contract(a, b term, needed []label) term {
	a, b = a.summedTo(slices.Concat(needed, b.labels)), b.summedTo(slices.Concat(needed, a.labels))
	shared, rows := partition(a.labels, b.labels)
	_, columns := partition(b.labels, a.labels)
	batch, inner := partition(shared, needed)
	matrices := func(t term, down, across []label) *Tensor {
		return t.arranged(slices.Concat(batch, down, across)).Reshape(append(e.shape(batch), int(e.count(down)), int(e.count(across)))...)
	}
	left, right, labels := matrices(a, rows, inner), matrices(b, inner, columns), slices.Concat(batch, rows, columns)
	if len(inner) == 0 {
		return term{left.Mul(right).Reshape(e.shape(labels)...), labels}
	}
	return term{left.MatMul(right).Reshape(e.shape(labels)...), labels}
}
