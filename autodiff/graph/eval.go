package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/tensor"
)

// Feed is the value of a placeholder for one Eval.
type Feed struct {
	node  *Node
	value any
}

// Feed pairs a placeholder with a tensor or Go values, which Eval checks and casts to its dtype.
func (n *Node) Feed(value any) Feed { return Feed{n, value} }

// Eval computes the node. See the function [Eval].
func (n *Node) Eval(feeds ...Feed) (*tensor.Tensor, error) {
	values, err := Eval([]*Node{n}, feeds...)
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// Eval computes nodes of one graph, and each node that they need once. An error is a *tensor.Error
// that names the failing node and the line that made it, and it leaves all variables unchanged.
// Evals run concurrently, except that those which assign take turns.
func Eval(nodes []*Node, feeds ...Feed) (values []*tensor.Tensor, err error) {
	defer fault.Recover(&err)
	if len(nodes) == 0 {
		return nil, nil
	}
	g := nodes[0].home("Eval")
	g.own("Eval", nodes...)
	order := ancestry(nodes...)
	e := evaluation{store: g.store, values: map[*Node]array{}, fed: map[*Node]any{}, assigned: map[*Node]array{}}
	for _, feed := range feeds {
		g.own("Feed", feed.node)
		if _, twice := e.fed[feed.node]; twice || feed.node.kind != placeholder {
			return nil, fault.New("Feed", "%s is fed twice, or is not a placeholder", feed.node.name)
		}
		e.fed[feed.node] = feed.value
	}
	if slices.ContainsFunc(order, func(n *Node) bool { return n.kind == assignment }) {
		e.store.assigning.Lock()
		defer e.store.assigning.Unlock()
	}
	e.tapes = openTapes(order)
	defer e.tapes.close()
	e.snapshot(order)
	uses := countUses(order, nodes)
	for _, n := range order {
		if err := tensor.Try(func() { e.visit(n) }); err != nil {
			return nil, n.blame(err)
		}
		for _, input := range n.inputs {
			if uses[input]--; uses[input] == 0 {
				delete(e.values, input)
			}
		}
	}
	e.commit()
	for _, n := range nodes {
		values = append(values, e.values[n])
	}
	return values, nil
}

// ancestry returns the nodes and all that they depend on, inputs first.
func ancestry(nodes ...*Node) (order []*Node) {
	seen := map[*Node]bool{}
	for pending := slices.Clone(nodes); len(pending) > 0; {
		n := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; !seen[n] {
			seen[n], order, pending = true, append(order, n), append(pending, n.inputs...)
		}
	}
	slices.SortFunc(order, func(a, b *Node) int { return cmp.Compare(a.id, b.id) })
	return order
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

// evaluation is the state of one Eval.
type evaluation struct {
	store       *store
	fed         map[*Node]any
	values      map[*Node]array
	assigned    map[*Node]array
	breakpoints map[*Node][]func(*Node, []array, array)
	tapes       tapes
}

// snapshot reads all that can change, at one moment.
func (e *evaluation) snapshot(order []*Node) {
	e.breakpoints = map[*Node][]func(*Node, []array, array){}
	e.store.mu.RLock()
	defer e.store.mu.RUnlock()
	for _, n := range order {
		e.values[n] = n.value
		if n.breakpoints != nil {
			e.breakpoints[n] = n.breakpoints
		}
	}
}

func (e *evaluation) commit() {
	if len(e.assigned) == 0 {
		return
	}
	e.store.mu.Lock()
	defer e.store.mu.Unlock()
	for target, value := range e.assigned {
		target.value = value
	}
}

func (e *evaluation) visit(n *Node) {
	in := make([]array, len(n.inputs))
	for i, input := range n.inputs {
		in[i] = e.values[input]
	}
	y := e.compute(n, in)
	if y.DType() != n.spec.DType || !compatible(n.shape, y.Shape()) {
		panic(fault.New(n.op, "the result is %s%v, and the node is %s%v; give Apply a Shape and a DType", y.DType(), y.Shape(), n.spec.DType, n.shape))
	}
	for _, callback := range e.breakpoints[n] {
		callback(n, slices.Clone(in), y)
	}
	e.values[n] = e.tapes.watch(n, y)
}

func (e *evaluation) compute(n *Node, in []array) array {
	switch n.kind {
	case operation:
		return n.compute(in...)
	case gradient:
		return e.tapes.gradient(n, in[0], in[1])
	case placeholder:
		value, ok := e.fed[n]
		if !ok {
			panic(fault.New("Eval", "the placeholder was not fed"))
		}
		t, _ := read("Feed", value)
		return n.conform("Feed", t)
	case assignment:
		if e.assigned[n.target] != nil {
			panic(fault.New("Assign", "%s is assigned twice in one Eval", n.target.name))
		}
		y := n.compute(in...)
		e.assigned[n.target] = y.Detach()
		return y
	}
	return e.values[n]
}

// blame moves an error to the node at which it arose, and to the line that made that node.
func (n *Node) blame(err error) error {
	var e *tensor.Error
	if !errors.As(err, &e) {
		return err
	}
	return &tensor.Error{Op: e.Op, Shapes: e.Shapes, Cause: fmt.Errorf("node %s: %w", n.name, e.Cause), File: n.site.File, Line: n.site.Line}
}
