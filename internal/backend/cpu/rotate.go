package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() { registerFloatKernel(rotate[float32], rotate[float64]) }

// rotateGrain is the number of elements in a task.
const rotateGrain = 1 << 13

func rotate[T vec.Float](k kernel.Rotate, a kernel.Args) {
	out, x, turns := a.Out[0], a.In[0], a.In[1].Expand(a.In[0].Shape())
	features := x.Shape()[x.Rank()-1]
	pairs, sign := features/2, 1.0
	if k.Back {
		sign = -1
	}
	parallel.For(x.Size()/features, rotateGrain/features, func(lo, hi int) {
		outData, xData, turnsData := raw.Data[T](out), raw.Data[T](x), raw.Data[T](turns)
		for row := lo; row < hi; row++ {
			to, from, turn := outData, xData, turnsData
			for axis, rest := x.Rank()-2, row; rest > 0; axis-- {
				i := rest % x.Shape()[axis]
				rest /= x.Shape()[axis]
				to, from, turn = to[i*out.Strides()[axis]:], from[i*x.Strides()[axis]:], turn[i*turns.Strides()[axis]:]
			}
			vec.Turn(to[:pairs], to[pairs:], from, from[pairs:], turn, turn[pairs:], sign)
		}
	})
}
