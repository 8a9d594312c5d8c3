package op

import (
	"fmt"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/formula"
	"github.com/adjoint-go/adjoint/tensor"
)

func (o Op) infix(symbol string, level formula.Level, operand string, f func(*tensor.Tensor) *tensor.Tensor) Op {
	return o.with(step{f, func(x formula.Formula) formula.Formula {
		return formula.Infix(x, symbol, level, formula.Atom(operand))
	}})
}

func (o Op) withTensor(name, symbol string, level formula.Level, f func(x, y *tensor.Tensor) *tensor.Tensor, y *tensor.Tensor) Op {
	if y == nil {
		panic(fault.New(name, "the tensor is nil"))
	}
	return o.infix(symbol, level, fmt.Sprint("tensor", y.Shape()), func(x *tensor.Tensor) *tensor.Tensor { return f(x, y) })
}

func (o Op) withScalar(symbol string, level formula.Level, f func(*tensor.Tensor, float64) *tensor.Tensor, v float64) Op {
	return o.infix(symbol, level, fmt.Sprint(v), func(x *tensor.Tensor) *tensor.Tensor { return f(x, v) })
}

func (o Op) indicator(symbol string, holds func(*tensor.Tensor, float64) *tensor.Tensor, v float64) Op {
	return o.infix(symbol, formula.Comparison, fmt.Sprint(v), func(x *tensor.Tensor) *tensor.Tensor {
		return holds(x, v).Cast(x.DType())
	})
}

// Add returns a pipeline that adds y, element by element.
func Add(y *tensor.Tensor) Op { return Op{}.Add(y) }

// Add appends a step that adds y, element by element.
func (o Op) Add(y *tensor.Tensor) Op {
	return o.withTensor("Add", "+", formula.Sum, (*tensor.Tensor).Add, y)
}

// AddScalar returns a pipeline that adds v.
func AddScalar(v float64) Op { return Op{}.AddScalar(v) }

// AddScalar appends a step that adds v.
func (o Op) AddScalar(v float64) Op {
	return o.withScalar("+", formula.Sum, (*tensor.Tensor).AddScalar, v)
}

// Sub returns a pipeline that subtracts y, element by element.
func Sub(y *tensor.Tensor) Op { return Op{}.Sub(y) }

// Sub appends a step that subtracts y, element by element.
func (o Op) Sub(y *tensor.Tensor) Op {
	return o.withTensor("Sub", "-", formula.Sum, (*tensor.Tensor).Sub, y)
}

// SubScalar returns a pipeline that subtracts v.
func SubScalar(v float64) Op { return Op{}.SubScalar(v) }

// SubScalar appends a step that subtracts v.
func (o Op) SubScalar(v float64) Op {
	return o.withScalar("-", formula.Sum, (*tensor.Tensor).SubScalar, v)
}

// Mul returns a pipeline that multiplies by y, element by element.
func Mul(y *tensor.Tensor) Op { return Op{}.Mul(y) }

// Mul appends a step that multiplies by y, element by element.
func (o Op) Mul(y *tensor.Tensor) Op {
	return o.withTensor("Mul", "*", formula.Product, (*tensor.Tensor).Mul, y)
}

// MulScalar returns a pipeline that multiplies by v.
func MulScalar(v float64) Op { return Op{}.MulScalar(v) }

// MulScalar appends a step that multiplies by v.
func (o Op) MulScalar(v float64) Op {
	return o.withScalar("*", formula.Product, (*tensor.Tensor).MulScalar, v)
}

// Div returns a pipeline that divides by y, element by element.
func Div(y *tensor.Tensor) Op { return Op{}.Div(y) }

// Div appends a step that divides by y, element by element.
func (o Op) Div(y *tensor.Tensor) Op {
	return o.withTensor("Div", "/", formula.Product, (*tensor.Tensor).Div, y)
}

// DivScalar returns a pipeline that divides by v.
func DivScalar(v float64) Op { return Op{}.DivScalar(v) }

// DivScalar appends a step that divides by v.
func (o Op) DivScalar(v float64) Op {
	return o.withScalar("/", formula.Product, (*tensor.Tensor).DivScalar, v)
}

// Pow returns a pipeline that raises each element to the power n.
func Pow(n float64) Op { return Op{}.Pow(n) }

// Pow appends a step that raises each element to the power n.
func (o Op) Pow(n float64) Op { return o.withScalar("^", formula.Power, (*tensor.Tensor).PowScalar, n) }

// Eq returns a pipeline that gives 1 where x = v and 0 elsewhere, in x's dtype.
func Eq(v float64) Op { return Op{}.Eq(v) }

// Eq appends a step that gives 1 where x = v and 0 elsewhere, in x's dtype.
func (o Op) Eq(v float64) Op { return o.indicator("==", (*tensor.Tensor).EqScalar, v) }

// Ge returns a pipeline that gives 1 where x ≥ v and 0 elsewhere, in x's dtype.
func Ge(v float64) Op { return Op{}.Ge(v) }

// Ge appends a step that gives 1 where x ≥ v and 0 elsewhere, in x's dtype.
func (o Op) Ge(v float64) Op { return o.indicator(">=", (*tensor.Tensor).GeScalar, v) }
