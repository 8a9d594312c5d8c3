package interop

import (
	"errors"
	"reflect"
	"runtime"
	"slices"

	_ "go4.org/unsafe/assume-no-moving-gc" // holds it at a version with which gorgonia starts on today's Go
	gorgonia "gorgonia.org/tensor"

	"github.com/adjoint-go/adjoint/tensor"
)

func readGorgonia(d *gorgonia.Dense) (*tensor.Tensor, error) {
	defer runtime.KeepAlive(d) // Data passes its address through a uintptr
	switch {
	case d.Dtype().Type == nil:
		return nil, errors.New("it has no dtype")
	case d.IsMasked() && d.Size() > 0: // an empty tensor always claims to be
		return nil, errors.New("it is masked; call Filled first")
	case !d.IsNativelyAccessible():
		return nil, errors.New("its elements are not in Go's memory")
	case d.IsScalar():
		return readGo(d.Data())
	}
	elements, err := rowMajor(d)
	if err != nil {
		return nil, err
	}
	t, err := readGo(elements.Interface())
	if err != nil {
		return nil, err
	}
	return t.Reshape(d.Shape()...), nil
}

// rowMajor returns a slice of the elements that At gives. It follows the strides, since a view's
// own flags can call it contiguous when it is not.
func rowMajor(d *gorgonia.Dense) (reflect.Value, error) {
	shape, size, typ := d.Shape(), d.Size(), reflect.SliceOf(d.Dtype().Type)
	if size == 0 {
		return reflect.Zero(typ), nil
	}
	backing := reflect.ValueOf(d.Data())
	if backing.Len() == size && slices.Equal(d.Strides(), shape.CalcStrides()) {
		return backing, nil
	}
	elements, index := reflect.MakeSlice(typ, size, size), make([]int, len(shape))
	for i := range size {
		for axis, rest := len(shape)-1, i; axis >= 0; axis-- {
			index[axis], rest = rest%shape[axis], rest/shape[axis]
		}
		position, err := gorgonia.Ltoi(shape, d.Strides(), index...)
		if err != nil {
			return elements, err
		}
		if position < 0 || position >= backing.Len() {
			return elements, errors.New("its shape and strides reach beyond its elements")
		}
		elements.Index(i).Set(backing.Index(position))
	}
	return elements, nil
}

// writeGorgonia gives the result t's dtype, except that integers keep the integer type of like.
func writeGorgonia(t *tensor.Tensor, like *gorgonia.Dense) (*gorgonia.Dense, error) {
	element := elementTypes[t.DType()]
	if like != nil && t.DType().IsInteger() {
		if zero := reflect.Zero(like.Dtype().Type); zero.CanInt() || zero.CanUint() {
			element = zero.Type()
		}
	}
	if t.NumElements() == 0 {
		return gorgonia.New(gorgonia.Of(gorgonia.Dtype{Type: element}), gorgonia.WithShape(t.Shape()...)), nil
	}
	backing, err := writeGo(t.Reshape(-1), reflect.SliceOf(element))
	if err != nil {
		return nil, err
	}
	defer runtime.KeepAlive(backing) // WithBacking passes its address through a uintptr
	if t.Rank() == 0 {
		return gorgonia.New(gorgonia.FromScalar(reflect.ValueOf(backing).Index(0).Interface())), nil
	}
	return gorgonia.New(gorgonia.WithShape(t.Shape()...), gorgonia.WithBacking(backing)), nil
}
