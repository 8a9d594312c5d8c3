package engine

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// A cotangent may be zero because its element was masked, or because a slope happens to vanish at
// this point. Either hides an infinite slope, but only the first rightly so. For checked values, the
// backward pass tells them apart by following each value's reach: a tensor that is 1 where the result
// is known to depend on an element, whatever its cotangent, and 0 elsewhere.

// ReachingOp is an Op that knows which of its zero slopes mask. For any other Op they all do.
type ReachingOp interface {
	// Reach returns what is not zero where the result's reach goes on to input i. It panics with
	// ErrHiddenSlope if an infinite slope is reached where the cotangent g is zero.
	Reach(n *Node, i int, tracked []bool, reach, g *Value) *Value
}

// followReach passes the reach of a node's result on to its inputs.
func (b *backward) followReach(op Op, r *record, g *Value) {
	if b.reach == nil {
		b.reach = map[int32]*Value{}
	}
	g = g.Unchecked()
	reach := Cast(support(Accumulate(b.reach[r.first], widened(support(g)))), g.DType())
	delete(b.reach, r.first)
	n, tracked := &Node{op: op, Out: []*Value{r.Out[0].Unchecked()}}, []bool(nil)
	for i, v := range r.In {
		n.In, tracked = append(n.In, v.Unchecked()), append(tracked, r.inputs[i] != untracked)
	}
	for i, slot := range r.inputs {
		if !b.needs(slot) {
			continue
		}
		var next *Value
		if reaching, ok := op.(ReachingOp); ok {
			next = reaching.Reach(n, i, tracked, reach, g)
		} else {
			next = op.VJP(n, i, reach)
		}
		if next != nil {
			b.reach[slot] = Accumulate(b.reach[slot], widened(support(next))).Detach() // or else the recycler would take it
		}
	}
}

// support returns 0 where v is, and otherwise 1.
func support(v *Value) *Value {
	return ApplyConstant(constantMap{scalar.Sign}, ApplyConstant(constantMap{scalar.Abs}, v))
}

type constantMap struct{ f *scalar.Function }

func (op constantMap) Name() string                 { return op.f.Name }
func (constantMap) Shape(out *Results, in []*Value) { out.New(in[0].DType(), in[0].Shape()...) }
func (op constantMap) Batch(s *Samples) []*Value    { return s.ApplyToWhole(op) }
func (op constantMap) Run(out, in []*raw.Tensor)    { kernel.Call(kernel.Map{Func: op.f}, out, in) }
