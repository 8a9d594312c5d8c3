// Package onnx runs, fine-tunes and writes ONNX models.
//
// Load maps a file's operators onto Adjoint's own. So a Model is a module like any other: it has
// derivatives, and nn.Parameters, nn.State, nn.To, nn.Quantize and nn.AddLoRA work on it.
// Export writes a module as a file that other runtimes can run.
package onnx

import (
	"context"
	"fmt"
	"maps"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/graph"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
	"github.com/adjoint-go/adjoint/tensor"
)

// Model is a loaded ONNX file. It is safe for concurrent use, and always runs with its weights' present values.
type Model struct {
	members

	graph           *graph.Model `nn:"-"`
	inputs, outputs []Port
	metadata        map[string]string
}

// members is embedded, so that package nn finds the weights under their names in the file.
type members map[string]any

// Load reads a model, with any external data in its folder. If the model needs operators, attributes or
// dtypes that are not supported, the error lists them all, and is an errors.ErrUnsupported.
func Load(path string) (*Model, error) {
	file, budget, err := wire.Load(path)
	if err != nil {
		return nil, fmt.Errorf("onnx: load %s: %w", path, err)
	}
	m, err := build(file, budget)
	if err != nil {
		return nil, fmt.Errorf("onnx: load %s: %w", path, err)
	}
	return m, nil
}

func build(file *wire.Model, budget *array.Budget) (*Model, error) {
	g, err := graph.Build(file, budget)
	if err != nil {
		return nil, err
	}
	return &Model{members: g.Members, graph: g, inputs: portsOf(g.Inputs), outputs: portsOf(g.Outputs), metadata: file.Metadata}, nil
}

// Inputs describes what Run takes, in the file's order.
func (m *Model) Inputs() []Port { return portsOf(m.loaded().Inputs) }

// Outputs describes what Run returns, in the file's order.
func (m *Model) Outputs() []Port { return portsOf(m.loaded().Outputs) }

// Operators counts the model's nodes by their operator.
func (m *Model) Operators() map[string]int { return maps.Clone(m.loaded().Operators) }

// Metadata returns the notes that the file's maker has left in it, such as the names of classes.
func (m *Model) Metadata() map[string]string { return maps.Clone(m.metadata) }

func (m *Model) loaded() *graph.Model {
	if m == nil || m.graph == nil {
		panic(fault.New("Model", "the model is empty; make it with onnx.Load"))
	}
	return m.graph
}

// Run computes all the outputs. Each input must have the name, dtype and shape that the file declares.
// The first run with some shapes is recorded, and later ones replay it.
func (m *Model) Run(inputs map[string]*tensor.Tensor) (map[string]*tensor.Tensor, error) {
	return m.RunContext(context.Background(), inputs)
}

// RunContext is Run that stops with the context's error once that is done.
func (m *Model) RunContext(ctx context.Context, inputs map[string]*tensor.Tensor) (outputs map[string]*tensor.Tensor, err error) {
	_, err = nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
		outputs = m.apply(ctx, "Run", p, inputs)
		for name, y := range outputs {
			outputs[name] = y.Detach()
		}
		return nothing
	})
	if err != nil {
		return nil, err
	}
	return outputs, nil
}

var nothing = tensor.Scalar(false)

// Apply is Run inside a pass, for training a model that has several inputs or outputs.
func (m *Model) Apply(p *nn.Pass, inputs map[string]*tensor.Tensor) map[string]*tensor.Tensor {
	return m.apply(context.Background(), "Apply", p, inputs)
}

// Forward implements nn.Module. It maps the first input to the first output.
func (m *Model) Forward(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor {
	if len(m.loaded().Inputs) == 0 {
		panic(fault.New("Forward", "the model has no input; use Run"))
	}
	return p.Report(m, m.apply(context.Background(), "Forward", p, map[string]*tensor.Tensor{m.inputs[0].Name: x})[m.outputs[0].Name])
}

func (m *Model) apply(ctx context.Context, op string, p *nn.Pass, inputs map[string]*tensor.Tensor) map[string]*tensor.Tensor {
	outputs := make(map[string]*tensor.Tensor, len(m.loaded().Outputs))
	ordered, converted := m.checked(op, inputs)
	for i, y := range m.graph.Run(ctx, p, ordered) {
		switch port := m.outputs[i]; {
		case y == nil: // an optional output
		case converted:
			outputs[port.Name] = y
		default:
			outputs[port.Name] = declared(op, port, y)
		}
	}
	return outputs
}
