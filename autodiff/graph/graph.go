// Package graph builds named, lazy computation graphs out of tensor operations.
//
// Making a node computes nothing: it checks shapes and dtypes, and panics with a *tensor.Error on
// misuse. [Node.Eval] computes, and [Gradients] gives derivatives as more nodes. A graph is safe for
// concurrent use, and keeps every node for as long as it lives, so build it once and feed it in a loop.
package graph

import (
	"cmp"
	"slices"
	"strconv"
	"sync"

	"github.com/adjoint-go/adjoint/internal/core/fault"
)

// Graph is a set of uniquely named nodes, or a view of one that prefixes the names it gives.
type Graph struct {
	store  *store
	prefix string
}

// store is what all views of a graph share.
type store struct {
	root *Graph

	mu       sync.RWMutex // guards the fields below, and those of nodes that change
	nodes    []*Node
	byName   map[string]*Node
	suffixes map[string]int // the last suffix given to each name

	assigning sync.Mutex // held through an Eval that assigns, so that no update is lost

	compiling sync.Mutex // guards programs
	programs  []*program // the latest first
}

var defaultGraph = New()

// New returns an empty graph.
func New() *Graph {
	g := &Graph{store: &store{byName: map[string]*Node{}, suffixes: map[string]int{}}}
	g.store.root = g
	return g
}

// Default returns the graph in which the functions Constant, Placeholder and Variable make nodes.
func Default() *Graph { return defaultGraph }

// Scope returns a view of the same graph that prefixes "name/". An operation lives in the scope of
// the node whose method made it.
func (g *Graph) Scope(name string) *Graph {
	s := g.shared()
	if name != "" {
		name += "/"
	}
	return &Graph{s, g.prefix + name}
}

// Node returns the node of a full name, or nil.
func (g *Graph) Node(name string) *Node {
	s := g.shared()
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byName[name]
}

// Nodes returns the nodes of all scopes, in the order in which they were made.
func (g *Graph) Nodes() []*Node {
	s := g.shared()
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(s.nodes)
}

func (g *Graph) shared() *store {
	if g == nil || g.store == nil {
		panic(fault.New("Graph", "the graph was not made by New"))
	}
	return g.store
}

// add names a finished node and enters it, after any literals among its inputs.
// So an operation that is refused leaves nothing behind.
func (g *Graph) add(n *Node) *Node {
	s, site := g.shared(), fault.Caller()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, input := range n.inputs {
		if input.view == nil {
			g.enter(input, site)
		}
		if last := len(input.consumers) - 1; last < 0 || input.consumers[last] != n {
			input.consumers = append(input.consumers, n)
		}
	}
	g.enter(n, site)
	return n
}

func (g *Graph) enter(n *Node, site fault.Site) {
	s, wanted := g.store, g.prefix+cmp.Or(n.given, n.op)
	n.name = wanted
	for s.byName[n.name] != nil {
		s.suffixes[wanted]++
		n.name = wanted + "_" + strconv.Itoa(s.suffixes[wanted])
	}
	n.view, n.id, n.site = g, len(s.nodes), site
	s.nodes, s.byName[n.name] = append(s.nodes, n), n
}

// own checks that nodes belong to the graph.
func (g *Graph) own(op string, nodes ...*Node) {
	for _, n := range nodes {
		if n.home(op).store != g.shared() {
			panic(fault.New(op, "node %s belongs to another graph", n.name))
		}
	}
}
