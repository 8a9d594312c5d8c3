package cpu

import (
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/gemm"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
)

// maskedAttention mends, as applyMasks does, the queries that see nothing but finite numbers.
func maskedAttention[T vec.Float](k kernel.Attention, a kernel.Args) {
	attentionForward[T](k, a)
	hides := k.Causal || a.In[3] != nil
	if !hides || !holdsNonFinite(a.Out[0]) {
		return
	}
	var pad scratchpad[T]
	defer pad.release()
	p, clean := planAttention[T](k, a), pad.withFiniteOperands(a)
	attentionForward[T](k, clean)
	for head := range p.heads {
		out, mended := p.head(a.Out[0], head), p.head(clean.Out[0], head)
		for query, exposed := range p.exposedQueries(head) {
			if !exposed {
				copy(rowsFrom(out, query).Data[:p.width], rowsFrom(mended, query).Data)
			}
		}
	}
}

// maskedAttentionGrad mends the heads in which every exposed query has a cotangent of zero.
func maskedAttentionGrad[T vec.Float](k kernel.AttentionGrad, a kernel.Args) {
	attentionGrad[T](k, a)
	if !holdsNonFinite(a.Out[0]) && !holdsNonFinite(a.Out[1]) {
		return
	}
	var pad scratchpad[T]
	defer pad.release()
	p, clean := planAttention[T](kernel.Attention(k), a), pad.withFiniteOperands(a)
	attentionGrad[T](k, clean)
	for head := range p.heads {
		if p.usesExposedQuery(head) {
			continue
		}
		for i, t := range a.Out[:3] {
			out, mended, size := p.head(t, head), p.head(clean.Out[i], head), t.Shape()[t.Rank()-2:]
			for row := range size[0] {
				copy(rowsFrom(out, row).Data[:size[1]], rowsFrom(mended, row).Data)
			}
		}
	}
}

// withFiniteOperands returns the call with zeros for what is not finite in the queries, keys and
// values, and with outputs of its own.
func (s *scratchpad[T]) withFiniteOperands(a kernel.Args) kernel.Args {
	for i, t := range a.In[:3] {
		a.In[i] = s.mapped(t, finiteOrZero[T])
	}
	for i, t := range a.Out {
		if t != nil {
			a.Out[i] = s.like(t)
		}
	}
	return a
}

// exposedQueries marks the queries of a head that see a key or a value that is not finite, or are not
// finite themselves and see any.
func (p *attentionPlan[T]) exposedQueries(head int) []bool {
	q, k, v, mask := p.head(p.In[0], head), p.head(p.In[1], head), p.head(p.In[2], head), p.head(p.In[3], head)
	notFinite := func(v T) bool { return !isFinite(v) }
	var allKeys, badKeys []int
	for key := range p.keys {
		allKeys = append(allKeys, key)
		if rowHolds(k, key, p.depth, notFinite) || rowHolds(v, key, p.width, notFinite) {
			badKeys = append(badKeys, key)
		}
	}
	exposed := make([]bool, p.queries)
	for query := range exposed {
		keys := badKeys
		if rowHolds(q, query, p.depth, notFinite) {
			keys = allKeys
		}
		exposed[query] = slices.ContainsFunc(keys, func(key int) bool {
			return key < p.seen(query+1) && (mask.Data == nil || !math.IsInf(float64(rowsFrom(mask, query).Data[key]), -1))
		})
	}
	return exposed
}

func (p *attentionPlan[T]) usesExposedQuery(head int) bool {
	grad := p.head(p.In[4], head)
	for query, exposed := range p.exposedQueries(head) {
		if exposed && rowHolds(grad, query, p.width, func(v T) bool { return v != 0 }) {
			return true
		}
	}
	return false
}

func rowHolds[T vec.Float](m gemm.Matrix[T], row, length int, test func(T) bool) bool {
	for column := range length {
		if test(m.Data[row*m.RowStride+column*m.ColStride]) {
			return true
		}
	}
	return false
}
