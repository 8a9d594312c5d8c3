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
	p := g.store.programFor(nodes)
	fed := map[*Node]any{}
	for _, feed := range feeds {
		g.own("Feed", feed.node)
		if _, twice := fed[feed.node]; twice || feed.node.kind != placeholder {
			return nil, fault.New("Feed", "%s is fed twice, or is not a placeholder", feed.node.name)
		}
		fed[feed.node] = feed.value
	}
	if len(p.targets) > 0 {
		g.store.assigning.Lock()
		defer g.store.assigning.Unlock()
	}
	leaves, breakpoints := g.store.snapshot(p)
	for i, n := range p.leaves {
		if n.kind == placeholder {
			n.blaming(func() { leaves[i] = n.takeFeed(fed) })
		}
	}
	values = p.run(leaves, breakpoints)
	g.store.commit(p.targets, values[len(nodes):])
	return slices.Clip(values[:len(nodes)]), nil
}

func (n *Node) takeFeed(fed map[*Node]any) array {
	value, ok := fed[n]
	if !ok {
		panic(fault.New("Eval", "the placeholder was not fed"))
	}
	t, _ := read("Feed", value)
	return n.conform("Feed", t)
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

// breakpoints holds the callbacks of the nodes that have some.
type breakpoints map[*Node][]func(*Node, []array, array)

// snapshot reads all that can change, at one moment. A placeholder's value is nil.
func (s *store) snapshot(p *program) (leaves []array, callbacks breakpoints) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	callbacks = breakpoints{}
	for _, n := range p.order {
		if n.breakpoints != nil {
			callbacks[n] = n.breakpoints
		}
	}
	for _, n := range p.leaves {
		leaves = append(leaves, n.value)
	}
	return leaves, callbacks
}

func (s *store) commit(targets []*Node, values []array) {
	if len(targets) == 0 {
		return
	}
	for i, value := range values {
		values[i] = value.Detach()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, target := range targets {
		target.value = values[i]
	}
}

// blaming runs f, and moves its error to the node, and to the line that made that node.
func (n *Node) blaming(f func()) {
	if e, failed := errors.AsType[*tensor.Error](tensor.Try(f)); failed {
		panic(&tensor.Error{Op: e.Op, Shapes: e.Shapes, Cause: fmt.Errorf("node %s: %w", n.name, e.Cause), File: n.site.File, Line: n.site.Line})
	}
}
