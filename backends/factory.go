package backends

import (
	"cmp"
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/nested"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// backend implements Backend for every driver, on top of its kernels.
type backend struct{ core *kernel.Backend }

func (backend) sealed()                     {}
func (b backend) Name() string              { return b.core.Name() }
func (b backend) String() string            { return b.core.Name() }
func (b backend) Seed(seed uint64)          { b.core.Random.MoveTo(seed, 0) }
func (b backend) Fallbacks() map[string]int { return b.core.Fallbacks() }

func (b backend) Devices(types ...DeviceType) []Device {
	return slices.DeleteFunc(slices.Clone(b.core.Devices()), func(d Device) bool {
		return len(types) > 0 && !slices.Contains(types, d.Type)
	})
}

func (b backend) IsDeviceTypeAvailable(t DeviceType) bool { return len(b.Devices(t)) > 0 }

func refuse(op string, shape []int, format string, args ...any) (RawTensor, error) {
	return RawTensor{}, fault.With(fault.New(op, format, args...), shape)
}

// create allocates a tensor and has fill set its elements.
func (b backend) create(op string, shape []int, dtype DType, device Device, fill func(*raw.Tensor)) (r RawTensor, err error) {
	defer fault.Recover(&err)
	place, err := b.core.Place(device)
	if err != nil {
		return refuse(op, shape, "%w", err)
	}
	t, err := raw.New(place, cmp.Or(dtype, Float32), shape, nil, raw.Collected)
	if err != nil {
		return refuse(op, shape, "%w", err)
	}
	fill(t)
	return RawTensor(t.Ref()), nil
}

func (b backend) CreateFromFlatArray(data any, shape []int, dtype DType, device Device) (RawTensor, error) {
	const op = "CreateFromFlatArray"
	array, err := nested.Read(data)
	if err != nil {
		return refuse(op, shape, "%w", err)
	}
	if len(array.Shape) != 1 {
		return refuse(op, shape, "%T is not a flat slice or array", data)
	}
	if size, err := raw.Count(shape); err == nil && size != array.Size() {
		return refuse(op, shape, "the shape takes %d elements, and the data has %d", size, array.Size())
	}
	return b.create(op, shape, cmp.Or(dtype, array.DType), device, func(t *raw.Tensor) { kernel.Load(t, array.WriteTo) })
}

func (b backend) Empty(shape []int, dtype DType, device Device) (RawTensor, error) {
	return b.full("Empty", shape, 0, dtype, device) // tensors are immutable, so garbage would stay for good
}

func (b backend) Zeros(shape []int, dtype DType, device Device) (RawTensor, error) {
	return b.full("Zeros", shape, 0, dtype, device)
}

func (b backend) Ones(shape []int, dtype DType, device Device) (RawTensor, error) {
	return b.full("Ones", shape, 1, dtype, device)
}

func (b backend) Zero(dtype DType, device Device) (RawTensor, error) {
	return b.full("Zero", nil, 0, dtype, device)
}

func (b backend) One(dtype DType, device Device) (RawTensor, error) {
	return b.full("One", nil, 1, dtype, device)
}

func (b backend) Full(shape []int, value float64, dtype DType, device Device) (RawTensor, error) {
	if dtype.IsInteger() && !raw.Holds(dtype, math.Trunc(value)) {
		return refuse("Full", shape, "%v does not fit %s", value, dtype)
	}
	return b.full("Full", shape, value, dtype, device)
}

func (b backend) full(op string, shape []int, value float64, dtype DType, device Device) (RawTensor, error) {
	return b.create(op, shape, dtype, device, func(t *raw.Tensor) {
		kernel.Run(kernel.Fill{Value: value}, kernel.Args{Out: kernel.Out{t}})
	})
}

func (b backend) Random(shape []int, dtype DType, device Device) (RawTensor, error) {
	return b.draw("Random", kernel.Random{Distribution: kernel.Uniform}, shape, dtype, device)
}

func (b backend) RandomNormal(shape []int, dtype DType, device Device) (RawTensor, error) {
	return b.draw("RandomNormal", kernel.Random{Distribution: kernel.Normal}, shape, dtype, device)
}

func (b backend) RandomInt(shape []int, low, high int64, dtype DType, device Device) (RawTensor, error) {
	return b.draw("RandomInt", kernel.Random{Distribution: kernel.Integer, Low: low, High: high}, shape, dtype, device)
}

func (b backend) draw(op string, spec kernel.Random, shape []int, dtype DType, device Device) (RawTensor, error) {
	dtype, err := spec.ResultType(dtype)
	if err != nil {
		return refuse(op, shape, "%w", err)
	}
	return b.create(op, shape, dtype, device, func(t *raw.Tensor) {
		spec.Key = b.core.Random.Next()
		kernel.Draw(spec, t)
	})
}
