package reference

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() {
	register(fill)
	register(chain)
	register(fillRandom)
	registerByKind(0, copyElements[float64], copyElements[int64])
	registerByKind(0, mapFloats, mapIntegers)
	registerByKind(0, compare[float64], compare[int64])
	registerByKind(1, where[float64], where[int64])
}

func fill(k kernel.Fill, a kernel.Args) {
	generate(a.Out[0], func(int) float64 { return k.Value })
}

func copyElements[N number](_ kernel.Copy, a kernel.Args) {
	raw.Write(a.Out[0], broadcast[N](a.In[0], a.Out[0]))
}

// threeInputs reads three consecutive inputs at the output's shape.
func threeInputs[N number](a kernel.Args, first int) (x, y, z []N) {
	out := a.Out[0]
	return broadcast[N](a.In[first], out), broadcast[N](a.In[first+1], out), broadcast[N](a.In[first+2], out)
}

func mapFloats(k kernel.Map, a kernel.Args) {
	f := k.Func.Kernel(k.Order)
	x, y, z := threeInputs[float64](a, 0)
	generate(a.Out[0], func(i int) float64 { return f(x[i], y[i], z[i]) })
}

func mapIntegers(k kernel.Map, a kernel.Args) {
	x, y, _ := threeInputs[int64](a, 0)
	generate(a.Out[0], func(i int) int64 {
		v, _ := k.Func.Integer(x[i], y[i])
		return v
	})
}

func chain(k kernel.Chain, a kernel.Args) {
	derivative := k.Func.Kernel(k.Order)
	factor := broadcast[float64](a.In[0], a.Out[0])
	x, y, z := threeInputs[float64](a, 1)
	generate(a.Out[0], func(i int) float64 {
		if factor[i] == 0 {
			return 0
		}
		slope := derivative(x[i], y[i], z[i])
		if slope == 0 && k.Func.Selects {
			return 0
		}
		return factor[i] * slope
	})
}

func compare[N number](k kernel.Compare, a kernel.Args) {
	x, y, _ := threeInputs[N](a, 0)
	generate(a.Out[0], func(i int) int64 {
		holds := [...]bool{
			kernel.Equal:       x[i] == y[i],
			kernel.NotEqual:    x[i] != y[i],
			kernel.Less:        x[i] < y[i],
			kernel.LessOrEqual: x[i] <= y[i],
		}
		if holds[k.Relation] {
			return 1
		}
		return 0
	})
}

func where[N number](_ kernel.Where, a kernel.Args) {
	condition, x, y := threeInputs[N](a, 0)
	generate(a.Out[0], func(i int) N {
		if condition[i] != 0 {
			return x[i]
		}
		return y[i]
	})
}

func fillRandom(k kernel.Random, a kernel.Args) {
	out := a.Out[0]
	switch k.Distribution {
	case kernel.Uniform:
		generate(out, func(i int) float64 { return k.Key.Uniform(uint64(i), kernel.Precision(out.DType())) })
	case kernel.Normal:
		generate(out, func(i int) float64 {
			even, odd := k.Key.NormalPair(uint64(i / 2))
			return [2]float64{even, odd}[i%2]
		})
	case kernel.Integer:
		generate(out, func(i int) int64 { return k.Low + int64(k.Key.Below(uint64(i), uint64(k.High-k.Low))) })
	case kernel.Dropout:
		generate(out, func(i int) float64 {
			if k.Key.Uniform(uint64(i), 53) < k.Rate {
				return 0
			}
			return 1 / (1 - k.Rate)
		})
	}
}
