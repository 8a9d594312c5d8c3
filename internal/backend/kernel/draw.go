package kernel

import (
	"cmp"
	"fmt"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// ResultType returns dtype, or the distribution's default for the zero one, if it can hold the numbers.
func (r Random) ResultType(dtype raw.DType) (raw.DType, error) {
	if r.Distribution != Integer {
		if dtype != 0 && !dtype.IsFloat() {
			return 0, fmt.Errorf("%s is not a float type; RandomInt makes whole numbers", dtype)
		}
		return cmp.Or(dtype, raw.Float32), nil
	}
	dtype = cmp.Or(dtype, raw.Int64)
	if dtype.Size() == 0 {
		return 0, fmt.Errorf("%s is not a dtype", dtype)
	}
	var least, greatest int64
	if dtype.IsFloat() {
		greatest = 1 << Precision(dtype)
		least = -greatest
	} else {
		least, greatest = raw.IntegerRange(dtype)
	}
	switch {
	case r.Low >= r.High:
		return 0, fmt.Errorf("the range [%d, %d) is empty", r.Low, r.High)
	case r.Low < least || r.High-1 > greatest:
		return 0, fmt.Errorf("%s does not hold every whole number in [%d, %d)", dtype, r.Low, r.High)
	}
	return dtype, nil
}

// Draw runs a Random, for a half float too.
func Draw(spec Random, out *raw.Tensor) {
	switch {
	case !raw.IsHalf(out.DType()):
		Run(spec, Args{Out: Out{out}})
	case spec.Distribution == Uniform: // rounding a float32 draw could give 1, so draw on the half type's own grid
		steps := int64(1) << Precision(out.DType())
		Draw(Random{Distribution: Integer, Key: spec.Key, High: steps}, out)
		step := Scratch(out.Place(), out.DType())
		defer step.Storage().Release()
		Run(Fill{Value: 1 / float64(steps)}, Args{Out: Out{step}})
		Run(Map{Func: scalar.Mul}, Args{In: In{out, step}, Out: Out{out}})
	default:
		single := Scratch(out.Place(), raw.Float32, out.Shape()...)
		defer single.Storage().Release()
		Run(spec, Args{Out: Out{single}})
		Run(Copy{}, Args{In: In{single}, Out: Out{out}})
	}
}
