package graph

import (
	"slices"
	"sync"

	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/operators"
	"github.com/adjoint-go/adjoint/tensor"
)

// segment is a run of nodes that one trace can stand for.
//
// Go code cannot read a traced value. Shapes are constants to a trace, and so is all that is computed from
// them. Any other value that a node reads, such as the condition of an If, must be there before the
// segment begins. It is one of the keys, and the segment has traces for each set of their elements.
type segment struct {
	nodes                    []*node
	keys, arguments, results []*value
	dead                     []*value // no later segment uses them
	untraced                 bool

	mu     sync.Mutex
	traces map[string]*train.Compiled
}

// plan prepares a graph and its bodies to run.
func (g *graph) plan() {
	g.nodes = slices.DeleteFunc(g.nodes, func(n *node) bool {
		for _, body := range n.bodies {
			body.plan()
		}
		n.markKnown()
		return n.fold()
	})
	lastUse := g.findLastUses()
	for _, s := range g.cut() {
		s.connect(lastUse)
		g.segments = append(g.segments, s)
	}
}

func (n *node) markKnown() {
	known := n.isPure() && !slices.ContainsFunc(n.causes(), func(v *value) bool { return !v.known && v.constant == nil })
	for _, v := range n.out {
		if v != nil {
			v.known = known
		}
	}
}

// fold makes the outputs constants if the inputs are. They are computed when they are first needed.
func (n *node) fold() bool {
	const mostFolds = 256 // each takes stack
	if n.op == nil || !n.isPure() {
		return false
	}
	var folds int
	for _, v := range n.uses() {
		if folds = max(folds, v.folds+1); v.constant == nil || folds > mostFolds {
			return false
		}
	}
	results := sync.OnceValue(func() []*tensor.Tensor {
		defer n.labelErrors()
		return n.compute(new(frame))
	})
	for i, v := range n.out {
		if v != nil {
			v.folds, v.constant = folds, func() *tensor.Tensor { return results()[i] }
		}
	}
	return true
}

// findLastUses notes what the graph captures and when its own values die. Outputs never do.
// It drops the nodes whose results nothing uses.
func (g *graph) findLastUses() map[*value]*node {
	lastUse := map[*value]*node{}
	note := func(values []*value, user *node) {
		for _, v := range values {
			if _, noted := lastUse[v]; noted || !v.inSlot() {
				continue
			}
			if v.graph != g {
				lastUse[v], g.captured = nil, append(g.captured, v)
			} else if lastUse[v] = user; user != nil {
				user.dead = append(user.dead, v)
			}
		}
	}
	note(g.outputs, nil)
	isUsed := func(v *value) bool { _, noted := lastUse[v]; return noted }
	for i, n := range slices.Backward(g.nodes) {
		if n.isPure() && !slices.ContainsFunc(n.out, isUsed) {
			g.nodes[i] = nil
			continue
		}
		note(n.uses(), n)
		note(n.out, n)
	}
	g.nodes = slices.DeleteFunc(g.nodes, func(n *node) bool { return n == nil })
	return lastUse
}

// isTraceable reports whether a trace can stand for the node, given what it reads.
func (n *node) isTraceable() bool {
	return !n.loops && len(n.with(operators.Searched)) == 0 && !slices.ContainsFunc(n.bodies, func(body *graph) bool {
		return len(body.segments) > 1 || len(body.segments) == 1 && !body.segments[0].nodes[0].isTraceable()
	})
}

// reads lists the values whose elements the Go code of a traceable node reads.
func (n *node) reads() []*value {
	read := n.with(operators.Read)
	for _, body := range n.bodies {
		for _, s := range body.segments {
			read = append(read, s.keys...)
		}
	}
	return slices.DeleteFunc(read, func(v *value) bool { return !v.inSlot() })
}

// cut starts a new segment where a node reads data from the present one. A node that cannot be traced stands alone.
func (g *graph) cut() (segments []*segment) {
	var present *segment
	home := map[*node]*segment{}
	for _, n := range g.nodes {
		untraced := !n.isTraceable()
		if present == nil || present.untraced || untraced || slices.ContainsFunc(n.reads(), func(v *value) bool { return !v.known && home[v.producer] == present }) {
			present = &segment{untraced: untraced, traces: map[string]*train.Compiled{}}
			segments = append(segments, present)
		}
		present.nodes, home[n] = append(present.nodes, n), present
	}
	return segments
}

// connect finds what goes into a segment and what comes out.
func (s *segment) connect(lastUse map[*value]*node) {
	inside, read, seen := map[*node]bool{}, map[*value]bool{}, map[*value]bool{}
	for _, n := range slices.Backward(s.nodes) {
		inside[n] = true
		needed := n.reads()
		if slices.ContainsFunc(n.out, func(v *value) bool { return read[v] }) {
			needed = n.causes()
		}
		for _, v := range needed {
			read[v] = true
		}
	}
	for _, n := range s.nodes {
		for _, v := range n.uses() {
			switch {
			case !v.inSlot() || inside[v.producer] || seen[v]:
				continue
			case read[v]:
				s.keys = append(s.keys, v)
			default:
				s.arguments = append(s.arguments, v)
			}
			if seen[v] = true; inside[lastUse[v]] {
				s.dead = append(s.dead, v)
			}
		}
		for _, v := range n.out {
			if v != nil && !inside[lastUse[v]] {
				s.results, s.untraced = append(s.results, v), s.untraced || v.boxed
			}
		}
	}
}
