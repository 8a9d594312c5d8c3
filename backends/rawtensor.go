package backends

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// RawTensor is storage with a shape and strides. It knows nothing of gradients; tensor.FromRaw makes
// it a tensor to compute with. The zero value is not a tensor.
type RawTensor raw.Ref

func (r RawTensor) tensor() *raw.Tensor {
	t := raw.Ref(r).Tensor()
	if t == nil {
		panic(fault.New("RawTensor", "the zero RawTensor is not a tensor"))
	}
	return t
}

// Shape returns the sizes of the axes.
func (r RawTensor) Shape() []int { return slices.Clone(r.tensor().Shape()) }

// DType returns the element type.
func (r RawTensor) DType() DType { return r.tensor().DType() }

// Device returns the device that holds the elements.
func (r RawTensor) Device() Device { return r.tensor().Place().Device }

// Backend returns the backend that made the tensor.
func (r RawTensor) Backend() Backend { return backend{kernel.Of(r.tensor().Place())} }
