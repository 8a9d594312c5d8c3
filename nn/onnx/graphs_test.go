package onnx_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn/onnx"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
	"github.com/adjoint-go/adjoint/tensor"
)

// line makes a node of a text such as "y = Add a b". An input that is left out is "_".
func line(text string, attributes ...*wire.Attribute) *wire.Node {
	outputs, call, _ := strings.Cut(text, "=")
	words := strings.Fields(call)
	n := &wire.Node{Op: words[0], Outputs: strings.Fields(outputs), Attributes: attributes}
	if domain, op, ok := strings.Cut(n.Op, ":"); ok {
		n.Domain, n.Op = domain, op
	}
	for _, name := range words[1:] {
		n.Inputs = append(n.Inputs, strings.TrimPrefix(name, "_"))
	}
	return n
}

func constantOf(name string, t *tensor.Tensor) *wire.Tensor {
	stored, err := wire.FromTensor(name, t)
	if err != nil {
		panic(err)
	}
	return stored
}

// graphOf makes a graph with a signature such as "a b -> y", whose types are not declared.
func graphOf(signature string, constants tensors, nodes ...*wire.Node) *wire.Graph {
	g := &wire.Graph{Nodes: nodes}
	inputs, outputs, _ := strings.Cut(signature, "->")
	for _, name := range strings.Fields(inputs) {
		g.Inputs = append(g.Inputs, wire.Value{Name: name})
	}
	for _, name := range strings.Fields(outputs) {
		g.Outputs = append(g.Outputs, wire.Value{Name: name})
	}
	for name, t := range constants {
		g.Initializers = append(g.Initializers, constantOf(name, t))
	}
	return g
}

func bodyOf(name string, g *wire.Graph) *wire.Attribute {
	return &wire.Attribute{Name: name, Kind: wire.GraphKind, Graph: g}
}

func fileOf(g *wire.Graph, functions ...*wire.Function) *wire.Model {
	return &wire.Model{IRVersion: 10, Opsets: []wire.Opset{{Version: 21}}, Graph: g, Functions: functions}
}

func tryLoad(tb testing.TB, file *wire.Model) (*onnx.Model, error) {
	path := filepath.Join(tb.TempDir(), "model.onnx")
	require.NoError(tb, wire.Save(path, file))
	return onnx.Load(path)
}

func modelOf(tb testing.TB, g *wire.Graph, functions ...*wire.Function) *onnx.Model {
	m, err := tryLoad(tb, fileOf(g, functions...))
	require.NoError(tb, err)
	return m
}

func vector(elements ...float32) *tensor.Tensor { return tensor.FromSlice(elements) }
func indices(elements ...int) *tensor.Tensor    { return tensor.FromSlice(elements) }

// requireOutput runs a model often enough to replay it, and compares its output "y".
func requireOutput(t *testing.T, m *onnx.Model, inputs tensors, want *tensor.Tensor) {
	t.Helper()
	for range 3 {
		got, err := m.Run(inputs)
		require.NoError(t, err)
		require.NoError(t, difference(want, got["y"], 1e-6, 0))
	}
}
