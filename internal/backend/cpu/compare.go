package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() {
	kernel.Register(Backend, func(k kernel.Compare, a kernel.Args) bool {
		dtype := a.In[0].DType()
		f := formula{apply: comparisons[computeType(dtype)][k.Relation], widens: raw.IsHalf(dtype)}
		runSweep(f, vectorGrain, a.Out[0], a.In[0], a.In[1])
		return true
	})
	kernel.Register(Backend, func(_ kernel.Where, a kernel.Args) bool {
		runSweep(formula{apply: selections[a.Out[0].DType().Size()]}, vectorGrain, a.Out[0], a.In[0], a.In[1], a.In[2])
		return true
	})
}

type byRelation [kernel.LessOrEqual + 1]func(formula, block)

var comparisons = [...]byRelation{
	raw.Bool: relations[uint8](), raw.Uint8: relations[uint8](), raw.Int8: relations[int8](), raw.Int16: relations[int16](),
	raw.Int32: relations[int32](), raw.Int64: relations[int64](), raw.Float32: relations[float32](), raw.Float64: relations[float64](),
}

func relations[E element]() (table byRelation) {
	for relation := range table {
		table[relation] = func(_ formula, b block) {
			compareRuns(kernel.Relation(relation), view[bool](b[0]), view[E](b[1]), view[E](b[2]))
		}
	}
	return table
}

func compareRuns[E element](relation kernel.Relation, dst []bool, x, y []E) {
	x, y = x[:len(dst)], y[:len(dst)]
	switch relation {
	case kernel.Equal, kernel.NotEqual:
		for i := range dst {
			dst[i] = (x[i] == y[i]) == (relation == kernel.Equal)
		}
	case kernel.Less:
		for i := range dst {
			dst[i] = x[i] < y[i]
		}
	case kernel.LessOrEqual:
		for i := range dst {
			dst[i] = x[i] <= y[i]
		}
	}
}

// selections holds Where by the width of an element.
var selections = [...]func(formula, block){1: selectWords[uint8], 2: selectWords[uint16], 4: selectWords[uint32], 8: selectWords[uint64]}

// selectWords does without a branch, which a random condition would mispredict.
func selectWords[W vec.Word](_ formula, b block) {
	dst := view[W](b[0])
	condition, x, y := b[1][:len(dst)], view[W](b[2])[:len(dst)], view[W](b[3])[:len(dst)]
	for i := range dst {
		dst[i] = y[i] ^ (x[i]^y[i])&-W(condition[i])
	}
}
