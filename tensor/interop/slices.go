package interop

import (
	"fmt"
	"reflect"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/tensor"
)

// elementTypes are the Go types that hold each dtype exactly.
var elementTypes = map[tensor.DType]reflect.Type{
	tensor.Bool: reflect.TypeFor[bool](), tensor.Uint8: reflect.TypeFor[uint8](),
	tensor.Int8: reflect.TypeFor[int8](), tensor.Int16: reflect.TypeFor[int16](),
	tensor.Int32: reflect.TypeFor[int32](), tensor.Int64: reflect.TypeFor[int64](),
	tensor.Float16: reflect.TypeFor[float32](), tensor.BFloat16: reflect.TypeFor[float32](),
	tensor.Float32: reflect.TypeFor[float32](), tensor.Float64: reflect.TypeFor[float64](),
}

// filler hands out a tensor's elements in row-major order.
type filler struct {
	source   *tensor.Tensor
	floats   []float64
	integers []int64 // the same elements exactly, unless they are floats
	next     int
}

// writeGo returns t as a number, or as nested slices or arrays, of the given type.
func writeGo(t *tensor.Tensor, typ reflect.Type) (any, error) {
	f := filler{source: t, floats: tensor.Values[float64](t)}
	if !t.DType().IsFloat() {
		f.integers = tensor.Values[int64](t)
	}
	if err := checkNesting(t, typ); err != nil {
		return nil, err
	}
	result := reflect.New(typ).Elem()
	if err := f.fill(result, t.Shape()); err != nil {
		return nil, err
	}
	return result.Interface(), nil
}

// checkNesting reports whether typ is as deep as t, or ends in any, and holds numbers.
func checkNesting(t *tensor.Tensor, typ reflect.Type) error {
	depth := 0
	for ; depth <= raw.MaxRank && (typ.Kind() == reflect.Slice || typ.Kind() == reflect.Array); typ = typ.Elem() {
		depth++
	}
	open, zero := typ == reflect.TypeFor[any](), reflect.Zero(typ)
	if !open && !zero.CanFloat() && !zero.CanInt() && !zero.CanUint() && typ.Kind() != reflect.Bool {
		return fmt.Errorf("%s is not a number or a bool", typ)
	}
	if depth > t.Rank() || depth < t.Rank() && !open {
		return wrongRank(t, depth)
	}
	return nil
}

func (f *filler) fill(v reflect.Value, shape []int) error {
	switch v.Kind() {
	case reflect.Interface:
		typ := reflect.TypeFor[[]any]()
		if len(shape) == 0 {
			typ = elementTypes[f.source.DType()]
		}
		inner := reflect.New(typ).Elem()
		err := f.fill(inner, shape)
		v.Set(inner)
		return err
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), shape[0], shape[0]))
	case reflect.Array:
		if v.Len() != shape[0] {
			return fmt.Errorf("%s cannot take a dim of size %d", v.Type(), shape[0])
		}
	default:
		return f.set(v)
	}
	for i := range shape[0] {
		if err := f.fill(v.Index(i), shape[1:]); err != nil {
			return err
		}
	}
	return nil
}

func (f *filler) set(v reflect.Value) error {
	number := f.floats[f.next]
	whole, exact := int64(number), raw.Holds(raw.Int64, number)
	if f.integers != nil {
		whole, exact = f.integers[f.next], true
	}
	f.next++
	switch {
	case v.CanFloat():
		v.SetFloat(number)
	case exact && v.CanInt() && !v.OverflowInt(whole):
		v.SetInt(whole)
	case exact && v.CanUint() && whole >= 0 && !v.OverflowUint(uint64(whole)):
		v.SetUint(uint64(whole))
	case exact && v.Kind() == reflect.Bool && (whole == 0 || whole == 1):
		v.SetBool(whole == 1)
	default:
		return fmt.Errorf("%v does not fit %s", number, v.Type())
	}
	return nil
}
