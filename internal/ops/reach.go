package ops

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// Reach implements engine.ReachingOp. A zero slope masks if the function picks a branch, if a constant
// operand is zero, or if an operand is infinite, as an additive mask makes it.
func (op mapOp) Reach(n node, i int, tracked []bool, reach, g value) value {
	slope := op.JVP(n, i, reach)
	if slope == nil {
		return nil
	}
	zero := engine.Filled(slope, 0)
	hidden := Where(equalsZero(g), Map(scalar.Abs, slope), zero)
	Check(op.Name(), Compare(op.Name(), kernel.Equal, hidden, engine.Filled(hidden, math.Inf(1))), func(host *raw.Tensor) {
		if at := slices.Index(raw.Read[int64](host), 1); at >= 0 {
			panic(fault.With(fault.New(op.Name(), "%w at element %d", engine.ErrHiddenSlope, at), host.Shape()))
		}
	})
	goesOn := reach
	for k, operand := range n.In {
		goesOn = Where(isFinite(operand), goesOn, zero)
		if !tracked[k] {
			goesOn = Where(equalsZero(operand), zero, goesOn)
		}
	}
	if op.f.Selects {
		goesOn = zero
	}
	return SumTo(Where(equalsZero(slope), goesOn, reach), n.In[i].Shape())
}
