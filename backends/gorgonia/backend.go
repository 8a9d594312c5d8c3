// Package gorgonia joins Adjoint to the gorgonia libraries, in two ways.
//
// Importing it registers the backend "gorgonia", on which gorgonia.org/tensor runs arithmetic, matrix
// products and reductions. Every other kernel runs on "cpu" and is counted by the backend's
// Fallbacks. So is any call for which that library would give a wrong result: a division by zero, a
// matrix product with a NaN or an infinity, and the maximum or minimum of numbers that include NaN.
//
// [Function] makes a gorgonia.org/gorgonia expression a differentiable operation, on any backend.
package gorgonia

import (
	"runtime"

	gotensor "gorgonia.org/tensor"

	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/backend/registry"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

const name = "gorgonia"

func init() {
	b := kernel.NewBackend(raw.HostDriver(name), registry.Default())
	kernel.Register(b, byDType(arithmetic[float32], arithmetic[float64], arithmetic[int64]))
	kernel.Register(b, byDType(matMul[float32], matMul[float64], nil))
	kernel.Register(b, byDType(reduce[float64], reduce[float64], reduce[int64]))
	registry.Register(b)
}

// Backend returns the backend, as backends.Get("gorgonia") does.
func Backend() backends.Backend {
	b, _ := backends.Get(name) // init has registered it
	return b
}

// number lists the types that gorgonia computes in. Narrower integers wrap when they are stored.
type number interface{ float32 | float64 | int64 }

// library does the computing. It is given row-major copies only, as it mishandles views and
// broadcasting, and works in place on them.
var library gotensor.StdEng

// byDType picks a kernel by the result's dtype. It declines half floats, which come back as float32.
func byDType[S kernel.Spec](single, double, integer func(S, kernel.Args) bool) func(S, kernel.Args) bool {
	return func(spec S, a kernel.Args) bool {
		switch dtype := a.Out[0].DType(); dtype {
		case raw.Float32:
			return single(spec, a)
		case raw.Float64:
			return double(spec, a)
		default:
			return !dtype.IsFloat() && integer != nil && integer(spec, a)
		}
	}
}

// dense returns a gorgonia tensor on the memory of values, a vector unless a shape is given.
func dense[N number | int](values []N, shape ...int) *gotensor.Dense {
	defer runtime.KeepAlive(values) // WithBacking passes the address through a uintptr
	if len(shape) == 0 {
		shape = []int{len(values)}
	}
	return gotensor.New(gotensor.WithShape(shape...), gotensor.WithBacking(values))
}

// elements returns the memory of a result that is not a scalar.
func elements[N number](result gotensor.Tensor, err error) []N {
	check(err)
	defer runtime.KeepAlive(result) // Data passes the address through a uintptr
	return result.Data().([]N)
}

func check(err error) {
	if err != nil {
		panic(fault.New(name, "%w", err))
	}
}
