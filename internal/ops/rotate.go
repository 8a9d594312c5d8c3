package ops

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// Rotate is kernel.Rotate for turns that broadcast to x. The result has x's dtype.
func Rotate(x, turns value) value {
	last := x.Rank() - 1
	both, ok := raw.Broadcast(make([]int, 0, 8), x.Shape(), turns.Shape())
	switch {
	case last < 0 || x.Shape()[last]%2 != 0 || !x.DType().IsFloat():
		panic(engine.Refuse("Rotate", []value{x}, "the input must be floats with an even number of features"))
	case !ok || !slices.Equal(both, x.Shape()) || turns.Rank() == 0 || turns.Shape()[turns.Rank()-1] != x.Shape()[last]:
		panic(engine.Refuse("Rotate", []value{x, turns}, "the turns must have the input's positions and features"))
	}
	dense := func(v value) value { return withDenseRows(Cast(v, ComputeType(x.DType())), x.Shape()[last]) }
	return Cast(fuseOne(rotation{}, rotation{}.Name(), dense(x), dense(turns)), x.DType())
}

type rotation kernel.Rotate

func (rotation) Name() string { return kernel.Rotate{}.Name() }

func (op rotation) compose(in []value) []value {
	halves := func(v value) (first, second value) {
		last := v.Rank() - 1
		pairs := v.Shape()[last] / 2
		return Narrow(v, last, 0, pairs), Narrow(v, last, pairs, pairs)
	}
	a, b := halves(in[0])
	cos, sin := halves(in[1])
	if op.Back {
		sin = Scale(sin, -1)
	}
	return []value{Concat(-1, Sub(Mul(a, cos), Mul(b, sin)), Add(Mul(b, cos), Mul(a, sin)))}
}

func (rotation) Shape(out results, in []value) { out.NewLike(in[0].DType(), in[0].Shape(), in[0]) }

func (op rotation) Run(out, in tensors) { kernel.Call(kernel.Rotate(op), out, in) }

func (op rotation) gradients(n node, g []value, needed []bool) []value {
	if needed[1] {
		return nil
	}
	cotangent := withDenseRows(g[0], g[0].Shape()[g[0].Rank()-1])
	return []value{engine.ApplyConstant(rotation{Back: !op.Back}, cotangent, n.In[1]), nil}
}
