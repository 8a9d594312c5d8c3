package nn

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/tensor"
)

// Pass is one run of a model. It carries the mode, the random numbers, and the changes to buffers
// that take effect if the run succeeds. It is valid until the function that received it returns.
type Pass train.Pass

func (p *Pass) pass() *train.Pass { return (*train.Pass)(p) }

// Training reports whether the pass is in training mode.
func (p *Pass) Training() bool { return p.pass().Training() }

// Evaluating returns the same pass in evaluation mode: no dropout, and running statistics are used and
// left as they are. Operations are still recorded, so gradients flow through a teacher to its input,
// and to those of its parameters that were asked for.
func (p *Pass) Evaluating() *Pass { return (*Pass)(p.pass().Evaluating()) }

// With returns the same pass, in which Use gives these values in place of the parameters' own.
// Each is a float of its parameter's shape. Derivatives of any order flow to the values, which makes a
// model a function of its weights, as an inner loop or a hypernetwork needs. The model is unchanged.
func (p *Pass) With(values map[*Parameter]*tensor.Tensor) *Pass {
	const op = "With"
	given := make(map[*train.Variable]*engine.Value, len(values))
	for parameter, value := range values {
		v := parameter.variable()
		shape := v.Layout().Shape()
		if value == nil || !value.DType().IsFloat() || !slices.Equal(unwrap(value).Shape(), shape) {
			panic(refuse(op, []*tensor.Tensor{value}, "the value for the parameter %q must be a float of shape %v", v.Name(), shape))
		}
		given[v] = unwrap(value)
	}
	return (*Pass)(p.pass().With(given))
}

// Generator returns the pass's random numbers, which dropout uses too. Noise that a model draws from it
// is new in every call of a compiled step, and the same when Recompute or L-BFGS runs the model again.
func (p *Pass) Generator() *tensor.Generator { return (*tensor.Generator)(ops.GeneratorOf(p.pass())) }

// WithGenerator returns the same pass, drawing its random numbers from g and not from the shared stream.
// Passes that run at once repeat exactly if each has a generator of its own. A nil one changes nothing.
func (p *Pass) WithGenerator(g *tensor.Generator) *Pass {
	if g == nil {
		return p
	}
	stream := (*ops.Generator)(g).Stream()
	if stream == nil {
		panic(refuse("WithGenerator", nil, "the generator is a pass's; make one with tensor.NewGenerator"))
	}
	return (*Pass)(p.pass().WithStream(stream))
}

// Use returns a parameter's value in this pass. Gradients flow to it if they were asked for.
func (p *Pass) Use(parameter *Parameter) *tensor.Tensor {
	return wrap(p.pass().Use(parameter.variable()))
}

// useOptional is Use for a parameter that may be absent, such as a bias.
func (p *Pass) useOptional(parameter *Parameter) *engine.Value {
	if parameter == nil {
		return nil
	}
	return p.pass().Use(parameter.variable())
}

// Read returns a buffer's value in this pass: the last one staged, or else the model's.
func (p *Pass) Read(buffer *Buffer) *tensor.Tensor { return wrap(p.pass().Use(buffer.variable())) }

// Stage gives a buffer a new value of the same shape. The model gets it when a training pass succeeds.
func (p *Pass) Stage(buffer *Buffer, value *tensor.Tensor) {
	checkFits("Stage", buffer.variable(), value)
	layout := buffer.variable().Layout()
	p.pass().Stage(buffer.variable(), ops.Move(ops.Cast(unwrap(value).Constant(), layout.DType()), layout.Place()))
}

// adopt returns a layer's input such that what is computed from it takes recycled storage.
func (p *Pass) adopt(x *tensor.Tensor) *tensor.Tensor { return wrap(p.pass().Arena().Bind(unwrap(x))) }

// Predict runs a model in evaluation mode. No gradient is recorded for its parameters.
// It returns the *tensor.Error of any misused operation.
func Predict(m Module, x *tensor.Tensor) (*tensor.Tensor, error) {
	return evaluate("Predict", func(p *Pass) *tensor.Tensor { return forward("Predict", m, p, p.adopt(x)) })
}

// Evaluate is Predict for any computation, such as a validation loss or a model with several inputs.
// To keep more than the one result, Detach the others. Memory is recycled when f returns, so one call
// for each batch is faster than one for all.
func Evaluate(f func(*Pass) *tensor.Tensor) (*tensor.Tensor, error) { return evaluate("Evaluate", f) }

func evaluate(op string, f func(*Pass) *tensor.Tensor) (*tensor.Tensor, error) {
	y, err := train.Evaluate(op, func(p *train.Pass) *engine.Value { return unwrap(f((*Pass)(p))) })
	return wrap(y), err
}

func forward(op string, m Module, p *Pass, x *tensor.Tensor) *tensor.Tensor {
	requireModule(op, m)
	return m.Forward(p, x)
}
