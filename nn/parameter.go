package nn

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/tensor"
)

// Parameter is a tensor that training changes. It is safe for concurrent use.
type Parameter train.Variable

func (p *Parameter) variable() *train.Variable { return (*train.Variable)(p) }

// NewParameter returns a parameter that starts as a copy of a float tensor. No derivative passes
// from a parameter to that tensor: package autodiff refuses one that would have to.
func NewParameter(value *tensor.Tensor) *Parameter {
	if !value.DType().IsFloat() {
		panic(refuse("NewParameter", []*tensor.Tensor{value}, "only floats can be trained, and the tensor is %s", value.DType()))
	}
	return (*Parameter)(train.NewParameter("NewParameter", unwrap(value)))
}

// Value returns a snapshot, which later steps leave unchanged. It is a constant: inside a model,
// read a parameter with Pass.Use.
func (p *Parameter) Value() *tensor.Tensor { return wrap(p.variable().Constant()) }

// Shape returns the size of each dim.
func (p *Parameter) Shape() []int { return slices.Clone(p.variable().Layout().Shape()) }

// Set replaces the value with a copy of a tensor of the same shape, converted to the parameter's
// dtype and device.
func (p *Parameter) Set(value *tensor.Tensor) {
	p.variable().Replace(copyFor(p.variable(), value), unwrap(value).ParameterCut())
}

// Buffer is a part of a model's state that is saved with it but not trained, such as a running mean.
type Buffer train.Variable

func (b *Buffer) variable() *train.Variable { return (*train.Variable)(b) }

// NewBuffer returns a buffer that starts as a copy of a tensor.
func NewBuffer(value *tensor.Tensor) *Buffer {
	return (*Buffer)(train.NewVariable("NewBuffer", unwrap(value)))
}

// Value returns a snapshot, which later steps leave unchanged.
func (b *Buffer) Value() *tensor.Tensor { return wrap(b.variable().Snapshot()) }

// Set is like Parameter.Set. Inside a model, change a buffer with Pass.Stage.
func (b *Buffer) Set(value *tensor.Tensor) { b.variable().Replace(copyFor(b.variable(), value), 0) }

func copyFor(v *train.Variable, value *tensor.Tensor) *raw.Tensor {
	layout := v.Layout()
	checkFits("Set", v, value)
	if bits := v.Bits(); bits != 0 {
		return v.Pack("Set", unwrap(value), bits)
	}
	return train.Copy("Set", unwrap(value), layout.DType(), layout.Place())
}

func checkFits(op string, v *train.Variable, value *tensor.Tensor) {
	if shape := v.Layout().Shape(); !slices.Equal(shape, unwrap(value).Shape()) {
		panic(refuse(op, []*tensor.Tensor{value}, "the value must have the shape %v", shape))
	}
}
