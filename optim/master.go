package optim

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/train"
)

// master is the float32 value of a half parameter. Most updates are smaller than the gap between two
// half floats, so they are made here, and the parameter follows as its rounding.
type master struct {
	weights *train.Variable // nil for any other parameter
	seen    uint64          // the parameter's Changes when the two last agreed; 0 if that is not known
}

// follow brings the master up to date with whatever else has changed the parameter: a checkpoint, Set
// or nn.To. Each element that still rounds to the parameter's keeps its further digits.
func (m *master) follow(op string, v *train.Variable) {
	if !raw.IsHalf(v.Layout().DType()) {
		*m = master{}
		return
	}
	changes := v.Changes()
	if m.weights != nil && m.seen == changes {
		return
	}
	v.Read(func(t *raw.Tensor) {
		arena := engine.NewArena()
		defer arena.Close()
		next := arena.Wrap(t)
		if m.weights != nil {
			exact := ops.Move(arena.Wrap(m.weights.Layout()), t.Place())
			next = ops.Where(ops.Compare(op, kernel.Equal, ops.Cast(exact, t.DType()), next), exact, next)
		}
		*m = master{train.Holding(train.Copy(op, next, raw.Float32, t.Place())), changes}
	})
}

// target returns the variable that an update of parameter i is to change.
func (o *optimizer) target(i int) *train.Variable {
	if weights := o.slots[i].master.weights; weights != nil {
		return weights
	}
	return o.variables[i]
}

// publish rounds the updated rows of a master into its parameter.
func (o *optimizer) publish(i int) {
	m, v, rows := &o.slots[i].master, o.variables[i], o.gradients[i].Rows
	if m.weights == nil {
		return
	}
	values := m.weights.Layout()
	if rows != nil {
		values = o.scratch.TakeRows(values, rows)
	}
	v.Update(func(next, present *raw.Tensor) { o.store(next, present, rows, values) })
	m.seen = v.Changes()
}
