package reference

import (
	"cmp"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

func init() {
	register(dense)
	register(denseGrad)
}

func compute(spec kernel.Spec, out *raw.Tensor, in ...*raw.Tensor) {
	args := kernel.Args{Out: kernel.Out{out}}
	copy(args.In[:], in)
	Backend.Run(spec, args)
}

func dense(k kernel.Dense, a kernel.Args) {
	argument := cmp.Or(a.Out[1], a.Out[0])
	compute(kernel.MatMul{}, argument, a.In[0], a.In[1].Transpose(0, 1), a.In[2])
	if k.Func != nil {
		compute(kernel.Map{Func: k.Func}, a.Out[0], argument)
	}
}

func denseGrad(k kernel.DenseGrad, a kernel.Args) {
	g, x, w := a.In[0], a.In[1], a.In[2]
	if k.Func != nil {
		g = kernel.Scratch(g.Place(), g.DType(), g.Shape()...)
		defer g.Storage().Release()
		compute(kernel.Chain{Func: k.Func, Order: scalar.Order{1}}, g, a.In[0], a.In[3])
	}
	masked := kernel.MatMul{Masks: kernel.Masks{true}}
	compute(masked, a.Out[0], g.Transpose(0, 1), x)
	if inBias := a.Out[1]; inBias != nil {
		compute(kernel.Reduce{Fold: kernel.Sum}, inBias.Reshape(1, inBias.Size()), g)
	}
	if inX := a.Out[2]; inX != nil {
		compute(masked, inX, g, w)
	}
}
