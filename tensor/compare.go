package tensor

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/ops"
)

// Where picks from a where cond, a Bool tensor, is true and from b elsewhere. All three broadcast.
// The branch not taken has no effect on a derivative, even where it is NaN.
func Where(cond, a, b *Tensor) *Tensor { return wrap(ops.Where(cond.value(), a.value(), b.value())) }

func compare(op string, relation kernel.Relation, a, b *Tensor) *Tensor {
	return wrap(ops.Compare(op, relation, a.value(), b.value()))
}

// mirrored compares b with a, but names their shapes in the caller's order.
func mirrored(op string, relation kernel.Relation, a, b *Tensor) *Tensor {
	ops.BroadcastShape(op, make([]int, 0, 8), a.value(), b.value())
	return compare(op, relation, b, a)
}

func (t *Tensor) comparand(v float64) *Tensor { return wrap(ops.Comparand(t.value(), v)) }

// Eq returns t = y as Bool.
func (t *Tensor) Eq(y *Tensor) *Tensor { return compare("Eq", kernel.Equal, t, y) }

// Ne returns t ≠ y as Bool.
func (t *Tensor) Ne(y *Tensor) *Tensor { return compare("Ne", kernel.NotEqual, t, y) }

// Lt returns t < y as Bool.
func (t *Tensor) Lt(y *Tensor) *Tensor { return compare("Lt", kernel.Less, t, y) }

// Le returns t ≤ y as Bool.
func (t *Tensor) Le(y *Tensor) *Tensor { return compare("Le", kernel.LessOrEqual, t, y) }

// Gt returns t > y as Bool.
func (t *Tensor) Gt(y *Tensor) *Tensor { return mirrored("Gt", kernel.Less, t, y) }

// Ge returns t ≥ y as Bool.
func (t *Tensor) Ge(y *Tensor) *Tensor { return mirrored("Ge", kernel.LessOrEqual, t, y) }

// EqScalar returns t = v as Bool.
func (t *Tensor) EqScalar(v float64) *Tensor { return t.Eq(t.comparand(v)) }

// NeScalar returns t ≠ v as Bool.
func (t *Tensor) NeScalar(v float64) *Tensor { return t.Ne(t.comparand(v)) }

// LtScalar returns t < v as Bool.
func (t *Tensor) LtScalar(v float64) *Tensor { return t.Lt(t.comparand(v)) }

// LeScalar returns t ≤ v as Bool.
func (t *Tensor) LeScalar(v float64) *Tensor { return t.Le(t.comparand(v)) }

// GtScalar returns t > v as Bool.
func (t *Tensor) GtScalar(v float64) *Tensor { return t.Gt(t.comparand(v)) }

// GeScalar returns t ≥ v as Bool.
func (t *Tensor) GeScalar(v float64) *Tensor { return t.Ge(t.comparand(v)) }
