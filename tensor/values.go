package tensor

import (
	"cmp"
	"strconv"
	"unsafe"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/backend/registry"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/nested"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// Element lists the Go types that tensors are made from and read into. An int is stored as Int64.
type Element interface {
	bool | uint8 | int8 | int16 | int32 | int64 | int | float32 | float64
}

// New copies a number or bool, or slices or arrays of them nested to any depth. The dtype follows
// the Go type: float64 gives Float64, and int gives Int64.
func New(data any) (*Tensor, error) { return Spec{}.New(data) }

// New is the package's New, converted to the Spec. A zero DType follows the Go type.
func (s Spec) New(data any) (t *Tensor, err error) {
	defer fault.Recover(&err)
	array, err := nested.Read(data)
	if err != nil {
		return nil, fault.New("New", "%w", err)
	}
	out := engine.Allocate("New", s.place("New"), cmp.Or(s.DType, array.DType), array.Shape...)
	kernel.Load(out, array.WriteTo)
	return wrap(engine.Wrap(out)), nil
}

// FromSlice copies row-major data into a tensor of the given shape, or of one dim if none is given.
func FromSlice[E Element](data []E, shape ...int) *Tensor {
	if len(shape) == 0 {
		shape = []int{len(data)}
	}
	size, err := raw.Count(shape)
	if err != nil {
		panic(fault.With(fault.New("FromSlice", "%w", err), shape))
	}
	if size != len(data) {
		panic(fault.With(fault.New("FromSlice", "the shape takes %d elements, and the data has %d", size, len(data)), shape))
	}
	return copied("FromSlice", data, shape)
}

// Scalar returns a tensor of rank 0.
func Scalar[E Element](v E) *Tensor { return copied("Scalar", []E{v}, nil) }

func copied[E Element](op string, data []E, shape []int) *Tensor {
	source := viewOf(data, shape)
	dtype := source.DType()
	if _, isInt := any(*new(E)).(int); isInt {
		dtype = Int64
	}
	out := engine.Allocate(op, source.Place(), dtype, shape...)
	kernel.Transfer(out, source)
	return wrap(engine.Wrap(out))
}

// Values returns a row-major copy of the elements, converted as by Cast.
func Values[E Element](t *Tensor) []E {
	values := pool.Make[E]("Values", t.NumElements())
	t.value().Read("Values", func(host *raw.Tensor) { kernel.Transfer(viewOf(values, host.Shape()), host) })
	return values
}

// Item returns the element of a tensor that has exactly one.
func (t *Tensor) Item() float64 {
	if size := t.NumElements(); size != 1 {
		panic(t.refuse("Item", "the tensor has %d elements, not one", size))
	}
	var item float64
	t.value().Read("Item", func(host *raw.Tensor) { item = raw.Read[float64](host)[0] })
	return item
}

// viewOf returns a raw tensor on a Go slice's own memory.
func viewOf[E Element](data []E, shape []int) *raw.Tensor {
	dtype := dtypeOf[E]()
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), len(data)*dtype.Size())
	return raw.Wrap(registry.Default().Host(), raw.Buffer{Host: bytes}, dtype, shape, nil)
}

func dtypeOf[E Element]() DType {
	switch any(*new(E)).(type) {
	case bool:
		return Bool
	case uint8:
		return Uint8
	case int8:
		return Int8
	case int16:
		return Int16
	case int32:
		return Int32
	case float32:
		return Float32
	case float64:
		return Float64
	case int:
		if strconv.IntSize == 32 {
			return Int32
		}
	}
	return Int64
}
