package graph

import (
	"cmp"
	"slices"

	"github.com/adjoint-go/adjoint/tensor"
)

// Apply makes an operation of any function of a tensor, as in n.Apply("erf", special.Erf).
// See [Graph.Apply].
func (n *Node) Apply(op string, f func(x *tensor.Tensor) *tensor.Tensor, opts ...Option) *Node {
	if f == nil {
		return n.home(op).Apply(op, nil, nil)
	}
	return n.home(op).Apply(op, func(xs ...array) array { return f(xs[0]) }, []*Node{n}, opts...)
}

// Apply makes an operation, which Gradients differentiates, of any function of tensors.
//
// To learn the result's shape and dtype, and to check the inputs', it tries f at once on sample
// values, with several sizes for an Open dim. Giving both Shape and DType spares it that, and is
// needed where the shape depends on the values. Eval refuses a result that is not as expected.
func (g *Graph) Apply(op string, f func(xs ...*tensor.Tensor) *tensor.Tensor, inputs []*Node, opts ...Option) *Node {
	op = cmp.Or(op, "apply")
	if f == nil || len(inputs) == 0 {
		panic(refuse(op, nil, "an operation needs a function and an input"))
	}
	g.own(op, inputs...)
	s := configure(opts)
	checkShape(op, s.shape)
	n := &Node{op: op, foreign: true, given: s.name, inputs: slices.Clone(inputs), spec: inputs[0].spec}
	n.compute = func(in ...array) array {
		y := f(slices.Clone(in)...)
		if y == nil {
			panic(refuse(op, nil, "the function returned nil"))
		}
		return y
	}
	if s.shape == nil || s.spec.DType == 0 {
		n.infer()
	}
	if s.shape != nil {
		n.shape = s.shape
	}
	n.spec.DType = cmp.Or(s.spec.DType, n.spec.DType)
	return g.add(n)
}

// infer sets n's shape and spec from trials. A size is Open unless two trials agree on it.
func (n *Node) infer() {
	var results []array
	var refusal error
	sizes := n.trialSizes()
	for _, size := range sizes {
		y, err := n.trial(size, 1)
		if err != nil { // ones suit divisors, and zeros suit indices
			refusal = cmp.Or(refusal, err)
			y, err = n.trial(size, 0)
		}
		if err == nil {
			if results = append(results, y); len(results) == 2 {
				break
			}
		}
	}
	if len(results) == 0 {
		panic(refusal)
	}
	n.shape, n.spec = results[0].Shape(), results[0].Spec()
	if len(sizes) == 1 {
		return
	}
	for axis, size := range n.shape {
		if len(results) == 1 || results[1].Rank() != n.Rank() || results[1].Dim(axis) != size {
			n.shape[axis] = Open
		}
	}
}

// trialSizes lists sizes for the Open dims: two with many factors, then those that another dim may call for.
func (n *Node) trialSizes() []int {
	sizes, open := []int{12, 60, 1}, false
	for _, input := range n.inputs {
		for _, size := range input.shape {
			if open = open || size == Open; size != Open && !slices.Contains(sizes, size) {
				sizes = append(sizes, size)
			}
		}
	}
	if !open {
		return sizes[:1]
	}
	return sizes
}

// trial runs n on its constants, and on one number in place of each other input.
func (n *Node) trial(openSize int, number float64) (y array, err error) {
	err = tensor.Try(func() {
		samples := make([]array, len(n.inputs))
		for i, input := range n.inputs {
			if input.IsConstant() {
				samples[i] = input.Value()
			} else {
				samples[i] = input.spec.Full(number).Expand(closed(input.shape, openSize)...)
			}
		}
		y = n.compute(samples...)
	})
	return y, err
}
