package wire

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/internal/format/bridge"
	"github.com/adjoint-go/adjoint/tensor"
)

// DataType is the type of a tensor's elements, numbered as in the format.
type DataType int32

// dataTypes has a row for each DataType. A zero dtype marks one that Adjoint lacks.
var dataTypes = [...]struct {
	name   string
	dtype  tensor.DType
	stored array.Type
}{
	{name: "undefined"},
	{"float32", tensor.Float32, array.Float32},
	{"uint8", tensor.Uint8, array.Uint8},
	{"int8", tensor.Int8, array.Int8},
	{name: "uint16"},
	{"int16", tensor.Int16, array.Int16},
	{"int32", tensor.Int32, array.Int32},
	{"int64", tensor.Int64, array.Int64},
	{name: "string"},
	{"bool", tensor.Bool, array.Bool},
	{"float16", tensor.Float16, array.Float16},
	{"float64", tensor.Float64, array.Float64},
	{name: "uint32"}, {name: "uint64"}, {name: "complex64"}, {name: "complex128"},
	{"bfloat16", tensor.BFloat16, array.BFloat16},
	{name: "float8e4m3fn"}, {name: "float8e4m3fnuz"}, {name: "float8e5m2"}, {name: "float8e5m2fnuz"},
	{name: "uint4"}, {name: "int4"}, {name: "float4e2m1"}, {name: "float8e8m0"}, {name: "uint2"}, {name: "int2"},
}

func (d DataType) known() bool { return d >= 0 && int(d) < len(dataTypes) }

// String returns a name such as "float32".
func (d DataType) String() string {
	if !d.known() {
		return fmt.Sprintf("number %d", int32(d))
	}
	return dataTypes[d].name
}

// DType returns the same type in Adjoint, or 0 if there is none.
func (d DataType) DType() tensor.DType {
	if !d.known() {
		return 0
	}
	return dataTypes[d].dtype
}

// DataTypeOf returns ONNX's number for a dtype.
func DataTypeOf(dtype tensor.DType) DataType {
	for d, row := range dataTypes {
		if row.dtype == dtype {
			return DataType(d)
		}
	}
	return 0
}

// FromTensor returns the elements of a tensor on any backend. Data may be the tensor's own memory.
func FromTensor(name string, t *tensor.Tensor) (*Tensor, error) {
	a, err := bridge.Array(t)
	if err != nil {
		return nil, err
	}
	stored := &Tensor{Name: name, Type: DataTypeOf(t.DType()), Data: a.Data}
	for _, n := range a.Shape {
		stored.Dims = append(stored.Dims, int64(n))
	}
	return stored, nil
}

// layout checks the type and the shape that t claims, and returns them with the size of its elements in bytes.
func (t *Tensor) layout() (stored array.Type, shape []int, size int64, err error) {
	if t.Type.DType() == 0 {
		return 0, nil, 0, fmt.Errorf("its dtype %s is not supported", t.Type)
	}
	for _, n := range t.Dims {
		if n > math.MaxInt || n < math.MinInt {
			return 0, nil, 0, fmt.Errorf("shape %v is too large", t.Dims)
		}
		shape = append(shape, int(n))
	}
	stored = dataTypes[t.Type].stored
	size, err = array.ByteSize(stored, shape)
	return stored, shape, size, err
}

// Decode returns t as a tensor on the default backend, which may share Data. Making a sparse tensor
// dense is charged to the budget.
func (t *Tensor) Decode(budget *array.Budget) (*tensor.Tensor, error) {
	stored, shape, size, err := t.layout()
	switch {
	case err != nil:
		return nil, err
	case t.External != nil:
		return nil, errors.New("its data is in another file")
	case t.Values != nil:
		if err := budget.Spend(size); err != nil {
			return nil, err
		}
		data := pool.Fresh(int(size))
		clear(data)
		if err := t.scatter(data, shape, budget); err != nil {
			return nil, err
		}
		return bridge.Tensor(&array.Array{Type: stored, Shape: shape, Data: data})
	}
	if err := array.CheckLength(shape, size, int64(len(t.Data))); err != nil {
		return nil, err
	}
	return bridge.Tensor(&array.Array{Type: stored, Shape: shape, Data: t.Data})
}

// scatter writes a sparse tensor's values. Each has one index into all the elements, or one for each dim.
func (t *Tensor) scatter(data []byte, shape []int, budget *array.Budget) error {
	if t.Indices == nil || t.Indices.Type.DType() != tensor.Int64 {
		return errors.New("a sparse tensor needs int64 indices")
	}
	indices, err := t.Indices.Decode(budget)
	if err != nil {
		return err
	}
	width := t.Type.DType().Size()
	if indices.Rank() == 1 {
		shape = []int{len(data) / width}
	}
	coordinates := tensor.Values[int64](indices)
	if len(shape) == 0 || len(coordinates)%len(shape) != 0 || len(coordinates)/len(shape)*width != len(t.Values.Data) {
		return errors.New("its sparse values and indices do not pair up")
	}
	values := t.Values.Data
	for index := range slices.Chunk(coordinates, len(shape)) {
		at := 0
		for axis, i := range index {
			if i < 0 || i >= int64(shape[axis]) {
				return fmt.Errorf("its sparse index %v is out of range", index)
			}
			at = at*shape[axis] + int(i)
		}
		values = values[copy(data[at*width:][:width], values):]
	}
	return nil
}
