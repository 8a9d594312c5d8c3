// Package nested reads Go numbers, and slices or arrays of them nested to any depth.
package nested

import (
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// Array is a rectangular block of numbers in row-major order.
type Array struct {
	Shape []int
	// DType is the narrowest dtype that holds every Go type met. An empty []any is Float32.
	DType raw.DType

	floats   []float64
	integers []int64 // the same numbers exactly, while none is a float
}

var dtypes = map[reflect.Kind]raw.DType{
	reflect.Bool: raw.Bool, reflect.Uint8: raw.Uint8, reflect.Int8: raw.Int8, reflect.Int16: raw.Int16,
	reflect.Uint16: raw.Int32, reflect.Int32: raw.Int32, reflect.Uint32: raw.Int64, reflect.Int64: raw.Int64,
	reflect.Int: raw.Int64, reflect.Uint: raw.Int64, reflect.Uint64: raw.Int64,
	reflect.Float32: raw.Float32, reflect.Float64: raw.Float64,
}

// Read flattens data. Ragged nesting and anything but numbers and bools are errors.
func Read(data any) (*Array, error) {
	a := &Array{}
	root := reflect.ValueOf(data)
	if err := a.measure(root); err != nil {
		return nil, err
	}
	if _, err := raw.Count(a.Shape); err != nil {
		return nil, err
	}
	if err := a.collect(root, make([]int, 0, len(a.Shape))); err != nil {
		return nil, err
	}
	if a.DType == 0 {
		a.DType = raw.Float32
	}
	return a, nil
}

// Size returns the number of elements.
func (a *Array) Size() int { return len(a.floats) }

// WriteTo converts the numbers into a host tensor of the same size.
func (a *Array) WriteTo(t *raw.Tensor) {
	if a.DType.IsFloat() {
		raw.Write(t, a.floats)
	} else {
		raw.Write(t, a.integers)
	}
}

func isList(kind reflect.Kind) bool { return kind == reflect.Slice || kind == reflect.Array }

func concrete(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Interface {
		return v.Elem()
	}
	return v
}

// measure takes the shape from the first element at each depth, and below an empty list from its type.
func (a *Array) measure(v reflect.Value) error {
	for ; isList(v.Kind()); v = concrete(v.Index(0)) {
		if a.Shape = append(a.Shape, v.Len()); len(a.Shape) > raw.MaxRank {
			return fmt.Errorf("the data is nested more than %d deep", raw.MaxRank)
		}
		if v.Len() > 0 {
			continue
		}
		t := v.Type().Elem()
		for ; isList(t.Kind()) && len(a.Shape) <= raw.MaxRank; t = t.Elem() {
			a.Shape = append(a.Shape, reflect.Zero(t).Len())
		}
		if a.DType = dtypes[t.Kind()]; a.DType == 0 && t.Kind() != reflect.Interface {
			return fmt.Errorf("%s is not a number or a bool", t)
		}
		break
	}
	return nil
}

func (a *Array) collect(v reflect.Value, path []int) error {
	depth := len(path)
	switch list := isList(v.Kind()); {
	case !v.IsValid():
		return errors.New("the data holds a nil")
	case list && depth == len(a.Shape):
		return fmt.Errorf("the data is ragged: a list stands at %v among numbers", path)
	case !list && depth < len(a.Shape):
		return fmt.Errorf("the data is ragged: a %s stands at %v among lists", v.Type(), path)
	case !list:
		return a.add(v)
	case v.Len() != a.Shape[depth]:
		return fmt.Errorf("the data is ragged: the list at %v has length %d, not %d", path, v.Len(), a.Shape[depth])
	}
	for i := range v.Len() {
		if err := a.collect(concrete(v.Index(i)), append(path, i)); err != nil {
			return err
		}
	}
	return nil
}

func (a *Array) add(v reflect.Value) error {
	dtype := dtypes[v.Kind()]
	if dtype == 0 {
		return fmt.Errorf("%s is not a number or a bool", v.Type())
	}
	a.DType = raw.Promote(a.DType, dtype)
	var whole int64
	switch {
	case v.CanFloat():
		a.floats = append(a.floats, v.Float())
		return nil
	case v.CanInt():
		whole = v.Int()
	case v.CanUint():
		if v.Uint() > math.MaxInt64 {
			return fmt.Errorf("%d does not fit int64", v.Uint())
		}
		whole = int64(v.Uint())
	case v.Bool():
		whole = 1
	}
	a.floats, a.integers = append(a.floats, float64(whole)), append(a.integers, whole)
	return nil
}
