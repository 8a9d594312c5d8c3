// Package operators maps ONNX's operators on tensors onto Adjoint's own, in a table for each family.
// Package graph has those that run other graphs, or that hold sequences.
package operators

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// T is a tensor.
type T = *tensor.Tensor

// Func computes a node's outputs. It gets every input of the signature, with nil for those left out.
type Func func(p *nn.Pass, in []T) []T

// table holds operators by name.
type table map[string]row

// row is an operator. Its signature names the inputs and then, after ">", counts the outputs if there
// can be more than one. Marks after a name give the input's Role. An attribute that has an input's name
// stands in for it, as in older opsets.
type row struct {
	signature string
	// build reads a node's attributes, and returns its function.
	build func(n *Node) Func
}

// Role is a set of facts about an input.
type Role uint8

// The facts, in the order of their marks.
const (
	Optional  Role = 1 << iota // ? it may be left out
	Repeated                   // * any number may follow
	Read                       // ! Go code reads its few elements, such as a shape
	Searched                   // @ Go code reads it, and it is data: the node cannot be traced
	ShapeOnly                  // # its elements do not matter
	Setting                    // = it is never trained
	Statistic                  // ~ it is a running average
	Learned                    // + it is a weight, however small
)

const marks = "?*!@#=~+"

// Has reports whether r holds any of the other's facts.
func (r Role) Has(other Role) bool { return r&other != 0 }

// Input describes one input of a node.
type Input struct {
	Name  string
	Role  Role
	Given T // by an attribute
}

// Bound is an operator with a node's attributes.
type Bound struct {
	Inputs []Input
	Run    Func
	// Random says that the same inputs may give other outputs.
	Random bool
	// Layer, if not nil, offers to leave the node's weights to a layer of package nn.
	Layer *Layer
	// Transposes says that the output of a matrix is its transpose.
	Transposes bool
	// Updates lists the inputs that outputs 1, 2 and so on are the next values of, in training.
	Updates []int
}

// Layer is a place for a layer that holds a node's matrix, so that nn.Quantize and nn.AddLoRA find it.
type Layer struct {
	Weight, Bias int  // their positions among the inputs; 0 for Bias means none
	Transposed   bool // the input is [in, out], which is the transpose of a Linear's weight
	Table        bool // the layer is an Embedding

	// Module, once set, is called in place of reading the inputs that it holds.
	Module nn.Module
	Shape  []int // of its weight
}

var all = merged(elementwise, integers, shapes, indexing, reductions, products, convolutions, poolings, normalisations,
	resizing, recurrent, attention, quantisation, random, losses, signals, sampling, detection, ngrams, ofRuntime)

func merged(families ...table) table {
	t := table{}
	for _, family := range families {
		maps.Copy(t, family)
	}
	return t
}

// Names lists the operators.
func Names() []string { return slices.Sorted(maps.Keys(all)) }

// Exists reports whether there is an operator of a name.
func Exists(name string) bool { return all[name].build != nil }

// changedInOpset7 lists the operators that once meant something else. Others had attributes that are refused.
var changedInOpset7 = []string{"BatchNormalization", "Dropout", "PRelu", "Tile", "Upsample", "RNN", "GRU", "LSTM"}

// Bind checks a node against an operator that Exists. What is merely not supported goes to n.Refuse.
func Bind(n *Node) (*Bound, error) {
	row := all[n.Op]
	if n.Opset < 7 && slices.Contains(changedInOpset7, n.Op) {
		n.Refuse(n.Op + " before opset 7")
	}
	inputs, outputs, _ := strings.Cut(row.signature, ">")
	b := &n.bound
	for _, word := range strings.Fields(inputs) {
		in := Input{Name: strings.TrimRight(word, marks)}
		for _, mark := range word[len(in.Name):] {
			in.Role |= 1 << strings.IndexRune(marks, mark)
		}
		b.Inputs = append(b.Inputs, in)
		for in.Role.Has(Repeated) && len(b.Inputs) < len(n.Inputs) {
			b.Inputs = append(b.Inputs, in)
		}
	}
	if len(n.Inputs) > len(b.Inputs) {
		return nil, fmt.Errorf("it has %d inputs, and takes at most %d", len(n.Inputs), len(b.Inputs))
	}
	for i := range b.Inputs {
		in := &b.Inputs[i]
		if n.has(i) {
			continue
		}
		if in.Given = n.asTensor(in.Name); in.Given == nil && !in.Role.Has(Optional) {
			return nil, fmt.Errorf("its input %q is missing", in.Name)
		}
	}
	most, _ := strconv.Atoi(strings.TrimSpace(outputs))
	if most = max(most, 1); !strings.Contains(outputs, "*") && n.wanted() > most {
		return nil, fmt.Errorf("it has %d outputs, and gives at most %d", n.wanted(), most)
	}
	b.Run = row.build(n)
	bound := *b
	return &bound, n.Finish()
}
