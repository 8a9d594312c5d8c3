// Package interop converts between tensors and other kinds of array, and computes on any of them.
//
// It takes a *tensor.Tensor, a Go number or bool, slices or arrays of them nested to any depth, a
// gonum *mat.Dense or *mat.VecDense, and a gorgonia *tensor.Dense, with their views and transposes.
// Conversions copy, so an input is never changed and a result never shares its memory.
package interop

import (
	"errors"
	"fmt"
	"math"
	"reflect"

	"gonum.org/v1/gonum/mat"
	gorgonia "gorgonia.org/tensor"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/tensor"
)

// From converts x to a tensor of its shape and element type. A VecDense has rank 1.
func From(x any) (t *tensor.Tensor, err error) {
	defer fault.Recover(&err)
	if t, err = read(x); err != nil {
		return nil, fault.New("From", "cannot take %T: %w", x, err)
	}
	return t, nil
}

// To converts a tensor to X, which must suit its rank. Floats round to X's elements, but a value
// that an integer or a bool cannot hold is an error. Half floats become a gorgonia tensor of float32.
func To[X any](t *tensor.Tensor) (x X, err error) {
	defer fault.Recover(&err)
	return convert("To", t, x)
}

// Apply converts x to a tensor, applies f, and converts the result, as To does, to x's type.
// A *tensor.Error that f panics with is returned. A tensor passes straight through, derivatives included.
func Apply[X any](x X, f func(*tensor.Tensor) *tensor.Tensor) (X, error) { return apply("Apply", x, f) }

// Pow raises each element to a power, and returns the result in x's type. In Go integers it must be
// whole and must fit. A tensor follows PowScalar.
func Pow[X any](x X, power float64) (X, error) {
	_, isTensor := any(x).(*tensor.Tensor)
	return apply("Pow", x, func(t *tensor.Tensor) *tensor.Tensor {
		if isTensor || t.DType().IsFloat() {
			return t.PowScalar(power)
		}
		return integerPower(t, power)
	})
}

// integerPower is exact in Int64 for a natural power, and gives Float64 for any other.
func integerPower(t *tensor.Tensor, power float64) *tensor.Tensor {
	rounded := t.Cast(tensor.Float64).PowScalar(power)
	if power < 0 || !raw.Holds(raw.Int64, power) {
		return rounded
	}
	exact := t.Cast(tensor.Int64).PowScalar(power)
	estimates := tensor.Values[float64](rounded)
	for i, v := range tensor.Values[float64](exact) {
		if math.Abs(v-estimates[i]) > 1<<62 { // wrapping moves a result by a multiple of 2^64
			panic(fault.New("Pow", "%v does not fit int64", estimates[i]))
		}
	}
	return exact
}

func apply[X any](op string, x X, f func(*tensor.Tensor) *tensor.Tensor) (y X, err error) {
	defer fault.Recover(&err)
	if f == nil {
		return y, fault.New(op, "the function is nil")
	}
	t, err := read(x)
	if err != nil {
		return y, fault.New(op, "cannot take %T: %w", x, err)
	}
	if t = f(t); t == nil {
		return y, fault.New(op, "the function returned nil")
	}
	return convert(op, t, x)
}

// convert returns t in the type of like, which is the dynamic one where X is an interface.
func convert[X any](op string, t *tensor.Tensor, like X) (y X, err error) {
	shape := t.Shape()
	if any(like) == nil {
		return y, fault.New(op, "%v is an interface; name a concrete type", reflect.TypeFor[X]())
	}
	result, err := write(t, like)
	if err != nil {
		return y, fault.With(fault.New(op, "cannot make %T: %w", like, err), shape)
	}
	return result.(X), nil
}

var errNil = errors.New("it is nil")

func read(x any) (*tensor.Tensor, error) {
	if v := reflect.ValueOf(x); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, errNil
	}
	switch x := x.(type) {
	case *tensor.Tensor:
		return x, nil
	case *gorgonia.Dense:
		return readGorgonia(x)
	case mat.Matrix:
		return readGonum(x)
	}
	return readGo(x)
}

func readGo(x any) (*tensor.Tensor, error) {
	switch x := x.(type) {
	case []float32:
		return tensor.FromSlice(x), nil
	case []float64:
		return tensor.FromSlice(x), nil
	}
	t, err := tensor.New(x)
	return t, errors.Unwrap(err) // the cause alone, as the caller names the operation
}

func write(t *tensor.Tensor, like any) (any, error) {
	switch like := like.(type) {
	case *tensor.Tensor:
		return t, nil
	case *gorgonia.Dense:
		return writeGorgonia(t, like)
	case mat.Matrix:
		return writeGonum(t, like)
	}
	return writeGo(t, reflect.TypeOf(like))
}

func wrongRank(t *tensor.Tensor, rank int) error {
	return fmt.Errorf("it takes rank %d, and the tensor has rank %d", rank, t.Rank())
}
