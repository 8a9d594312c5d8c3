package graph

import (
	"fmt"
	"io"
	"log"
	"strings"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/formula"
	"github.com/adjoint-go/adjoint/tensor"
)

const (
	inspectedElements = 1000 // Inspect leaves out a value with more
	inlinedElements   = 8    // Formula names a constant with more
	repeatedLength    = 200  // Formula names a shared node whose text is longer
)

// Inspect describes the node on one line, as in
// "Constant([[1, 2], [3, 4]], name: layer/Const, shape: [2 2], data_type: int32)".
func (n *Node) Inspect() string {
	head := "Op(" + n.op + ", "
	switch value := n.Value(); {
	case n.kind == placeholder:
		head = "Placeholder("
	case n.kind == variable:
		head = "Variable(" + spell(value) + ", "
	case n.IsConstant():
		head = "Constant(" + spell(value) + ", "
	}
	return fmt.Sprintf("%sname: %s, shape: %v, data_type: %s)", head, n.name, n.shape, n.spec.DType)
}

// spell writes a value in nested brackets, with commas.
func spell(t array) string {
	switch {
	case t.Rank() == 0:
		return t.String()
	case t.NumElements() > inspectedElements || t.Dim(0) > inspectedElements:
		return "[...]"
	}
	parts := make([]string, t.Dim(0))
	for i := range parts {
		parts[i] = spell(t.Select(0, i))
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// Formula returns the node's expression in infix notation, such as "(x + 1) * w". Small unnamed
// constants appear by value and other leaves by name, as does a long part that is used more than once.
func (n *Node) Formula() string {
	n.home("Formula")
	order := ancestry(n)
	uses, texts := countUses(order, nil), map[*Node]formula.Formula{}
	for _, node := range order {
		in := make([]formula.Formula, len(node.inputs))
		for i, input := range node.inputs {
			in[i] = texts[input]
			if uses[input]--; uses[input] == 0 {
				delete(texts, input)
			}
		}
		if texts[node] = node.formula(in); uses[node] > 1 && len(texts[node].Text) > repeatedLength {
			texts[node] = formula.Atom(node.name)
		}
	}
	return texts[n].Text
}

func (n *Node) formula(in []formula.Formula) formula.Formula {
	switch {
	case n.write != nil:
		return n.write(in...)
	case len(in) > 0:
		return formula.Call(n.op, in...)
	case n.IsConstant() && n.GivenName() == "" && n.Value().NumElements() <= inlinedElements:
		return formula.Atom(spell(n.Value()))
	}
	return formula.Atom(n.name)
}

// DOT returns the whole graph in Graphviz's language.
func (g *Graph) DOT() string { return drawing(g.Nodes()) }

// DOT returns the node and all that it depends on in Graphviz's language.
func (n *Node) DOT() string {
	n.home("DOT")
	return drawing(ancestry(n))
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`, "\r", `\n`, "\x00", "\uFFFD")

func drawing(nodes []*Node) string {
	var b strings.Builder
	b.WriteString("digraph {\n")
	for _, n := range nodes {
		outline := "ellipse"
		if len(n.inputs) == 0 {
			outline = "box"
		}
		label := labelEscapes.Replace(strings.ToValidUTF8(fmt.Sprintf("%s\n%s%v", n.name, n.spec.DType, n.shape), "\uFFFD"))
		fmt.Fprintf(&b, "\tn%d [label=\"%s\", shape=%s];\n", n.id, label, outline)
		for _, input := range n.inputs {
			fmt.Fprintf(&b, "\tn%d -> n%d;\n", input.id, n.id)
		}
	}
	return b.String() + "}\n"
}

// Print returns a node that passes n's value on, and logs it with a label to the standard logger
// each time it is evaluated.
func (n *Node) Print(label string) *Node { return n.logging(log.Default(), label) }

// PrintTo is Print with a writer, which gets no timestamps.
func (n *Node) PrintTo(w io.Writer, label string) *Node {
	if w == nil {
		panic(fault.New("PrintTo", "the writer is nil"))
	}
	return n.logging(log.New(w, "", 0), label)
}

func (n *Node) logging(logger *log.Logger, label string) *Node {
	return n.home("Print").add(&Node{op: "print", foreign: true, inputs: []*Node{n}, shape: n.shape, spec: n.spec, compute: func(in ...array) array {
		logger.Printf("%s: %v", label, in[0])
		return in[0]
	}})
}

// Breakpoint has every later Eval that computes n call f with n, the values of its inputs and its
// result. It returns n. Within an Eval that assigns, f must not evaluate another assignment.
func (n *Node) Breakpoint(f func(node *Node, inputs []*tensor.Tensor, result *tensor.Tensor)) *Node {
	s := n.home("Breakpoint").store
	if f == nil {
		panic(fault.New("Breakpoint", "the function is nil"))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	n.breakpoints = append(n.breakpoints, f)
	return n
}
