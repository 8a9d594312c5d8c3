// Package nn builds neural networks: parameters, layers and losses, with PyTorch's names, shapes,
// defaults and initialisation.
//
// A model is any Go value that holds parameters in its exported fields. It runs inside a [Pass],
// which [Predict], [Gradients] or an optimizer's Step provides. Running a model writes nothing to
// it, so any number of goroutines may share one.
//
// A pass recycles the storage of the tensors computed in it. What it returns is yours; to keep any
// other tensor beyond the pass, call its Detach inside.
package nn

import (
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/tensor"
)

// Module is a layer or a model with one input and one output.
type Module interface {
	Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor
}

func unwrap(t *tensor.Tensor) *engine.Value { return (*engine.Value)(t) }

func wrap(v *engine.Value) *tensor.Tensor { return (*tensor.Tensor)(v) }

// refuse returns the error with which a layer or a loss turns its operands down.
func refuse(op string, operands []*tensor.Tensor, format string, args ...any) *tensor.Error {
	return engine.Refuse(op, engine.Convert[engine.Value](operands), format, args...)
}
