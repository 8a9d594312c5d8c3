package op

import (
	"github.com/adjoint-go/adjoint/internal/core/formula"
	"github.com/adjoint-go/adjoint/tensor"
)

// Abs returns a pipeline that takes the absolute value.
func Abs() Op { return Op{}.Abs() }

// Abs appends a step that takes the absolute value.
func (o Op) Abs() Op { return o.call("abs", (*tensor.Tensor).Abs) }

// Ceil returns a pipeline that rounds up.
func Ceil() Op { return Op{}.Ceil() }

// Ceil appends a step that rounds up.
func (o Op) Ceil() Op { return o.call("ceil", (*tensor.Tensor).Ceil) }

// Exp returns a pipeline that raises e to each element.
func Exp() Op { return Op{}.Exp() }

// Exp appends a step that raises e to each element.
func (o Op) Exp() Op { return o.call("exp", (*tensor.Tensor).Exp) }

// Floor returns a pipeline that rounds down.
func Floor() Op { return Op{}.Floor() }

// Floor appends a step that rounds down.
func (o Op) Floor() Op { return o.call("floor", (*tensor.Tensor).Floor) }

// Inv returns a pipeline that takes the reciprocal of each element.
func Inv() Op { return Op{}.Inv() }

// Inv appends a step that takes the reciprocal of each element.
func (o Op) Inv() Op { return o.call("inv", (*tensor.Tensor).Reciprocal) }

// Log returns a pipeline that takes the natural logarithm.
func Log() Op { return Op{}.Log() }

// Log appends a step that takes the natural logarithm.
func (o Op) Log() Op { return o.call("log", (*tensor.Tensor).Log) }

// Log1p returns a pipeline that takes log(1 + x), accurately near zero.
func Log1p() Op { return Op{}.Log1p() }

// Log1p appends a step that takes log(1 + x), accurately near zero.
func (o Op) Log1p() Op { return o.call("log1p", (*tensor.Tensor).Log1p) }

// Negative returns a pipeline that negates.
func Negative() Op { return Op{}.Negative() }

// Negative appends a step that negates.
func (o Op) Negative() Op { return o.with(step{(*tensor.Tensor).Neg, formula.Negative}) }

// Sigmoid returns a pipeline that applies the logistic function.
func Sigmoid() Op { return Op{}.Sigmoid() }

// Sigmoid appends a step that applies the logistic function.
func (o Op) Sigmoid() Op { return o.call("sigmoid", (*tensor.Tensor).Sigmoid) }

// Sign returns a pipeline that gives -1, 0 or 1.
func Sign() Op { return Op{}.Sign() }

// Sign appends a step that gives -1, 0 or 1.
func (o Op) Sign() Op { return o.call("sign", (*tensor.Tensor).Sign) }

// Sqrt returns a pipeline that takes the square root.
func Sqrt() Op { return Op{}.Sqrt() }

// Sqrt appends a step that takes the square root.
func (o Op) Sqrt() Op { return o.call("sqrt", (*tensor.Tensor).Sqrt) }

// Square returns a pipeline that squares each element.
func Square() Op { return Op{}.Square() }

// Square appends a step that squares each element.
func (o Op) Square() Op { return o.call("square", (*tensor.Tensor).Square) }

// T returns a pipeline that transposes a matrix, or each of a batch.
func T() Op { return Op{}.T() }

// T appends a step that transposes a matrix, or each of a batch.
func (o Op) T() Op { return o.call("transpose", (*tensor.Tensor).T) }

// Tanh returns a pipeline that takes the hyperbolic tangent.
func Tanh() Op { return Op{}.Tanh() }

// Tanh appends a step that takes the hyperbolic tangent.
func (o Op) Tanh() Op { return o.call("tanh", (*tensor.Tensor).Tanh) }
