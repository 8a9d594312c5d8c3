package gradcheck

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/internal/core/random"
	"github.com/adjoint-go/adjoint/tensor"
)

// problem is a function at a point.
type problem struct {
	settings
	f      func(xs ...*tensor.Tensor) *tensor.Tensor
	xs     []*tensor.Tensor
	names  []string // of the inputs
	result string   // the name of f's result
}

func (p problem) check() error {
	p.xs = slices.Clone(p.xs)
	var floats []int
	for i, x := range p.xs {
		if x.DType().IsFloat() {
			p.xs[i], floats = x.Detach().Cast(tensor.Float64), append(floats, i)
		}
	}
	if len(floats) == 0 {
		return errors.New("no input is a float, so there is nothing to check")
	}
	y := p.f(slices.Clone(p.xs)...)
	if y.DType() != tensor.Float64 {
		return fmt.Errorf("%s is %s; finite differences need float64 throughout, and the function was given float64 inputs, so it narrows them or does not use them", p.result, y.DType())
	}
	if !slices.EqualFunc(tensor.Values[float64](y), tensor.Values[float64](p.f(slices.Clone(p.xs)...)), agree) {
		return fmt.Errorf("%s differs from call to call; fix the random numbers", p.result)
	}
	for _, i := range floats {
		if err := p.checkInput(i, y); err != nil {
			return err
		}
	}
	for _, i := range floats {
		if !p.secondOrder {
			break
		}
		if err := p.gradientIn(i, y).check(); err != nil {
			return fmt.Errorf("second order: %w", err)
		}
	}
	return nil
}

// agree allows for sums whose order is not fixed.
func agree(a, b float64) bool {
	return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a-b) <= 1e-13*math.Abs(a)
}

// of returns f as a function of input i alone.
func (p problem) of(i int, xs []*tensor.Tensor) autodiff.Func {
	return func(x *tensor.Tensor) *tensor.Tensor {
		xs := slices.Clone(xs)
		xs[i] = x
		return p.f(xs...)
	}
}

// gradientIn returns the problem of differentiating a gradient, in the inputs and in its cotangent.
func (p problem) gradientIn(i int, y *tensor.Tensor) problem {
	weights := make([]float64, y.NumElements())
	for j := range weights {
		weights[j] = 0.5 + random.Key(1).Uniform(uint64(j), 53)
	}
	next, last := p, len(p.xs)
	next.secondOrder, next.result = false, "the gradient in "+p.names[i]
	next.xs, next.names = append(slices.Clone(p.xs), like(y, weights)), append(slices.Clone(p.names), "the cotangent")
	next.f = func(xs ...*tensor.Tensor) *tensor.Tensor {
		_, gradient := autodiff.VJP(p.of(i, xs[:last]), xs[i], xs[last])
		return gradient
	}
	return next
}

func like(model *tensor.Tensor, values []float64) *tensor.Tensor {
	return tensor.FromSlice(values).Reshape(model.Shape()...).To(model.Spec())
}

func unit(model *tensor.Tensor, position int) *tensor.Tensor {
	values := make([]float64, model.NumElements())
	values[position] = 1
	return like(model, values)
}

// mode is one way to differentiate in one input, with the Jacobian that it gives.
type mode struct {
	name, seed string // such as "reverse" and "cotangent"
	reverse    bool
	entry      func(row, column int) float64
}

// input is the check of the Jacobian in one input.
type input struct {
	problem
	name    string
	f       autodiff.Func
	x, y    *tensor.Tensor
	columns []*differences
}

func (p problem) checkInput(i int, y *tensor.Tensor) error {
	in := input{problem: p, name: p.names[i], f: p.of(i, p.xs), x: p.xs[i], y: y}
	values := tensor.Values[float64](in.x)
	for _, column := range p.columns(len(values)) {
		in.columns = append(in.columns, newDifferences(in.f, in.x, values, column))
	}
	modes := []func() mode{in.reverseMode, in.forwardMode}
	if p.reverseOnly {
		modes = modes[:1]
	}
	for _, differentiate := range modes {
		m := differentiate()
		for _, check := range []func(mode) error{in.checkEntries, in.checkTinyEntries, in.checkLinear} {
			if err := check(m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in input) pullBack(cotangent *tensor.Tensor) []float64 {
	_, gradient := autodiff.VJP(in.f, in.x, cotangent)
	return tensor.Values[float64](gradient)
}

func (in input) pushForward(tangent *tensor.Tensor) []float64 {
	_, result := autodiff.JVP(in.f, in.x, tangent)
	return tensor.Values[float64](result)
}

func (in input) reverseMode() mode {
	rows := make([][]float64, in.y.NumElements())
	for row := range rows {
		rows[row] = in.pullBack(unit(in.y, row))
	}
	return mode{"reverse", "cotangent", true, func(row, column int) float64 { return rows[row][column] }}
}

func (in input) forwardMode() mode {
	columns := map[int][]float64{}
	for _, d := range in.columns {
		columns[d.column] = in.pushForward(unit(in.x, d.column))
	}
	return mode{"forward", "tangent", false, func(row, column int) float64 { return columns[column][row] }}
}

// entry is one element of a Jacobian.
type entry struct {
	*differences
	row        int
	derivative float64
}

func (in input) entries(m mode) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for _, d := range in.columns {
			for row := range in.y.NumElements() {
				if !yield(entry{d, row, m.entry(row, d.column)}) {
					return
				}
			}
		}
	}
}

func (in input) checkEntries(m mode) error {
	for e := range in.entries(m) {
		if want, ok := e.match(in.relative, in.absolute); !ok {
			return in.mismatch(m, e, want)
		}
	}
	return nil
}

func (in input) mismatch(m mode, e entry, want float64) error {
	return fmt.Errorf("%s, element %v: %s mode gives %.10g for the derivative of %s, and finite differences give %.10g",
		in.name, indexOf(e.column, in.x), m.name, e.derivative, in.describe(e.row, in.y), want)
}

// columns returns the elements to check: all, or one from each of some equal parts.
func (s settings) columns(size int) []int {
	count := size
	if s.sample > 0 {
		count = min(size, s.sample)
	}
	columns := make([]int, count)
	for i := range columns {
		from, to := i*size/count, (i+1)*size/count
		columns[i] = from + int(random.Key(2).Below(uint64(i), uint64(to-from)))
	}
	return columns
}

func (p problem) describe(row int, y *tensor.Tensor) string {
	if y.Rank() == 0 {
		return p.result
	}
	return fmt.Sprintf("%s at %v", p.result, indexOf(row, y))
}

func indexOf(position int, t *tensor.Tensor) []int {
	index := t.Shape()
	for axis, size := range slices.Backward(index) {
		index[axis], position = position%size, position/size
	}
	return index
}
