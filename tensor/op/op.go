// Package op builds reusable pipelines of tensor operations.
//
// Each builder is a function that starts a pipeline, and a method that extends one:
//
//	normalize := op.SubScalar(0.5).DivScalar(0.25).Tanh()
//	y := normalize.Apply(x)
//
// Apply is an ordinary function of a tensor, so package autodiff differentiates it and
// nn.Func(normalize.Apply) is a layer.
package op

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/formula"
	"github.com/adjoint-go/adjoint/tensor"
)

// Op is a pipeline of operations. It is immutable: extending it gives a new one, and any number of
// goroutines may share it. The zero value is the identity.
type Op struct{ steps []step }

type step struct {
	apply func(*tensor.Tensor) *tensor.Tensor
	write func(formula.Formula) formula.Formula
}

// Identity returns the empty pipeline.
func Identity() Op { return Op{} }

// Identity returns the pipeline as it is.
func (o Op) Identity() Op { return o }

// From returns a pipeline of any function. It prints as f.
func From(f func(*tensor.Tensor) *tensor.Tensor) Op { return Op{}.From(f) }

// From appends any function. It prints as f.
func (o Op) From(f func(*tensor.Tensor) *tensor.Tensor) Op {
	if f == nil {
		panic(fault.New("From", "the function is nil"))
	}
	return o.call("f", f)
}

// Then returns the pipeline that applies o, and then next to the result.
func (o Op) Then(next Op) Op { return Op{slices.Concat(o.steps, next.steps)} }

// Apply runs the pipeline on x. Like any tensor operation, it panics with a *tensor.Error on misuse.
func (o Op) Apply(x *tensor.Tensor) *tensor.Tensor {
	if x == nil {
		panic(fault.New("Apply", "the tensor is nil"))
	}
	for i, s := range o.steps {
		if x = s.apply(x); x == nil {
			panic(fault.New("Apply", "the last function of %v returned nil", Op{o.steps[:i+1]}))
		}
	}
	return x
}

// String returns the pipeline as a formula in x, such as "exp((x + 1) * 2)".
func (o Op) String() string {
	f := formula.Atom("x")
	for _, s := range o.steps {
		f = s.write(f)
	}
	return f.Text
}

func (o Op) with(s step) Op { return o.Then(Op{[]step{s}}) }

func (o Op) call(name string, f func(*tensor.Tensor) *tensor.Tensor) Op {
	return o.with(step{f, func(x formula.Formula) formula.Formula { return formula.Call(name, x) }})
}
