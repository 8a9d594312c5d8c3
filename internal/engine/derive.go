package engine

import "slices"

// These functions derive the rules that an operation does not write itself.

// Transpose derives a JVP from a VJP. The VJP is linear in the cotangents, so its own VJP, at any
// point, is the map that is wanted.
func Transpose(op JointRules, n *Node, tangents []*Value) []*Value {
	tape := NewTape()
	defer tape.Close()
	var probes []*Value
	cotangents, needed := make([]*Value, len(n.Out)), make([]bool, len(n.In))
	for i, out := range n.Out {
		if isFloat(out) {
			cotangents[i] = tape.Watch(op.Name(), Filled(out, 1, out.Shape()...))
			probes = append(probes, cotangents[i])
		}
	}
	for i, t := range tangents {
		needed[i] = t != nil
	}
	var ys, seeds []*Value
	for i, g := range op.VJP(n, slices.Clone(cotangents), needed) {
		if g != nil && needed[i] {
			ys, seeds = append(ys, g), append(seeds, tangents[i])
		}
	}
	results := tape.Backward(ys, seeds, probes)
	for i, probe := range cotangents {
		if probe != nil {
			cotangents[i], results = results[0], results[1:]
		}
	}
	return cotangents
}

// RerunVJP is the VJP of an operation that keeps no rule of its own: it computes the leading outputs
// again with run, under a new tape.
func RerunVJP(n *Node, g []*Value, needed []bool, run func(in []*Value) []*Value) []*Value {
	tape := NewTape()
	defer tape.Close()
	in := slices.Clone(n.In)
	var watched []*Value
	for i := range in {
		if needed[i] {
			in[i] = tape.Watch(n.op.Name(), in[i])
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
		in[i] = tape.withTangent(v, t[i])
	}
	tangents := make([]*Value, len(n.Out))
	for i, y := range run(in) {
		tangents[i] = tape.Tangent(y)
	}
	return tangents
}
