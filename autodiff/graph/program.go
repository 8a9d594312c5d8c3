package graph

import (
	"slices"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/tensor"
)

// program is the nodes that one Eval needs, as a function from their leaves to the results and then
// the assigned values. autodiff.Compile traces and replays that function like any other.
type program struct {
	results []*Node
	order   []*Node
	leaves  []*Node // the placeholders and variables
	targets []*Node // of the assignments

	compiled autodiff.Program // nil if a node runs a user's function, which every Eval must call
}

// mostPrograms bounds the lists of nodes that a graph keeps a program for.
const mostPrograms = 32

func (s *store) programFor(results []*Node) *program {
	s.compiling.Lock()
	defer s.compiling.Unlock()
	if i := slices.IndexFunc(s.programs, func(p *program) bool { return slices.Equal(p.results, results) }); i >= 0 {
		return s.programs[i]
	}
	p := newProgram(results)
	s.programs = slices.Insert(s.programs[:min(len(s.programs), mostPrograms-1)], 0, p)
	return p
}

func newProgram(results []*Node) *program {
	p := &program{results: slices.Clone(results), order: ancestry(results...)}
	for _, n := range p.order {
		switch {
		case n.kind == placeholder || n.kind == variable:
			p.leaves = append(p.leaves, n)
		case n.kind == assignment && slices.Contains(p.targets, n.target):
			n.blaming(func() { panic(fault.New("Assign", "%s is assigned twice in one Eval", n.target.name)) })
		case n.kind == assignment:
			p.targets = append(p.targets, n.target)
		}
	}
	if !slices.ContainsFunc(p.order, func(n *Node) bool { return n.foreign }) {
		p.compiled = autodiff.Compile(func(leaves ...array) []array { return p.walk(leaves, nil) })
	}
	return p
}

func (p *program) run(leaves []array, callbacks breakpoints) (values []array) {
	if p.compiled != nil && len(callbacks) == 0 {
		err := tensor.Try(func() { values = p.compiled(leaves...) })
		if err == nil {
			return values
		}
		// A replay cannot tell at which node it failed, and the walk can.
	}
	return p.walk(leaves, callbacks)
}

// walk computes each node once, and forgets its value after the last use.
func (p *program) walk(leaves []array, callbacks breakpoints) []array {
	w := walker{values: map[*Node]array{}, callbacks: callbacks, tapes: openTapes(p.order)}
	defer w.tapes.close()
	for i, n := range p.leaves {
		w.values[n] = leaves[i]
	}
	uses := countUses(p.order, p.results)
	for _, n := range p.order {
		n.blaming(func() { w.visit(n) })
		for _, input := range n.inputs {
			uses[input]--
			if uses[input] == 0 {
				delete(w.values, input)
			}
		}
	}
	var values []array
	for _, n := range p.results {
		values = append(values, w.values[n])
	}
	return append(values, w.assigned...)
}

// countUses counts how often each node is an input in order, or a result.
func countUses(order, results []*Node) map[*Node]int {
	uses := map[*Node]int{}
	for _, n := range order {
		for _, input := range n.inputs {
			uses[input]++
		}
	}
	for _, n := range results {
		uses[n]++
	}
	return uses
}

// walker is the state of one walk.
type walker struct {
	values    map[*Node]array
	assigned  []array
	callbacks breakpoints
	tapes     tapes
}

func (w *walker) visit(n *Node) {
	in := make([]array, len(n.inputs))
	for i, input := range n.inputs {
		in[i] = w.values[input]
	}
	y := w.compute(n, in)
	if y.DType() != n.spec.DType || !compatible(n.shape, y.Shape()) {
		panic(fault.New(n.op, "the result is %s%v, and the node is %s%v; give Apply a Shape and a DType", y.DType(), y.Shape(), n.spec.DType, n.shape))
	}
	for _, callback := range w.callbacks[n] {
		callback(n, slices.Clone(in), y)
	}
	w.values[n] = w.tapes.watch(n, y)
}

func (w *walker) compute(n *Node, in []array) array {
	switch n.kind {
	case operation:
		return n.compute(in...)
	case gradient:
		return w.tapes.gradient(n, in[0], in[1])
	case assignment:
		y := n.compute(in...)
		w.assigned = append(w.assigned, y)
		return y
	case constant, literal:
		return n.value
	}
	return w.values[n]
}
