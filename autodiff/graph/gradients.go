package graph

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/engine"
)

// request is one call of Gradients, whose nodes share a backward pass.
type request struct{ xs []*Node }

// Gradients returns a node for the gradient of y's sum with respect to each of xs, which may be any
// nodes of floats. It is zero where y does not depend on one. Gradients can be differentiated again.
func Gradients(y *Node, xs ...*Node) []*Node {
	const op = "Gradients"
	g := y.home(op)
	g.own(op, xs...)
	for _, n := range append([]*Node{y}, xs...) {
		if !n.spec.DType.IsFloat() {
			panic(refuse(op, nil, "only floats have derivatives, and %s is %s; Cast it first", n.name, n.spec.DType))
		}
	}
	r, nodes := &request{slices.Clone(xs)}, make([]*Node, len(xs))
	for i, x := range xs {
		nodes[i] = g.add(&Node{kind: gradient, op: "gradient", request: r, inputs: []*Node{y, x}, shape: x.shape, spec: x.spec})
	}
	return nodes
}

// recording is the tape of a request during one Eval.
type recording struct {
	tape *engine.Tape
	// A tape cannot watch what a younger one tracks, so it watches a zero that is added to each x.
	zeros     []*engine.Value
	watched   []*Node
	gradients []*engine.Value // nil until the backward pass has run
}

type tapes map[*request]*recording

// openTapes opens the latest request's tape first: only an older tape sees a younger one's backward pass.
func openTapes(order []*Node) tapes {
	t := tapes{}
	for _, n := range slices.Backward(order) {
		if n.kind == gradient && t[n.request] == nil {
			t[n.request] = &recording{tape: engine.NewTape()}
		}
	}
	return t
}

func (t tapes) close() {
	for _, r := range t {
		r.tape.Close()
	}
}

// watch returns n's value as tracked by each request that asks for a gradient in it.
func (t tapes) watch(n *Node, value array) array {
	for request, r := range t {
		if slices.Contains(request.xs, n) {
			neutral := value.Spec().Full(math.Copysign(0, -1)).Expand(value.Shape()...) // +0 would turn -0 into +0
			zero := r.tape.Watch("Gradients", (*engine.Value)(neutral))
			r.zeros, r.watched = append(r.zeros, zero), append(r.watched, n)
			value = value.Add(array(zero))
		}
	}
	return value
}

// gradient returns the value of a gradient node, given those of its inputs.
func (t tapes) gradient(n *Node, y, x array) array {
	r := t[n.request]
	if r.gradients == nil {
		seed := y.Spec().Ones().Expand(y.Shape()...)
		r.gradients = r.tape.Backward([]*engine.Value{(*engine.Value)(y)}, []*engine.Value{(*engine.Value)(seed)}, r.zeros)
	}
	if g := r.gradients[slices.Index(r.watched, n.inputs[1])]; g != nil {
		return array(g)
	}
	return x.Spec().Zeros(x.Shape()...)
}
