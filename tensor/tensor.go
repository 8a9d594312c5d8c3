// Package tensor provides Tensor, an immutable n-dimensional array, and the operations on it.
//
// Operations return new tensors, so they chain, and any number of goroutines may share a tensor.
// Shapes broadcast as in NumPy and dtypes promote as in PyTorch. A negative dim counts from the end.
// Packages autodiff and nn differentiate whatever is computed here.
//
// Misuse panics with an [*Error]; [Try] turns that into an ordinary error.
package tensor

import (
	"slices"

	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
)

// Tensor is an immutable strided view of elements of one dtype, on one device of one backend.
// The zero value is not a tensor.
type Tensor engine.Value

func (t *Tensor) value() *engine.Value { return (*engine.Value)(t) }

func wrap(v *engine.Value) *Tensor { return (*Tensor)(v) }

func unwrapAll(ts []*Tensor) []*engine.Value { return engine.Convert[engine.Value](ts) }

// DType is the type of a tensor's elements.
type DType = backends.DType

// The dtypes. Float16 and BFloat16 are storage types that compute in float32.
const (
	Bool     = backends.Bool
	Uint8    = backends.Uint8
	Int8     = backends.Int8
	Int16    = backends.Int16
	Int32    = backends.Int32
	Int64    = backends.Int64
	Float16  = backends.Float16
	BFloat16 = backends.BFloat16
	Float32  = backends.Float32
	Float64  = backends.Float64
)

// Error is what a misused operation panics with. Its fields are the operation (Op), its operands'
// Shapes, the Cause, and the File and Line of the caller. *Error is an error.
type Error = fault.Error

// Try runs f and returns the *Error that it panics with, if any. Other panics go on.
func Try(f func()) (err error) {
	defer fault.Recover(&err)
	f()
	return nil
}

// Shape returns the size of each dim.
func (t *Tensor) Shape() []int { return slices.Clone(t.value().Shape()) }

// Rank returns the number of dims.
func (t *Tensor) Rank() int { return t.value().Rank() }

// Dim returns the size of one dim.
func (t *Tensor) Dim(dim int) int { return t.value().Shape()[ops.RealAxis("Dim", t.value(), dim)] }

// NumElements returns the product of the sizes.
func (t *Tensor) NumElements() int { return t.value().Size() }

// DType returns the element type.
func (t *Tensor) DType() DType { return t.value().DType() }

// Spec returns the tensor's dtype, backend and device, for making others like it.
func (t *Tensor) Spec() Spec {
	r := backends.RawTensor(t.value().Raw().Ref())
	return Spec{DType: r.DType(), Backend: r.Backend(), Device: r.Device()}
}

// Raw returns the tensor's storage and layout, kept as by Detach.
func (t *Tensor) Raw() backends.RawTensor {
	return backends.RawTensor(t.value().Detach().Live("Raw").Ref())
}

// FromRaw returns a tensor that shares r's storage.
func FromRaw(r backends.RawTensor) *Tensor {
	t := raw.Ref(r).Tensor()
	if t == nil {
		panic(fault.New("FromRaw", "the zero RawTensor is not a tensor"))
	}
	return wrap(engine.Wrap(t))
}

// Detach returns the same elements as a constant, through which no derivative flows. It also keeps
// their storage: a tensor computed inside a training step or a prediction is otherwise recycled
// when that ends.
func (t *Tensor) Detach() *Tensor { return wrap(t.value().Detach()) }

// Cast converts the elements. Floats round to nearest, or truncate to integers; nonzero is true.
func (t *Tensor) Cast(dtype DType) *Tensor { return wrap(ops.Cast(t.value(), dtype)) }

// To converts the tensor to a Spec, and keeps whatever that leaves zero. Naming a backend alone
// moves it to that backend's first device.
func (t *Tensor) To(spec Spec) *Tensor {
	if spec.DType != 0 {
		t = t.Cast(spec.DType)
	}
	if spec.Backend == nil {
		if spec.Device == (backends.Device{}) {
			return t
		}
		spec.Backend = t.Spec().Backend
	}
	return wrap(ops.Move(t.value(), spec.place("To")))
}
