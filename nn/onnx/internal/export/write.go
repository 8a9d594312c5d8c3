package export

import (
	"fmt"
	"slices"

	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
)

// names is a set of names that are taken.
type names map[string]bool

// unused takes a name, with a number added if need be.
func (taken names) unused(wish string) string {
	name := wish
	for i := 2; taken[name]; i++ {
		name = fmt.Sprintf("%s_%d", wish, i)
	}
	taken[name] = true
	return name
}

// prune drops the nodes on which no output depends.
func (g *graph) prune() {
	used := map[*node]bool{}
	for _, y := range g.outputs {
		used[y.node] = true
	}
	for _, n := range slices.Backward(g.nodes) {
		for _, x := range n.in {
			if x != nil && used[n] {
				used[x.node] = true
			}
		}
	}
	g.nodes = slices.DeleteFunc(g.nodes, func(n *node) bool { return !used[n] })
}

// writer names the values of a graph while it lists the nodes.
type writer struct {
	file    wire.Graph
	taken   names
	values  map[*value]string
	tensors map[*wire.Tensor]string
}

// model returns the first of some recordings in the form of a file. The others show which of its sizes are free.
func (e *exporter) model(recordings []recording) *wire.Model {
	g := recordings[0].graph
	w := writer{file: wire.Graph{Name: "model"}, taken: names{}, values: map[*value]string{nil: ""}, tensors: map[*wire.Tensor]string{}}
	for taken := range e.weights.names {
		w.taken[taken] = true
	}
	declare := func(name string, find func(*graph) *value) wire.Value {
		element, shape := wire.DataTypeOf(find(g).dtype), e.declared(recordings, name, find)
		return wire.Value{Name: name, Type: &wire.Type{Class: wire.TensorClass, Element: element, Ranked: true, Shape: shape}}
	}
	for i, x := range g.inputs {
		w.values[x] = x.name
		w.file.Inputs = append(w.file.Inputs, declare(x.name, func(g *graph) *value { return g.inputs[i] }))
	}
	for i, y := range g.outputs {
		if y.node != nil {
			w.values[y] = e.Outputs[i]
		}
		w.file.Outputs = append(w.file.Outputs, declare(e.Outputs[i], func(g *graph) *value { return g.outputs[i] }))
	}
	for _, n := range g.nodes {
		if n.constant == nil {
			w.add(n)
		} else if output := w.values[n.out[0]]; output != "" {
			w.addConstant(output, n.constant)
		}
	}
	for i, y := range g.outputs {
		if source := w.nameOf(y); source != e.Outputs[i] {
			w.file.Nodes = append(w.file.Nodes, &wire.Node{Op: "Identity", Inputs: []string{source}, Outputs: e.Outputs[i : i+1]})
		}
	}
	version := either[int64](g.opset > oldestOpset, 10, 9)
	return &wire.Model{IRVersion: version, Producer: "adjoint", Opsets: []wire.Opset{{Version: g.opset}}, Graph: &w.file}
}

func (w *writer) add(n *node) {
	written := &wire.Node{Op: n.op, Attributes: n.attributes}
	for _, x := range n.in {
		written.Inputs = append(written.Inputs, w.nameOf(x))
	}
	written.Name = fmt.Sprintf("%s_%d", n.op, len(w.file.Nodes))
	for _, y := range n.out {
		if w.values[y] == "" {
			w.values[y] = w.taken.unused(written.Name)
		}
		written.Outputs = append(written.Outputs, w.values[y])
	}
	w.file.Nodes = append(w.file.Nodes, written)
}

// nameOf writes a weight or a constant where it is first used. Only weights are initializers, which
// tells whoever loads the file what to train.
func (w *writer) nameOf(x *value) string {
	if name, ok := w.values[x]; ok {
		return name
	}
	if t := x.weight; t != nil {
		if w.tensors[t] == "" {
			w.tensors[t], w.file.Initializers = t.Name, append(w.file.Initializers, t)
		}
		return t.Name
	}
	t := x.node.constant
	if w.tensors[t] == "" {
		w.tensors[t] = w.taken.unused(fmt.Sprintf("Constant_%d", len(w.file.Nodes)))
		w.addConstant(w.tensors[t], t)
	}
	return w.tensors[t]
}

func (w *writer) addConstant(name string, t *wire.Tensor) {
	holding := []*wire.Attribute{{Name: "value", Kind: wire.TensorKind, Tensor: t}}
	w.file.Nodes = append(w.file.Nodes, &wire.Node{Name: name, Op: "Constant", Outputs: []string{name}, Attributes: holding})
}
