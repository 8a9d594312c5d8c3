package engine

import "slices"

// RerunVJP is the VJP of an operation that keeps no rule of its own: it computes the leading outputs
// again with run, under a new tape.
func RerunVJP(n *Node, g []*Value, needed []bool, run func(in []*Value) []*Value) []*Value {
	tape := NewTape()
	defer tape.Close()
	in := slices.Clone(n.In)
	var watched []*Value
	for i := range in {
		if needed[i] {
			in[i] = tape.Watch(n.name(), in[i])
			watched = append(watched, in[i])
		}
	}
	found, gradients := tape.Backward(run(in), g, watched), make([]*Value, len(in))
	for i := range gradients {
		if needed[i] {
			gradients[i], found = found[0], found[1:]
		}
	}
	return gradients
}

// RerunJVP is RerunVJP for forward mode.
func RerunJVP(n *Node, t []*Value, run func(in []*Value) []*Value) []*Value {
	tape := NewForwardTape()
	defer tape.Close()
	in := make([]*Value, len(n.In))
	for i, v := range n.In {
		in[i] = tape.Push(v, t[i])
	}
	tangents := make([]*Value, len(n.Out))
	for i, y := range run(in) {
		_, tangents[i] = tape.Peel(y)
	}
	return tangents
}
