package vision

import (
	"math"

	"github.com/adjoint-go/adjoint/tensor"
)

// ToFloat turns Uint8 into Float32 from 0 to 1. Floats stay as they are.
func ToFloat(x *tensor.Tensor) *tensor.Tensor {
	sizeOf("ToFloat", x)
	checkDType("ToFloat", x)
	if x.DType() != tensor.Uint8 {
		return x
	}
	return x.Cast(tensor.Float32).DivScalar(255)
}

// toBytes is the inverse of ToFloat. It clamps what lies outside 0 to 1.
func toBytes(x *tensor.Tensor) *tensor.Tensor {
	if x.DType() == tensor.Uint8 {
		return x
	}
	return x.Cast(tensor.Float32).MulScalar(255).Clamp(0, 255).Round().Cast(tensor.Uint8)
}

// Normalize returns (ToFloat(x) − mean) ÷ std. Each list has a number for each channel, or one for all.
func Normalize(x *tensor.Tensor, mean, std []float64) *tensor.Tensor {
	means, stds := statistics("Normalize", x, mean, std)
	return ToFloat(x).Sub(means).Div(stds)
}

// Denormalize undoes Normalize, so that an image can be looked at.
func Denormalize(x *tensor.Tensor, mean, std []float64) *tensor.Tensor {
	means, stds := statistics("Denormalize", x, mean, std)
	return ToFloat(x).Mul(stds).Add(means)
}

func statistics(op string, x *tensor.Tensor, mean, std []float64) (means, stds *tensor.Tensor) {
	channels := channelsOf(op, x)
	for _, s := range std {
		if !(s > 0) || math.IsInf(s, 0) {
			panic(refuse(op, x, "a standard deviation must be positive and finite, not %v", s))
		}
	}
	if len(mean) != 1 && len(mean) != channels || len(std) != 1 && len(std) != channels {
		panic(refuse(op, x, "%d means and %d standard deviations do not fit %d channels", len(mean), len(std), channels))
	}
	return perChannel(x, mean...), perChannel(x, std...)
}

// perChannel returns numbers that broadcast against ToFloat(x).
func perChannel(x *tensor.Tensor, values ...float64) *tensor.Tensor {
	spec := x.Spec()
	if !spec.DType.IsFloat() {
		spec.DType = tensor.Float32
	}
	return tensor.FromSlice(values, len(values), 1, 1).To(spec)
}
