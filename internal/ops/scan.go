package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// Scan returns running sums or products along a resolved axis. Bools and integers give Int64.
func Scan(x value, spec kernel.Scan) value {
	switch {
	case x.Rank() == 0:
		return Reshape(Scan(Reshape(x, 1), spec))
	case !x.DType().IsFloat():
		x = Cast(x, raw.Int64)
	}
	return engine.Apply(scanOp(spec), x)
}

type scanOp kernel.Scan

func (op scanOp) Name() string {
	if op.Fold == kernel.Prod {
		return "CumProd"
	}
	return "CumSum"
}

func (scanOp) Shape(out results, in []value) { out.New(in[0].DType(), in[0].Shape()...) }

func (op scanOp) Batch(s samples) []value {
	op.Dim++
	return s.ApplyToWhole(op)
}

func (op scanOp) Run(out, in tensors) { kernel.Call(kernel.Scan(op), out, in) }

// The rules for products never divide, so they are exact at zeros, in every order.

func (op scanOp) VJP(n node, _ int, g value) value {
	back := op.reversed()
	if op.Fold == kernel.Sum {
		return engine.Apply(back, g)
	}
	if op.plainProductsSuffice(n.In[0]) {
		return MaskedMul(back.recurrence(back.shift(n.In[0], 1, 0), g), op.shift(n.Out[0], 1, 1))
	}
	x := widen(n.In[0])
	return back.wideRecurrence(back.shiftWide(x, 1, 0), widen(g)).times(op.productsBefore(x)).rounded(g.DType())
}

func (op scanOp) JVP(n node, _ int, t value) value {
	if op.Fold == kernel.Sum {
		return engine.Apply(op, t)
	}
	if op.plainProductsSuffice(n.In[0]) {
		return op.recurrence(n.In[0], MaskedMul(t, op.shift(n.Out[0], 1, 1)))
	}
	x := widen(n.In[0])
	return op.wideRecurrence(x, widen(t).times(op.productsBefore(x))).rounded(t.DType())
}

func (op scanOp) reversed() scanOp {
	op.Reverse = !op.Reverse
	return op
}

// shift moves x some places in the scan's direction, and fills the gap.
func (op scanOp) shift(x value, places int, fill float64) value {
	size := x.Shape()[op.Dim]
	places = min(places, size)
	gap := engine.Filled(x, fill, WithSize(x.Shape(), op.Dim, places)...)
	if op.Reverse {
		return Concat(op.Dim, Narrow(x, op.Dim, places, size-places), gap)
	}
	return Concat(op.Dim, gap, Narrow(x, op.Dim, 0, size-places))
}

// recurrence solves s[i] = a[i]·s[i-1] + b[i] in the scan's direction, by doubling the reach.
func (op scanOp) recurrence(a, b value) value {
	for reach := 1; reach < b.Shape()[op.Dim]; reach *= 2 {
		a, b = MaskedMul(a, op.shift(a, reach, 0)), Add(b, MaskedMul(a, op.shift(b, reach, 0)))
	}
	return b
}
