package gradcheck

import (
	"errors"
	"fmt"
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
		return fmt.Errorf("%s is %s; finite differences need float64 throughout", p.result, y.DType())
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

// checkInput compares the Jacobian in one input, column by column.
func (p problem) checkInput(i int, y *tensor.Tensor) error {
	f, x := p.of(i, p.xs), p.xs[i]
	rows := make([][]float64, y.NumElements())
	for row := range rows {
		_, gradient := autodiff.VJP(f, x, unit(y, row))
		rows[row] = tensor.Values[float64](gradient)
	}
	for _, column := range p.columns(x.NumElements()) {
		d := newDifferences(f, x, column)
		compare := func(mode string, derivative func(row int) float64) error {
			for row := range rows {
				if want, ok := d.match(p.settings, row, derivative(row)); !ok {
					return fmt.Errorf("%s, element %v: %s mode gives %.10g for the derivative of %s, and finite differences give %.10g",
						p.names[i], indexOf(column, x), mode, derivative(row), p.describe(row, y), want)
				}
			}
			return nil
		}
		if err := compare("reverse", func(row int) float64 { return rows[row][column] }); err != nil {
			return err
		}
		if p.reverseOnly {
			continue
		}
		_, tangent := autodiff.JVP(f, x, unit(x, column))
		tangents := tensor.Values[float64](tangent)
		if err := compare("forward", func(row int) float64 { return tangents[row] }); err != nil {
			return err
		}
	}
	return nil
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
