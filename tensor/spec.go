package tensor

import (
	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/internal/backend/registry"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// Spec says what kind of tensor to make. Zero fields mean the defaults: Float32, the "cpu" backend,
// the backend's first device, and the shared stream of random numbers.
type Spec struct {
	DType     DType
	Backend   backends.Backend
	Device    backends.Device
	Generator *Generator

	_ struct{} // fields must be named, so that more can be added
}

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// resolved fills in the backend and the device.
func (s Spec) resolved() Spec {
	if s.Backend == nil {
		s.Backend = must(backends.Get(""))
	}
	if devices := s.Backend.Devices(); s.Device == (backends.Device{}) && len(devices) > 0 {
		s.Device = devices[0]
	}
	return s
}

func (s Spec) place(op string) *raw.Place {
	s = s.resolved()
	place, err := must(registry.Get(s.Backend.Name())).Place(s.Device)
	if err != nil {
		panic(fault.New(op, "%w", err))
	}
	return place
}

func (s Spec) create(factory func(backends.Backend, []int, DType, backends.Device) (backends.RawTensor, error), shape []int) *Tensor {
	s = s.resolved()
	return FromRaw(must(factory(s.Backend, shape, s.DType, s.Device)))
}

// Zeros returns a tensor of zeros.
func (s Spec) Zeros(shape ...int) *Tensor { return s.create(backends.Backend.Zeros, shape) }

// Ones returns a tensor of ones.
func (s Spec) Ones(shape ...int) *Tensor { return s.create(backends.Backend.Ones, shape) }

// Full returns a tensor of one value.
func (s Spec) Full(v float64, shape ...int) *Tensor {
	s = s.resolved()
	return FromRaw(must(s.Backend.Full(shape, v, s.DType, s.Device)))
}

// Zeros returns Float32 zeros.
func Zeros(shape ...int) *Tensor { return Spec{}.Zeros(shape...) }

// Ones returns Float32 ones.
func Ones(shape ...int) *Tensor { return Spec{}.Ones(shape...) }

// Full returns a Float32 tensor of one value.
func Full(v float64, shape ...int) *Tensor { return Spec{}.Full(v, shape...) }
